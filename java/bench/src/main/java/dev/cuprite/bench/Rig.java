package dev.cuprite.bench;

import dev.cuprite.CompileOptions;
import dev.cuprite.Device;
import dev.cuprite.PrecompiledProgram;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What benchmarks share, made once in a JVM: the device, the kernels and the large arrays. */
public final class Rig {
  /** The two kernels have the same parameters, so that a peer needs one way to launch. */
  static final String SOURCE =
      """
      extern "C" __global__ void saxpy(int n, float a, const float* x, float* y) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i];
      }
      extern "C" __global__ void busy(int n, float a, const float* x, float* y) {
        if (threadIdx.x != 0) return;
        float v = x[0];
        for (int i = 0; i < n; i++) v = v * a + 1;
        y[0] = v;
      }
      """;

  /** Threads in a block. */
  static final int BLOCK = 256;

  /** For trying the peers against a stand-in for the driver. */
  private static final boolean ASSUME_GPU = Boolean.getBoolean("cuprite.bench.assumeGpu");

  /** Whether this is a quick run, for benchmarks whose peer takes many seconds. */
  static volatile boolean quick;

  private static final Map<Integer, float[]> FLOATS = new HashMap<>();
  private static @Nullable Device device;

  private Rig() {}

  /** Returns {@link Device#any}, which stays open. */
  public static synchronized Device device() {
    if (device == null) {
      device = Device.any();
    }
    return device;
  }

  static boolean hasGpu() {
    return device().isGpu() || ASSUME_GPU;
  }

  /** Returns random numbers in [0, 1); the same array whenever the length is the same. */
  public static synchronized float[] floats(int length) {
    return FLOATS.computeIfAbsent(
        length,
        unused -> {
          float[] values = new float[length];
          int part = 1 << 20;
          IntStream.range(0, Math.ceilDiv(length, part))
              .parallel()
              .forEach(
                  p -> {
                    SplittableRandom random = new SplittableRandom(p);
                    for (int i = p * part, end = i + Math.min(part, length - i); i < end; i++) {
                      values[i] = random.nextFloat();
                    }
                  });
          return values;
        });
  }

  /** Reads a count such as {@code 100}, {@code 4K}, {@code 16M} or {@code 1G}, in powers of two. */
  public static long parseSize(String size) {
    int power = "KMG".indexOf(size.charAt(size.length() - 1)) + 1;
    return Long.parseLong(power == 0 ? size : size.substring(0, size.length() - 1)) << (10 * power);
  }

  /** Returns {@link #SOURCE} as machine code for the GPU. */
  static byte[] cubin() {
    var properties = device().properties();
    String architecture =
        ASSUME_GPU
            ? "sm_90"
            : "sm_" + properties.computeCapabilityMajor() + properties.computeCapabilityMinor();
    return PrecompiledProgram.compile(SOURCE, CompileOptions.defaults(), List.of(architecture))
        .cubin(architecture)
        .orElseThrow();
  }
}
