package dev.cuprite.bench;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.cuprite.Algorithms;
import dev.cuprite.CommandQueue;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** The built-in algorithms beside CUB called from C++, each from the call until it has finished. */
@SuppressWarnings("NullAway.Init")
public class BuiltIns {
  private static final List<String> ALGORITHMS = List.of("sum", "scan", "sort", "float sort");
  private static final int HOST_LENGTH = 1 << 28;

  @State(Scope.Benchmark)
  public static class Data {
    @Param({"64K", "4M", "256M"})
    public String length;

    final CommandQueue queue = Rig.device().queue();
    DeviceBuffer<int[]> in;
    DeviceBuffer<int[]> out;
    private DeviceBuffer<int[]> scratch;
    private long seed;

    @Setup
    public void open() {
      long n = Rig.parseSize(length);
      in = Rig.device().allocate(ElementType.INT, n);
      out = Rig.device().allocate(ElementType.INT, n);
      scratch = Rig.device().allocate(ElementType.INT, n / 4 + (1 << 18));
      shuffle(false);
    }

    void shuffle(boolean floats) {
      if (floats) {
        Algorithms.fillNormal(queue, in.as(ElementType.FLOAT), seed++, 0);
      } else {
        Algorithms.fillUniform(queue, in, seed++, 0);
      }
      queue.finish();
    }

    void runCub(String algorithm, Stopwatch watch) throws Throwable {
      int code = ALGORITHMS.indexOf(algorithm);
      long from = in.address();
      long to = out.address();
      long spare = scratch.address();
      long start = System.nanoTime();
      Peer.check(
          (int) Cub.RUN.invokeExact(code, from, to, (int) in.length(), spare, scratch.bytes()));
      watch.stop(start);
    }

    @TearDown
    public void close() {
      List.of(in, out, scratch).forEach(DeviceBuffer::close);
    }
  }

  private static final class Cub {
    static final MethodHandle RUN = load();

    private static MethodHandle load() {
      try (var packed =
          Objects.requireNonNull(
              BuiltIns.class.getResourceAsStream("/libcub_peer.so"),
              "the benchmarks were built without nvcc")) {
        Path library = Files.write(Files.createTempFile("cub_peer", ".so"), packed.readAllBytes());
        var run = SymbolLookup.libraryLookup(library, Arena.global()).find("run").orElseThrow();
        Files.delete(library);
        return Linker.nativeLinker()
            .downcallHandle(
                run,
                FunctionDescriptor.of(
                    JAVA_INT, JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_INT, JAVA_LONG, JAVA_LONG));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  @Benchmark
  @Target(
      value = "sum of {length} ints",
      peer = "cubSum",
      speedup = 1 / 1.05,
      slackNanos = 5000,
      needs = Target.Needs.GPU)
  public void sum(Data data, Stopwatch watch) throws InterruptedException {
    var out = data.out.slice(0, 1);
    long start = System.nanoTime();
    Algorithms.sum(data.queue, data.in, out).waitFor();
    watch.stop(start);
  }

  @Benchmark
  public void cubSum(Data data, Stopwatch watch) throws Throwable {
    data.runCub("sum", watch);
  }

  @Benchmark
  @Target(
      value = "scan of {length} ints",
      peer = "cubScan",
      speedup = 1 / 1.05,
      slackNanos = 5000,
      needs = Target.Needs.GPU)
  public void scan(Data data, Stopwatch watch) throws InterruptedException {
    long start = System.nanoTime();
    Algorithms.inclusiveSum(data.queue, data.in, data.out).waitFor();
    watch.stop(start);
  }

  @Benchmark
  public void cubScan(Data data, Stopwatch watch) throws Throwable {
    data.runCub("scan", watch);
  }

  @Benchmark
  @Target(
      value = "sort of {length} ints",
      peer = "cubSort",
      speedup = 1 / 1.05,
      slackNanos = 5000,
      needs = Target.Needs.GPU)
  public void sort(Data data, Stopwatch watch) throws InterruptedException {
    data.shuffle(false);
    long start = System.nanoTime();
    Algorithms.sort(data.queue, data.in).waitFor();
    watch.stop(start);
  }

  @Benchmark
  public void cubSort(Data data, Stopwatch watch) throws Throwable {
    data.shuffle(false);
    data.runCub("sort", watch);
  }

  @Benchmark
  @Target(
      value = "sort of {length} floats",
      peer = "cubSortFloats",
      speedup = 1 / 1.3,
      slackNanos = 5000,
      needs = Target.Needs.GPU)
  public void sortFloats(Data data, Stopwatch watch) throws InterruptedException {
    data.shuffle(true);
    long start = System.nanoTime();
    Algorithms.sort(data.queue, data.in.as(ElementType.FLOAT)).waitFor();
    watch.stop(start);
  }

  @Benchmark
  public void cubSortFloats(Data data, Stopwatch watch) throws Throwable {
    data.shuffle(true);
    data.runCub("float sort", watch);
  }

  @State(Scope.Benchmark)
  public static class HostData {
    private final int[] array = new int[HOST_LENGTH];
    private long seed;

    int[] shuffled() {
      try (var random = Rig.device().allocate(ElementType.INT, HOST_LENGTH)) {
        Algorithms.fillUniform(Rig.device().queue(), random, seed++, 0);
        random.copyTo(array);
        return array;
      }
    }

    @TearDown
    public void check() {
      for (int i = 1; i < array.length; i++) {
        if (array[i - 1] > array[i]) {
          throw new IllegalStateException("element " + i + " is out of order");
        }
      }
    }
  }

  @Benchmark
  @Target(
      value = "sort an int[] of 256M, there and back",
      peer = "parallelSort",
      speedup = 10,
      slow = true,
      needs = Target.Needs.GPU)
  public void sortArray(HostData data, Stopwatch watch) {
    int[] array = data.shuffled();
    long start = System.nanoTime();
    try (var keys = Rig.device().upload(array)) {
      Algorithms.sort(Rig.device().queue(), keys);
      keys.copyTo(array);
    }
    watch.stop(start);
  }

  @Benchmark
  public void parallelSort(HostData data, Stopwatch watch) {
    int[] array = data.shuffled();
    long start = System.nanoTime();
    Arrays.parallelSort(array);
    watch.stop(start);
  }
}
