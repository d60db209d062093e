package dev.cuprite.tests.algorithms;

import static dev.cuprite.ElementType.BYTE;
import static dev.cuprite.ElementType.FLOAT;
import static dev.cuprite.ElementType.INT;
import static dev.cuprite.ElementType.LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cuprite.Algorithms;
import dev.cuprite.CommandQueue;
import dev.cuprite.Device;
import dev.cuprite.DeviceTimer;
import dev.cuprite.OutOfDeviceMemoryException;
import dev.cuprite.UserRequest;
import dev.cuprite.junit.OnEachDevice;
import java.time.Duration;

/** Algorithms are checked, ordered and tracked like any other command. */
class AsCommandsTest {
  @OnEachDevice
  void runInOrderAcrossQueuesAndKeepTheirBuffers(Device device) {
    try (CommandQueue other = device.newQueue();
        var out = device.allocate(INT, 3)) {
      UserRequest gate = device.newUserRequest();
      try (var keys = device.upload(new int[] {3, 1, 2})) {
        Algorithms.sort(device.queue().after(gate), keys);
        assertThat(Algorithms.inclusiveSum(other, keys, out).test()).isFalse();
      }
      gate.complete();
      assertThat(out.toArray()).containsExactly(1, 3, 6);
      assertThat(device.memory().usedBytes()).isEqualTo(out.bytes());
    }
  }

  @OnEachDevice
  void onlyAWholeOutputClearsAFailure(Device device) throws InterruptedException {
    CommandQueue queue = device.queue();
    try (var in = device.upload(new int[] {4, 4, 5});
        var out = device.upload(new int[] {9, 8, 7});
        var count = device.allocate(LONG, 1)) {
      assertThat(Algorithms.sort(queue.after(device.newUserRequest()), out).cancel()).isTrue();
      assertThat(Algorithms.unique(queue, in, out, count).waitStatus().isSuccess()).isFalse();
      assertThatThrownBy(out::toArray).isInstanceOf(RuntimeException.class);
      assertThatThrownBy(count::toArray).isInstanceOf(RuntimeException.class);
      out.slice(0, 1).clearFailure();
      assertThat(out.slice(0, 1).toArray()).containsExactly(9);
      Algorithms.exclusiveSum(queue, in, out);
      assertThat(out.toArray()).containsExactly(0, 4, 8);
    }
  }

  @OnEachDevice
  void throwWithNothingQueuedIfThereIsNoScratchMemory(Device device) {
    try (var keys = device.upload(new int[] {2, 1});
        var values = device.upload(new long[] {20, 10})) {
      device.setMemoryLimit(device.memory().usedBytes());
      assertThatThrownBy(() -> Algorithms.sortPairs(device.queue(), keys, values))
          .isInstanceOf(OutOfDeviceMemoryException.class);
      device.setMemoryLimit(1 << 30);
      assertThat(keys.toArray()).containsExactly(2, 1);
      Algorithms.sortPairs(device.queue(), keys, values);
      assertThat(values.toArray()).containsExactly(10, 20);
    }
  }

  private static void refuses(String reason, Runnable call) {
    assertThatIllegalArgumentException().isThrownBy(call::run).withMessageContaining(reason);
  }

  @OnEachDevice
  void refuseWrongOperands(Device device) {
    CommandQueue queue = device.queue();
    try (var ints = device.allocate(INT, 8);
        var longs = device.allocate(LONG, 8);
        var bytes = device.allocate(BYTE, 8);
        Device other = Device.cpu();
        var foreign = other.allocate(INT, 8)) {
      var front = ints.slice(0, 4);
      var back = ints.slice(4, 4);
      var count = longs.slice(0, 1);
      refuses("not Byte", () -> Algorithms.sort(queue, bytes));
      refuses("another Device", () -> Algorithms.sort(queue, foreign));
      refuses("must be 1 of Int, not 4", () -> Algorithms.sum(queue, front, back));
      refuses("must match", () -> Algorithms.inclusiveSum(queue, front, back.slice(0, 3)));
      refuses("overlap", () -> Algorithms.inclusiveSum(queue, front, ints.slice(1, 4)));
      refuses("overlap", () -> Algorithms.sortPairs(queue, ints, ints));
      refuses("overlap", () -> Algorithms.unique(queue, front, front, count));
      refuses("values must be 4", () -> Algorithms.sortPairs(queue, front, longs));
      refuses("room for all 4", () -> Algorithms.unique(queue, front, back.slice(0, 3), count));
      refuses("flags must be 4", () -> Algorithms.select(queue, front, bytes, back, count));
      refuses(
          "asks for 4", () -> Algorithms.topK(queue, front.slice(0, 3), back, longs.slice(0, 4)));
      refuses("bins, not 0", () -> Algorithms.histogram(queue, ints, 0, 1, longs.slice(0, 0)));
      refuses("lower one first", () -> Algorithms.histogram(queue, ints, 1, 1, longs));
      refuses("whole numbers", () -> Algorithms.histogram(queue, ints, 0, 1.5, longs));
      refuses("finite", () -> Algorithms.histogram(queue, ints.as(FLOAT), 0, Double.NaN, longs));
      refuses("Float or Double", () -> Algorithms.fillNormal(queue, ints, 0, 0));
      assertThatNullPointerException().isThrownBy(() -> Algorithms.sort(queue, null));
      front.close();
      assertThatIllegalStateException().isThrownBy(() -> Algorithms.sort(queue, front));
    }
  }

  @OnEachDevice
  void aTimerCoversItsStretchAndNoMore(Device device) throws InterruptedException {
    CommandQueue queue = device.queue();
    UserRequest gate = device.newUserRequest();
    try (DeviceTimer timer = DeviceTimer.start(queue.after(gate))) {
      assertThatIllegalStateException().isThrownBy(timer::elapsed);
      Thread.sleep(50);
      long before = System.nanoTime();
      gate.complete();
      queue.finish();
      Thread.sleep(20);
      timer.stop().waitFor();
      Duration onHost = Duration.ofNanos(System.nanoTime() - before);
      assertThat(timer.elapsed()).isBetween(Duration.ofMillis(19), onHost.plusMillis(1));
    }
    try (var keys = device.allocate(INT, 100_000)) {
      assertThat(DeviceTimer.time(queue, () -> Algorithms.sort(queue, keys))).isPositive();
    }
  }
}
