package dev.cuprite.tests;

import static dev.cuprite.ElementType.BYTE;
import static dev.cuprite.ElementType.INT;
import static dev.cuprite.tests.Waiting.collectUntil;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cuprite.CommandQueue;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.HostBuffer;
import dev.cuprite.MemoryStats;
import dev.cuprite.OutOfDeviceMemoryException;
import dev.cuprite.Request;
import dev.cuprite.UserRequest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Counters, the limit, the pool and leaks. */
class MemoryTest extends DeviceCase {
  @Test
  void countsBytesInUseAndThePeak() {
    DeviceBuffer<int[]> first = zeros(250);
    zeros(500);
    first.close();
    own(device.allocateHost(BYTE, 77));
    MemoryStats memory = device.memory();
    assertThat(List.of(memory.usedBytes(), memory.peakBytes(), memory.pinnedBytes()))
        .containsExactly(2000L, 3000L, 77L);
    try (Device other = Device.open(deviceName())) {
      assertThat(other.memory().peakBytes()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {10, 400_000})
  void countsBytesMovedEachWayOnce(int length) throws InterruptedException {
    DeviceBuffer<int[]> buffer = ints(new int[length]);
    HostBuffer<int[]> pinned = own(device.allocateHost(INT, length));
    UserRequest gate = gate();
    queue.write(new int[length], buffer);
    queue.after(gate).write(new int[length], buffer);
    gate.complete();
    queue.copy(pinned, buffer);
    queue.copy(buffer, zeros(length));
    queue.copy(buffer, pinned);
    queue.read(buffer, new int[length]).waitFor();
    buffer.toArray();
    pinned.toArray();
    assertThat(device.memory().uploadedBytes()).isEqualTo(4 * buffer.bytes());
    assertThat(device.memory().downloadedBytes()).isEqualTo(3 * buffer.bytes());
  }

  @Test
  void aClosedBufferIsUsedUntilItsWorkFinishes() throws InterruptedException {
    UserRequest gate = gate();
    Request fill;
    try (DeviceBuffer<int[]> buffer = device.allocate(INT, 100)) {
      fill = queue.after(gate).fill(buffer, 1);
    }
    assertThat(device.memory().usedBytes()).isEqualTo(400);
    gate.complete();
    fill.waitFor();
    assertThat(device.memory().usedBytes()).isZero();
  }

  @Test
  void exhaustionNamesTheSizesAndLeavesTheDeviceUsable() {
    device.setMemoryLimit(10_000);
    DeviceBuffer<int[]> kept = zeros(1500);
    assertThatThrownBy(() -> device.allocate(BYTE, 4001))
        .isInstanceOf(OutOfDeviceMemoryException.class)
        .hasMessageContainingAll("4001 bytes", "6000 used", "4000 free");
    own(device.allocate(BYTE, 4000));
    step(queue, kept, 4);
    assertThat(kept.toArray()).containsOnly(4);
    assertThat(device.memory().peakBytes()).isEqualTo(10_000);
    assertThatIllegalArgumentException().isThrownBy(() -> device.setMemoryLimit(-1));
  }

  @Test
  void moreThanTheDeviceHasIsRefused() {
    long total = device.properties().totalBytes();
    for (long bytes : new long[] {total + 1, Long.MAX_VALUE}) {
      assertThatThrownBy(() -> device.allocate(BYTE, bytes))
          .isInstanceOf(OutOfDeviceMemoryException.class);
    }
    if (device.isGpu()) {
      // Within the limit, so it is the driver that refuses.
      assertThatThrownBy(() -> device.allocate(BYTE, total))
          .isInstanceOf(OutOfDeviceMemoryException.class);
    }
    assertThat(ints(1).toArray()).containsExactly(1);
    assertThat(device.memory().usedBytes()).isEqualTo(4);
  }

  @Test
  void anAllocationWaitsForAPendingFree() throws Exception {
    DeviceBuffer<int[]> busy = zeros(1 << 20);
    Hold hold = hold(queue, zeros(1), busy);
    device.setMemoryLimit(6 << 20);
    busy.close();
    CompletableFuture<Void> release =
        CompletableFuture.runAsync(
            hold::release, CompletableFuture.delayedExecutor(30, TimeUnit.MILLISECONDS));
    assertThat(zeros(1 << 20).slice(0, 1).toArray()).containsExactly(0);
    release.get();
  }

  @Test
  void aWriteThatFindsNoTemporaryMemoryQueuesNothing() {
    DeviceBuffer<int[]> buffer = zeros(1 << 20);
    device.setMemoryLimit(6 << 20);
    CommandQueue held = queue.after(gate());
    assertThatThrownBy(() -> held.write(Samples.noise(INT, 1 << 20, 0), buffer))
        .isInstanceOf(OutOfDeviceMemoryException.class);
    queue.finish();
    assertThat(buffer.slice(0, 4).toArray()).containsOnly(0);
  }

  @Test
  void thePoolGrowsOnDemandAndTrimGivesItBack() {
    long large = 256L << 20;
    assertThat(device.memory().pooledBytes()).isLessThan(large / 2);
    DeviceBuffer<int[]> kept = ints(5);
    device.allocate(BYTE, large).close();
    assertThat(device.memory().pooledBytes()).isGreaterThanOrEqualTo(large);
    device.trim();
    assertThat(device.memory().pooledBytes()).isLessThan(large / 2);
    assertThat(kept.toArray()).containsExactly(5);
  }

  @Test
  void aLeakIsFreedAndReportedOnce() throws InterruptedException {
    CapturedLog log = own(new CapturedLog());
    Device leaky = own(Device.open(deviceName()));
    DeviceBuffer<byte[]> survivor = leaky.allocate(BYTE, 1003).slice(0, 1);
    leaky.allocate(BYTE, 1002).close();
    leaky.allocate(BYTE, 12_345);
    System.setProperty("cuprite.traceLeaks", "true");
    try {
      leaky.allocate(BYTE, 54_321);
    } finally {
      System.clearProperty("cuprite.traceLeaks");
    }
    collectUntil("the leaks are freed", () -> leaky.memory().usedBytes() == 1003);
    assertThat(log.await("12345 bytes").getMessage()).contains("-Dcuprite.traceLeaks=true");
    assertThat(log.await("54321 bytes").getThrown())
        .hasStackTraceContaining("aLeakIsFreedAndReportedOnce");
    assertThat(survivor.toArray()).containsExactly(0);
    leaky.close();
    assertThat(log.containing("12345 bytes")).hasSize(1);
    assertThat(log.containing("1002 bytes")).isEmpty();
  }
}
