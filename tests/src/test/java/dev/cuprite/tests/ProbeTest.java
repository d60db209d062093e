package dev.cuprite.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cuprite.Device;
import dev.cuprite.GpuInfo;
import dev.cuprite.Probe;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProbeTest {
  @Test
  void reportsEveryLayerAndAProblemOnlyWithNoGpu() {
    Probe probe = Probe.run();
    assertThat(probe.problem().isPresent()).isEqualTo(probe.gpus().isEmpty());
    assertThat(probe.cpuProblem()).isEmpty();
    assertThat(probe.toString()).contains("PCI bus", "Driver", "GPU", "NVRTC", "CPU device");
    assertThat(probe.toJson())
        .contains("\"pci\"", "\"driver\"", "\"gpus\"", "\"nvrtc\"", "\"cpu\"");
    assertThat(Probe.run().toJson()).isEqualTo(probe.toJson());
  }

  @Test
  void everyGpuItListsOpens() {
    Probe probe = Probe.run();
    assumeTrue(probe.problem().isEmpty(), () -> probe.problem().orElseThrow());
    for (GpuInfo gpu : probe.gpus()) {
      assertThat(gpu.uuid()).matches("GPU-\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");
      assertThat(gpu.totalBytes()).isGreaterThan(1L << 28);
      assertThat(gpu.maxBlockDimensions()).containsExactly(1024, 1024, 64);
      assertThat(gpu.maxGridDimensions()).containsExactly(Integer.MAX_VALUE, 65535, 65535);
      assertThat(probe.toString()).contains(gpu.name(), gpu.busId());
      try (Device device = Device.gpu(gpu.ordinal())) {
        assertThat(device.isGpu()).isTrue();
      }
    }
  }

  @Test
  void aSettingPicksTheNvrtc(@TempDir Path empty) {
    Probe probe = runWith("cuprite.nvrtc", empty.toString());
    assertThat(probe.nvrtcVersion()).isEmpty();
    assertThat(probe.nvrtcProblem().orElseThrow())
        .contains(empty.toString(), "dev.cuprite:cuprite-nvrtc");
    assertThat(probe.problem()).isEqualTo(Probe.run().problem());
  }

  @Test
  void aBadSettingIsReportedAndNotThrown() {
    Probe probe = runWith("cuprite.kernelCacheMiB", "lots");
    assertThat(probe.problem().orElseThrow()).contains("cuprite.kernelCacheMiB is \"lots\"");
    assertThat(probe.toJson()).contains("\\u0022lots\\u0022");
  }

  private static Probe runWith(String setting, String value) {
    System.setProperty(setting, value);
    try {
      return Probe.run();
    } finally {
      System.clearProperty(setting);
    }
  }
}
