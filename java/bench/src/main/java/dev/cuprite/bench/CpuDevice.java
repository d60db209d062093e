package dev.cuprite.bench;

import dev.cuprite.CompileOptions;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.Grid;
import dev.cuprite.Kernel;
import dev.cuprite.bench.Target.Needs;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** The CPU device, in its default mode. */
public class CpuDevice {
  private static final int LENGTH = 1 << 24;
  private static final int PART = 1 << 16;
  private static final int SIDE = 128;
  private static final int TILE = 16;

  /** One block makes every tile of the result, so that one core does all the work. */
  private static final String PRODUCT =
      """
      __global__ void product(int n, const float* a, float* c) {
        __shared__ float left[TILE][TILE], right[TILE][TILE];
        const int x = threadIdx.x, y = threadIdx.y;
        for (int row = y; row < n; row += TILE) {
          for (int column = x; column < n; column += TILE) {
            float sum = 0;
            for (int start = 0; start < n; start += TILE) {
              left[y][x] = a[row * n + start + x];
              right[y][x] = a[(start + y) * n + column];
              __syncthreads();
              for (int k = 0; k < TILE; ++k) sum += left[y][k] * right[k][x];
              __syncthreads();
            }
            c[row * n + column] = sum;
          }
        }
      }
      """;

  /** A device with the kernels and their data. */
  @State(Scope.Thread)
  public static class Loaded {
    final Device device = Device.cpu();
    final Kernel saxpy = device.compile(Rig.SOURCE).kernel("saxpy");
    final Kernel product =
        device
            .compile(PRODUCT, CompileOptions.defaults().withDefine("TILE", TILE))
            .kernel("product");
    final DeviceBuffer<float[]> x = device.upload(Rig.floats(LENGTH));
    final DeviceBuffer<float[]> y = device.allocate(ElementType.FLOAT, LENGTH);

    @TearDown
    public void close() {
      device.close();
    }
  }

  /** The same data on the heap. */
  @State(Scope.Thread)
  public static class Heap {
    final float[] x = Rig.floats(LENGTH);
    final float[] y = new float[LENGTH];
  }

  @Benchmark
  @Target(
      value = "CPU device: saxpy of 16M, beside a parallel Java loop",
      peer = "javaSaxpy",
      speedup = 1 / 3.0,
      needs = Needs.NOTHING)
  public void saxpy(Loaded on) throws InterruptedException {
    on.device.queue().launch(on.saxpy, Grid.cover(LENGTH), LENGTH, 2f, on.x, on.y).waitFor();
  }

  /** In parts, since a stream of single elements is often not vectorised in a shared JVM. */
  @Benchmark
  public void javaSaxpy(Heap heap) {
    float[] x = heap.x;
    float[] y = heap.y;
    IntStream.range(0, LENGTH / PART)
        .parallel()
        .forEach(
            part -> {
              for (int i = part * PART; i < (part + 1) * PART; i++) {
                y[i] += 2f * x[i];
              }
            });
  }

  @Benchmark
  @Target(
      value = "CPU device: tiled product, a thread and barrier on one core",
      underMillis = 15e-6,
      needs = Needs.NOTHING)
  public void product(Loaded on, Stopwatch watch) throws InterruptedException {
    long start = System.nanoTime();
    on.device.queue().launch(on.product, Grid.of(1, 1, TILE, TILE), SIDE, on.x, on.y).waitFor();
    watch.record((System.nanoTime() - start) / (2.0 * SIDE * SIDE * SIDE / TILE));
  }

  @Benchmark
  @Target(
      value = "CPU device: open, compile and first launch",
      underMillis = 300,
      needs = Needs.NOTHING)
  public void firstLaunch(Stopwatch watch) throws InterruptedException {
    long start = System.nanoTime();
    CompileOptions notCached = CompileOptions.defaults().withDefine("UNIQUE", start);
    try (Device device = Device.cpu();
        DeviceBuffer<float[]> x = device.allocate(ElementType.FLOAT, 1)) {
      Kernel saxpy = device.compile(Rig.SOURCE, notCached).kernel("saxpy");
      device.queue().launch(saxpy, Grid.cover(1), 1, 2f, x, x).waitFor();
      watch.record((double) (System.nanoTime() - start));
    }
  }
}
