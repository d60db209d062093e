package dev.cuprite.bench;

import dev.cuprite.Algorithms;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.Grid;
import dev.cuprite.Kernel;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;

/** The first call of each kind in a new JVM, beside the second, which is its floor. */
@State(Scope.Benchmark)
@SuppressWarnings("NullAway.Init")
public class SurveyFirstCalls {
  /** One child times every kind, as it takes seconds to start. */
  private static final Map<String, String[]> NANOS = new HashMap<>();

  @Param({"open", "upload", "cached compile", "launch", "future", "32M round trip", "sort"})
  public String kind;

  @Benchmark
  @Target(value = "first {kind}, beside the second", peer = "second", needs = Target.Needs.NOTHING)
  public void first(Stopwatch watch) throws IOException, InterruptedException {
    report(watch, 1);
  }

  @Benchmark
  public void second(Stopwatch watch) throws IOException, InterruptedException {
    report(watch, 2);
  }

  private void report(Stopwatch watch, int call) throws IOException, InterruptedException {
    if (NANOS.isEmpty()) {
      Rig.device().compile(Rig.SOURCE).close();
      Process child =
          new ProcessBuilder(Main.java(Child.class))
              .redirectError(ProcessBuilder.Redirect.INHERIT)
              .start();
      try (var output = child.inputReader()) {
        output.lines().map(line -> line.split("\t", -1)).forEach(row -> NANOS.put(row[0], row));
      }
      child.waitFor();
    }
    watch.record(Double.parseDouble(Objects.requireNonNull(NANOS.get(kind), "no result")[call]));
    // JMH calls again until the iteration's time is up.
    Thread.sleep(10);
  }

  /** Prints each kind with the nanoseconds of its first and second call. */
  static final class Child {
    /** What was collected would be freed during a later call. */
    private static final Map<Object, Object> KEPT = new HashMap<>();

    private Child() {}

    public static void main(String[] arguments) {
      float[] small = new float[Rig.BLOCK];
      float[] large = new float[8 << 20];
      Device device = twice("open", Device::any);
      DeviceBuffer<float[]> x = twice("upload", () -> device.upload(small));
      Kernel saxpy = twice("cached compile", () -> device.compile(Rig.SOURCE).kernel("saxpy"));
      twice(
          "launch",
          () -> {
            device.queue().launch(saxpy, Grid.of(1, Rig.BLOCK), Rig.BLOCK, 2f, x, x);
            return x.toArray();
          });
      twice("future", () -> device.queue().fill(x, 1).toFuture().join());
      twice(
          "32M round trip",
          () -> {
            try (DeviceBuffer<float[]> buffer = device.upload(large)) {
              buffer.copyTo(large);
              return large;
            }
          });
      twice("sort", () -> Algorithms.sort(device.queue(), x).toFuture().join());
    }

    private static <T> T twice(String kind, Supplier<T> call) {
      long start = System.nanoTime();
      T first = call.get();
      long middle = System.nanoTime();
      T second = call.get();
      long end = System.nanoTime();
      KEPT.put(first, second);
      System.out.println(kind + "\t" + (middle - start) + "\t" + (end - middle));
      return first;
    }
  }
}
