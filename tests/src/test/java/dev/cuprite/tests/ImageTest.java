package dev.cuprite.tests;

import static dev.cuprite.tests.ProgramTest.result;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cuprite.CompileException;
import dev.cuprite.CompileOptions;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.Grid;
import dev.cuprite.KernelSignature;
import dev.cuprite.PrecompiledProgram;
import dev.cuprite.Probe;
import dev.cuprite.Program;
import dev.cuprite.junit.OnEachDevice;
import dev.cuprite.junit.RequiresGpu;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Precompiled programs, and what other compilers make. */
class ImageTest {
  private static final String SOURCE =
      """
      #include <value.h>
      __device__ int base = 40;
      extern "C" __global__ void plain(int* out) { *out = base + VALUE; }
      template <unsigned N> __global__ void times(int* out) { *out = base * N; }
      """;
  private static final CompileOptions OPTIONS =
      CompileOptions.defaults().withHeader("value.h", "#define VALUE 2").withInstance("times<3>");

  private static PrecompiledProgram precompile(String... architectures) {
    if (architectures.length > 0) {
      Probe.run().nvrtcProblem().ifPresent(problem -> assumeTrue(false, problem));
    }
    return PrecompiledProgram.compile(SOURCE, OPTIONS, List.of(architectures));
  }

  private static String architecture(Device device) {
    return "sm_"
        + device.properties().computeCapabilityMajor()
        + device.properties().computeCapabilityMinor();
  }

  private static void checkRuns(Device device, byte[] image) {
    try (Program program = device.load(image);
        DeviceBuffer<int[]> base = program.global("base", ElementType.INT);
        DeviceBuffer<float[]> floats = device.allocate(ElementType.FLOAT, 1)) {
      assertThat(result(device, program.kernel("plain"))).isEqualTo(42);
      base.copyFrom(new int[] {5});
      assertThat(result(device, program.kernel("times<3>"))).isEqualTo(15);
      assertThatIllegalArgumentException()
          .isThrownBy(
              () -> device.queue().launch(program.kernel("times<3>"), Grid.of(1, 1), floats));
      assertThatIllegalArgumentException()
          .isThrownBy(() -> device.queue().launch(program.kernel("plain"), Grid.of(1, 1), 1f));
    }
  }

  @Test
  void precompilesWithNoDevice() {
    PrecompiledProgram program = precompile("sm_90", "sm_80");
    assertThat(program.kernels())
        .extracting(KernelSignature::name)
        .containsExactly("plain", "times<3>");
    assertThat(program.kernels()).isEqualTo(precompile().kernels());
    assertThat(program.cubin("sm_80")).isPresent();
    assertThat(program.cubin("sm_86")).isEmpty();
    assertThat(program.ptx().orElseThrow()).contains(".target sm_90");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> precompile("hopper"))
        .withMessageContaining("sm_90");
    assertThatThrownBy(() -> precompile("sm_999")).hasMessageContainingAll("sm_999", "sm_90");
  }

  @OnEachDevice
  void aPrecompiledProgramLoadsWhateverItWasCompiledFor(Device device) {
    checkRuns(device, precompile().toBytes());
    checkRuns(device, precompile("sm_75").toBytes());
    checkRuns(device, precompile("sm_90").toBytes());
    checkRuns(device, precompile("sm_120").toBytes());
  }

  @OnEachDevice
  void aPrecompiledProgramTakesMoreInstances(Device device) {
    try (Program program = device.load(precompile().toBytes())) {
      assertThat(result(device, program.kernel("times<2>"))).isEqualTo(80);
    }
  }

  @Test
  @RequiresGpu
  void machineCodeNeedsNoNvrtc(Device device, @TempDir Path empty) {
    byte[] image = precompile(architecture(device)).toBytes();
    System.setProperty("cuprite.nvrtc", empty.toString());
    try {
      checkRuns(device, image);
      assertThatThrownBy(() -> device.compile(SOURCE, OPTIONS))
          .isInstanceOf(CompileException.class)
          .hasMessageContaining("dev.cuprite:cuprite-nvrtc");
    } finally {
      System.clearProperty("cuprite.nvrtc");
    }
  }

  @Test
  @RequiresGpu
  void loadsPtxAndCubins(Device device) {
    String architecture = architecture(device);
    PrecompiledProgram program = precompile(architecture);
    checkRuns(device, program.cubin(architecture).orElseThrow());
    checkRuns(
        device, ("\uFEFF" + program.ptx().orElseThrow().replace("\n", "\r\n")).getBytes(UTF_8));
  }

  @Test
  @RequiresGpu
  void loadsFatbins(Device device, @TempDir Path folder) throws Exception {
    String architecture = architecture(device);
    Path nvcc = Path.of(System.getenv().getOrDefault("CUDA_HOME", "/usr/local/cuda"), "bin/nvcc");
    assumeTrue(Files.exists(nvcc), "nvcc is not installed");
    Files.writeString(folder.resolve("value.h"), "#define VALUE 2");
    Files.writeString(folder.resolve("k.cu"), SOURCE + "template __global__ void times<3>(int*);");
    ProcessBuilder command =
        new ProcessBuilder(
            nvcc.toString(),
            "-fatbin",
            "-I.",
            "-arch=" + architecture,
            "-Xfatbin=-compress-all",
            "k.cu");
    assertThat(command.directory(folder.toFile()).start().waitFor()).isZero();
    checkRuns(device, Files.readAllBytes(folder.resolve("k.fatbin")));
  }

  @Test
  @RequiresGpu
  void anImageForAnotherCardOrDriverGivesBothVersions(Device device) {
    String architecture = architecture(device);
    String other = architecture.equals("sm_75") ? "sm_80" : "sm_75";
    byte[] cubin = precompile(other).cubin(other).orElseThrow();
    assertThatThrownBy(() -> device.load(cubin))
        .isInstanceOf(CompileException.class)
        .hasMessageContainingAll(other, "compile it for " + architecture);
    assertThatThrownBy(() -> device.load(".version 50.1\n.target sm_75\n".getBytes(UTF_8)))
        .hasMessageContainingAll(
            "PTX 50.1", Probe.run().driverCudaVersion().orElseThrow(), "upgrade");
  }

  @OnEachDevice
  void aDamagedImageIsRefused(Device device) {
    byte[] whole = precompile().toBytes();
    byte[][] images = {new byte[0], SOURCE.getBytes(UTF_8), Arrays.copyOf(whole, whole.length - 1)};
    for (byte[] image : images) {
      assertThatThrownBy(() -> device.load(image)).isInstanceOf(CompileException.class);
    }
    checkRuns(device, whole);
  }
}
