package dev.cuprite.spark.task;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cuprite.Device;
import dev.cuprite.GpuInfo;
import dev.cuprite.Probe;
import dev.cuprite.junit.OnEachDevice;
import dev.cuprite.junit.RequiresCpu;
import dev.cuprite.junit.RequiresGpu;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StationTest {
  private final AtomicInteger made = new AtomicInteger();
  private final AtomicInteger closed = new AtomicInteger();

  @OnEachDevice
  void makesEachThingOnceAndDropsOnlyWhatIsUnused(Device device) {
    Station station = new Station(device);
    Shared<AutoCloseable> first = counted();
    IntStream.range(0, 100).parallel().forEach(i -> use(station, first));
    assertThat(made).hasValue(1);

    try (Task holder = new Task(station, () -> false)) {
      holder.borrow(first);
      IntStream.range(0, Station.MOST_KEPT + 9).forEach(i -> use(station, counted()));
      assertThat(closed).hasValue(10);
      use(station, first);
      assertThat(made).hasValue(Station.MOST_KEPT + 10);
    }
  }

  @Test
  @RequiresCpu
  void opensADeviceOnceUnlessItIsLost() {
    Station first = Station.named("cpu");
    assertThat(Station.named("cpu")).isSameAs(first);
    first.device.abort();
    try (Device second = Station.named("cpu").device) {
      assertThat(second.isLost()).isFalse();
    }
  }

  @Test
  void mapsAddressesToOrdinals() {
    List<GpuInfo> gpus =
        List.of(gpu(0, "GPU-bb", "0000:B1:00.0"), gpu(1, "GPU-aa", "0000:17:00.0"));
    assertThat(Addresses.ordinal("0", gpus, null)).isEqualTo(1);
    assertThat(Addresses.ordinal("1", gpus, null)).isEqualTo(0);
    assertThat(Addresses.ordinal("2", gpus, "5, 2")).isEqualTo(1);
    assertThat(Addresses.ordinal("GPU-AA", gpus, "5,2")).isEqualTo(1);
    assertThat(Addresses.ordinal("3", gpus.subList(0, 1), "MIG-bb")).isEqualTo(0);
    assertThatThrownBy(() -> Addresses.ordinal("0", gpus, "5,2"))
        .hasMessageContainingAll("\"0\"", "CUDA_VISIBLE_DEVICES=5,2", "UUID");
    assertThatThrownBy(() -> Addresses.ordinal("0", gpus, "GPU-bb,GPU-aa"))
        .hasMessageContaining("UUID");
    assertThatThrownBy(() -> Addresses.ordinal("2", gpus, null)).hasMessageContaining("GPU-aa");
  }

  @Test
  @RequiresGpu
  void findsThisMachinesGpus() {
    List<GpuInfo> gpus = Probe.run().gpus();
    for (GpuInfo gpu : gpus) {
      assertThat(Addresses.ordinal(gpu.uuid(), gpus, null)).isEqualTo(gpu.ordinal());
    }
    assertThat(Station.named("gpu:" + Addresses.ordinal("0", gpus, null)).device.isGpu()).isTrue();
  }

  private Shared<AutoCloseable> counted() {
    return new Shared<>(
        device -> {
          made.incrementAndGet();
          return closed::incrementAndGet;
        });
  }

  private static void use(Station station, Shared<AutoCloseable> shared) {
    try (Task task = new Task(station, () -> false)) {
      task.borrow(shared);
    }
  }

  private static GpuInfo gpu(int ordinal, String uuid, String busId) {
    return new GpuInfo(ordinal, "", uuid, busId, 9, 0, 0, 0, 0, 0, List.of(), List.of());
  }
}
