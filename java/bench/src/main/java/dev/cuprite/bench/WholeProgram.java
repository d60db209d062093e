package dev.cuprite.bench;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** Upload two arrays, 200 small kernels with changing arguments, download, callback. */
@SuppressWarnings("NullAway.Init")
public class WholeProgram {
  private static final int LENGTH = 16_384;

  /** The arrays, whose result is checked at the end. */
  @State(Scope.Thread)
  public static class Data {
    final float[] x = Rig.floats(LENGTH);
    final float[] y = Arrays.copyOfRange(Rig.floats(2 * LENGTH), LENGTH, 2 * LENGTH);
    final float[] result = new float[LENGTH];
    final Semaphore done = new Semaphore(0);

    @TearDown
    public void check() {
      for (int i = 0; i < LENGTH; i++) {
        double expected = y[i];
        for (int step = 0; step < Math.min(200, LENGTH - i); step++) {
          expected += x[step] * x[i];
        }
        if (!(Math.abs(result[i] - expected) <= 1e-4 * expected)) {
          throw new IllegalStateException(
              "element " + i + " is " + result[i] + ", not " + expected);
        }
      }
    }
  }

  @State(Scope.Thread)
  public static class Ours {
    final ProgramOnCuprite program = new ProgramOnCuprite();

    @TearDown
    public void close() {
      program.close();
    }
  }

  @State(Scope.Thread)
  public static class Theirs {
    final ProgramOnDriver program = new ProgramOnDriver(LENGTH);

    @TearDown
    public void close() {
      program.close();
    }
  }

  @Benchmark
  @Target(value = "whole program", peer = "peerRun", speedup = 2)
  public void run(Ours ours, Data data) throws InterruptedException {
    ours.program.run(data.x, data.y, data.result, data.done::release);
    data.done.acquire();
  }

  @Benchmark
  public void peerRun(Theirs theirs, Data data) throws InterruptedException {
    theirs.program.run(data.x, data.y, data.result, data.done::release);
    data.done.acquire();
  }

  @Benchmark
  @Target(
      value = "whole program, statements (peer's bindings not counted)",
      peer = "peerSize",
      speedup = 3,
      unit = "lines",
      needs = Target.Needs.NOTHING)
  public void size(Stopwatch count) throws IOException {
    count.record(statements("ProgramOnCuprite.java"));
  }

  @Benchmark
  public void peerSize(Stopwatch count) throws IOException {
    count.record(statements("ProgramOnDriver.java"));
  }

  /** Counts lines as if none were wrapped, without imports, comments and closing braces. */
  private static int statements(String file) throws IOException {
    try (var source = Objects.requireNonNull(WholeProgram.class.getResourceAsStream(file))) {
      return (int)
          new String(source.readAllBytes(), StandardCharsets.UTF_8)
              .lines()
              .filter(line -> line.matches("(?!import|package| *}).*[;{]"))
              .count();
    }
  }
}
