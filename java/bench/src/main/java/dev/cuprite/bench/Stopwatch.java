package dev.cuprite.bench;

import java.util.stream.DoubleStream;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.runner.IterationType;

/** For a benchmark that times only part of its work: its samples replace JMH's figure. */
@State(Scope.Thread)
public class Stopwatch {
  private static DoubleStream.Builder samples = DoubleStream.builder();
  private static boolean used;
  private boolean measuring;

  @Setup(Level.Iteration)
  public void begin(IterationParams iteration) {
    used = true;
    measuring = iteration.getType() == IterationType.MEASUREMENT;
  }

  /** Returns false while the benchmark warms up. */
  boolean isMeasuring() {
    return measuring;
  }

  /** Adds a sample, from the benchmark's own thread. */
  public void record(double nanos) {
    if (measuring) {
      samples.add(nanos);
    }
  }

  /** Adds the time since a reading of {@link System#nanoTime}. */
  public void stop(long start) {
    record((double) (System.nanoTime() - start));
  }

  /** Returns the last benchmark's samples, or {@code otherwise} if it had no stopwatch. */
  static double[] take(double[] otherwise) {
    double[] taken = used ? samples.build().toArray() : otherwise;
    samples = DoubleStream.builder();
    used = false;
    return taken;
  }
}
