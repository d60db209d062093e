package dev.cuprite.tests;

import static dev.cuprite.ElementType.INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cuprite.CompileException;
import dev.cuprite.CompileOptions;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.Grid;
import dev.cuprite.Kernel;
import dev.cuprite.KernelAttributes;
import dev.cuprite.KernelSignature;
import dev.cuprite.KernelSignature.Kind;
import dev.cuprite.Program;
import dev.cuprite.junit.OnEachDevice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;

class ProgramTest {
  private static final CompileOptions DEFAULTS = CompileOptions.defaults();
  private static final String WRITES_VALUE = "__global__ void k(int* out) { *out = VALUE; }";
  private static final String COUNTS =
      """
      __device__ int total;
      template <int N> __global__ void add(int* out) { *out = total += N; }
      """;

  /** Runs one thread of a kernel that writes one int. */
  static int result(Device device, Kernel kernel) {
    try (DeviceBuffer<int[]> out = device.allocate(INT, 1)) {
      device.queue().launch(kernel, Grid.of(1, 1), out);
      return out.toArray()[0];
    }
  }

  private static int result(Device device, String source, CompileOptions options) {
    try (Program program = device.compile(source, options)) {
      return result(device, program.kernel("k"));
    }
  }

  @OnEachDevice
  void findsKernelsByEveryKindOfName(Device device) {
    String source =
        """
        extern "C" __global__ void plain(int* out) { *out = 1; }
        namespace ns { __global__ void k(int* out) { *out = 2; } }
        namespace { __global__ void hidden(int* out) { *out = 3; } }
        __global__ void twin(int* out) { *out = 4; }
        __global__ void twin(float* out) { *out = 5; }
        const int offset = 100;
        template <class T, int N> __global__ void sized(int* out) { *out = offset + sizeof(T) * N; }
        """;
    try (Program program = device.compile(source)) {
      assertThat(result(device, program.kernel("plain"))).isEqualTo(1);
      assertThat(result(device, program.kernel("ns::k"))).isEqualTo(2);
      assertThat(result(device, program.kernel("hidden"))).isEqualTo(3);
      assertThat(result(device, program.kernel("twin(int *)"))).isEqualTo(4);
      assertThat(result(device, program.kernel("sized<double,3>"))).isEqualTo(124);
      assertThat(program.kernel("plain")).isSameAs(program.kernel("plain"));
      assertThatIllegalArgumentException()
          .isThrownBy(() -> program.kernel("twin"))
          .withMessageContainingAll("ns::k", "twin(float*)", "twin(int*)");
      assertThatThrownBy(() -> program.kernel("sized<Absent,1>"))
          .isInstanceOf(CompileException.class)
          .hasMessageContaining("Absent");
      assertThatIllegalArgumentException().isThrownBy(() -> program.kernel("sized<int,1>; x<2>"));
    }
  }

  @OnEachDevice
  void describesItsKernels(Device device) {
    String source =
        """
        struct Pair { int a; double b; };
        __global__ void __launch_bounds__(128) k(unsigned n, const float* x, long long* y, Pair p) {
          __shared__ float tile[256];
          tile[n] = x[threadIdx.x];
          __syncthreads();
          *y = tile[p.a];
        }
        """;
    try (Program program = device.compile(source)) {
      Kernel kernel = program.kernel("k");
      assertThat(program.kernels()).containsExactly(kernel.signature());
      assertThat(kernel.signature().parameters())
          .extracting(KernelSignature.Parameter::kind)
          .containsExactly(Kind.SCALAR, Kind.READ_BUFFER, Kind.WRITTEN_BUFFER, Kind.STRUCT);
      assertThat(kernel.signature().parameters().stream().map(p -> p.primitive().getName()))
          .containsExactly("int", "float", "long", "void");

      KernelAttributes attributes = kernel.attributes();
      assertThat(attributes.staticSharedBytes()).isEqualTo(1024);
      assertThat(kernel.residentBlocks(128, 0)).isPositive();
      assertThatIllegalArgumentException().isThrownBy(() -> kernel.residentBlocks(-1, 0));
      assertThat(attributes.maxThreadsPerBlock()).isEqualTo(128);
      if (device.isGpu()) {
        assertThat(attributes.registers()).isPositive();
        assertThat(kernel.residentBlocks(128, attributes.maxDynamicSharedBytes())).isEqualTo(1);
      }
    }
  }

  @OnEachDevice
  void errorsGiveTheUsersFileAndLine(Device device) {
    CompileOptions options =
        DEFAULTS.withName("my kernel.cu").withHeader("lib/a.h", "\nint a = b;");
    assertThatThrownBy(() -> device.compile("#include <lib/a.h>\n\nint c = missing;", options))
        .isInstanceOf(CompileException.class)
        .message()
        .containsPattern("lib/a.h[(:]2")
        .containsPattern("my kernel.cu[(:]3.*missing");
  }

  @OnEachDevice
  void definesStayText(Device device) {
    CompileOptions options =
        DEFAULTS
            .withDefine("TEXT", "\"a, 'b' $(c) -o \\\"\"")
            .withDefine("TWICE(x)", "(2 * (x))")
            .withDefine("T", "int")
            .withDefine("VALUE", "TWICE(sizeof(TEXT))");
    assertThat(result(device, WRITES_VALUE, options))
        .isEqualTo(2 * ("a, 'b' $(c) -o \"".length() + 1));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> device.compile("", DEFAULTS.withDefine("A", "1\n#error")));
  }

  @OnEachDevice
  void takesFilesAsEditorsSaveThem(Device device) {
    String source = "\uFEFF#define VALUE 1 + \\\r\n 2 // \u00e9\ud83d\ude00\r\n" + WRITES_VALUE;
    assertThat(result(device, source, DEFAULTS)).isEqualTo(3);
  }

  @OnEachDevice
  void hasItsOwnAndTheStandardHeaders(Device device) {
    String source =
        """
        #include <cuprite/grid.cuh>
        #include <cfloat>
        #include <cmath>
        #include <cstdint>
        #include "lib/a.h"
        #include <lib/b.h>
        float root(float x) { return x < FLT_MAX && x < INFINITY ? std::sqrt(x) : NAN; }
        __global__ void k(std::int32_t* out) { *out = root(B::value) + cuprite::threadCount(); }
        """;
    CompileOptions options =
        DEFAULTS
            .withHeader("lib/a.h", "#include \"b.h\"")
            .withHeader("lib/b.h", "#pragma once\nstruct B { enum { value = 16 }; };");
    assertThat(result(device, source, options)).isEqualTo(5);
  }

  @OnEachDevice
  void aChangedOrShadowedHeaderIsCompiledAgain(Device device, @TempDir Path root)
      throws IOException {
    Path first = Files.createDirectory(root.resolve("first"));
    Path second = Files.createDirectory(root.resolve("second"));
    CompileOptions options = DEFAULTS.withIncludePath(first).withIncludePath(second);
    for (String include : new String[] {"#include <v.h>\n", "#define H <v.h>\n#include H\n"}) {
      Files.deleteIfExists(first.resolve("v.h"));
      Files.writeString(second.resolve("v.h"), "#define VALUE 1");
      assertThat(result(device, include + WRITES_VALUE, options)).isEqualTo(1);
      Files.writeString(second.resolve("v.h"), "#define VALUE 2");
      assertThat(result(device, include + WRITES_VALUE, options)).isEqualTo(2);
      Files.writeString(first.resolve("v.h"), "#define VALUE 3");
      assertThat(result(device, include + WRITES_VALUE, options)).isEqualTo(3);
    }
  }

  @OnEachDevice
  void aLateInstanceSeesTheHeadersAsTheyWere(Device device, @TempDir Path root) throws IOException {
    Path header = Files.writeString(root.resolve("v.h"), "#define VALUE 7");
    String source = "#include <v.h>\ntemplate <class> " + WRITES_VALUE;
    try (Program program = device.compile(source, DEFAULTS.withIncludePath(root))) {
      Files.delete(header);
      assertThat(result(device, program.kernel("k<int>"))).isEqualTo(7);
    }
  }

  @OnEachDevice
  void variablesAreBuffers(Device device) throws InterruptedException {
    String source =
        """
        __constant__ int weights[3];
        namespace ns { __device__ int sum = 100; }
        __device__ char odd[3];
        __device__ const int fixed[2] = {1, 2};
        __global__ void k() { atomicAdd(&ns::sum, weights[threadIdx.x] + odd[threadIdx.x]); }
        """;
    Program program = device.compile(source);
    try (DeviceBuffer<int[]> weights = program.global("weights", INT);
        DeviceBuffer<int[]> sum = program.global("ns::sum", INT)) {
      weights.copyFrom(new int[] {1, 2, 3});
      device.queue().launch(program.kernel("k"), Grid.of(1, 3)).waitFor();
      assertThatIllegalArgumentException()
          .isThrownBy(() -> program.global("odd", ElementType.FLOAT))
          .withMessageContaining("3 bytes");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> program.global("sum", INT))
          .withMessageContaining("ns::sum");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> program.global("fixed", INT))
          .withMessageContaining("is const");
      program.close();
      assertThat(sum.toArray()).containsExactly(106);
    }
  }

  @OnEachDevice
  void instancesLookedUpBeforeAnyUseShareVariables(Device device) {
    try (Program program = device.compile(COUNTS, DEFAULTS.withInstance("add<1>"))) {
      Kernel one = program.kernel("add<1>");
      Kernel ten = program.kernel("add<10>");
      assertThat(result(device, one)).isEqualTo(1);
      assertThat(result(device, ten)).isEqualTo(11);
      assertThat(result(device, program.kernel("add< 10 >"))).isEqualTo(21);
    }
  }

  @OnEachDevice
  void aLateInstanceNeverGetsItsOwnCopyOfAVariable(Device device) {
    String inFunction =
        """
        __device__ int& counter() { static int total; return total; }
        template <int N> __global__ void add(int* out) { *out = counter() += N; }
        """;
    for (String source :
        new String[] {COUNTS, COUNTS.replace("__device__", "static __device__"), inFunction}) {
      try (Program program = device.compile(source)) {
        assertThat(result(device, program.kernel("add<1>"))).isEqualTo(1);
        assertThatIllegalStateException()
            .isThrownBy(() -> program.kernel("add<2>"))
            .withMessageContainingAll("total", "withInstance(\"add<2>\")");
        assertThat(result(device, program.kernel("add<1>"))).isEqualTo(2);
      }
    }
  }

  @OnEachDevice
  void closingEndsItsKernelsButNotTheirWork(Device device) {
    Program program = device.compile(WRITES_VALUE, DEFAULTS.withDefine("VALUE", 9));
    Kernel kernel = program.kernel("k");
    try (DeviceBuffer<int[]> out = device.allocate(INT, 1)) {
      device.queue().launch(kernel, Grid.of(1, 1), out);
      program.close();
      program.close();
      assertThat(out.toArray()).containsExactly(9);
    }
    assertThatIllegalStateException().isThrownBy(() -> result(device, kernel));
    assertThatIllegalStateException().isThrownBy(kernel::attributes);
    assertThatIllegalStateException().isThrownBy(() -> program.kernel("k"));
  }

  @OnEachDevice
  void aKernelKeepsItsProgramAlive(Device device) {
    Kernel kernel = device.compile(WRITES_VALUE, DEFAULTS.withDefine("VALUE", 9)).kernel("k");
    System.gc();
    assertThat(result(device, kernel)).isEqualTo(9);
  }
}
