package dev.cuprite.spark.task;

import dev.cuprite.Codec;
import dev.cuprite.Device;
import dev.cuprite.Job;
import dev.cuprite.Program;
import dev.cuprite.cli.TextKernels;
import java.util.Random;

/** The jobs, kernels and text of the tests, with and without Spark. */
public final class Fixtures {
  private static final String SOURCE =
      """
      #include <cuprite/mapreduce.cuh>
      // A polynomial hash of where the lines of each length are: associative, not commutative.
      struct Places {
        using Key = int;
        using Value = long long;
        static constexpr bool ordered = true;
        template <class Emit> __device__ static void map(cuprite::Record line, Emit& emit) {
          emit(int(line.size), 31ll << 32 | unsigned(line.offset * 7 + line.file));
        }
        __device__ static Value combine(Value a, Value b) {
          unsigned scaleA = a >> 32, scaleB = b >> 32;
          return Value((unsigned long long)(scaleA * scaleB) << 32 | (unsigned(a) * scaleB + unsigned(b)));
        }
      };
      CUPRITE_JOB(Places)
      struct ByLength {
        using Key = int;
        using Value = cuprite::Bytes;
        static constexpr bool grouped = true;
        template <class Emit> __device__ static void map(cuprite::Bytes line, Emit& emit) {
          emit(int(line.size), line);
        }
      };
      CUPRITE_JOB(ByLength)
      struct Sizes {
        using Key = int;
        using Value = long long;
        template <class Emit> __device__ static void map(cuprite::Bytes line, Emit& emit) {
          emit(int(line.size), 1);
        }
        template <class Emit>
        __device__ static void reduce(Key key, cuprite::Values<Value> values, Emit& emit) {
          emit(key, values.size);
        }
      };
      CUPRITE_JOB(Sizes)
      """;

  private static final String KERNELS =
      """
      __global__ void score(int n, const float* x, const int* kind, double* y, long long* odd,
                            const float* weights, float bias) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= n) return;
        y[i] = x[i] * weights[kind[i] % 2] + bias;
        if (kind[i] % 2) odd[i] = kind[i];
      }
      """;

  private Fixtures() {}

  public static Program kernels(Device device) {
    return device.compile(KERNELS);
  }

  public static Job<String, Long> wordCount(Device device) {
    try (TextKernels kernels = TextKernels.load(device)) {
      return Job.of(kernels.program(), "WordCount", Codec.STRING, Codec.LONG);
    }
  }

  static Job<Integer, Long> match(Device device) {
    try (TextKernels kernels = TextKernels.load(device)) {
      return Job.of(kernels.program(), "Match", Codec.INT, Codec.LONG);
    }
  }

  static <V> Job<Integer, V> job(Device device, String name, Codec<V> values) {
    try (Program program = device.compile(SOURCE)) {
      return Job.of(program, name, Codec.INT, values);
    }
  }

  /** Lines with a BOM, both line ends, and characters of one to four bytes. */
  public static String text(int words, int distinct) {
    String[] stems = {"Word", "żółw", "漢字", "𐐀𐐁", "aVeryLongWordOfSeveralMachineWords"};
    String[] gaps = {" ", " ", " ", ", ", "\t", "\n", "\r\n"};
    Random random = new Random(Long.getLong("cuprite.seed", 1));
    StringBuilder text = new StringBuilder("\ufeff");
    for (int i = 0; i < words; i++) {
      int word = random.nextInt(distinct);
      text.append(stems[word % stems.length]).append(word);
      text.append(gaps[random.nextInt(gaps.length)]);
    }
    return text.append("end").toString();
  }
}
