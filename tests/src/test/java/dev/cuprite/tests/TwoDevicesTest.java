package dev.cuprite.tests;

import static dev.cuprite.ElementType.INT;
import static dev.cuprite.tests.Waiting.inThread;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cuprite.CommandQueue;
import dev.cuprite.CupriteException;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.Request;
import dev.cuprite.UserRequest;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Copies and waits between the device under test and a CPU device. */
class TwoDevicesTest extends DeviceCase {
  private Device peer;

  @BeforeEach
  void openPeer() {
    peer = own(Device.cpu());
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 70_001, 8_500_003})
  void copiesEachWayOnEitherQueueInOrderWithBothDevices(int length) throws InterruptedException {
    int[] values = Samples.noise(INT, length, 0);
    DeviceBuffer<int[]> far = peer.allocate(INT, length);
    DeviceBuffer<int[]> near = ints(values);
    DeviceBuffer<int[]> back = zeros(length);
    DeviceBuffer<int[]> first = near.slice(0, Math.min(length, 1));
    for (CommandQueue copier : List.of(queue, peer.queue())) {
      UserRequest gate = gate();
      step(device.newQueue().after(gate), first, 1);
      Request there = copier.copy(near, far);
      copier.copy(far, back);
      peer.newQueue().fill(far, 0);
      gate.complete();
      if (length > 0) {
        values[0] = Kernels.stepped(values[0], 1);
      }
      Samples.assertSame(back.toArray(), values, "the round trip");
      assertThat(there.waitStatus().count()).isEqualTo(near.bytes());
    }
  }

  @Test
  void waitsAndAfterSpanDevices() throws InterruptedException {
    UserRequest gate = gate();
    Request near = queue.after(gate).fill(zeros(1), 1);
    Request far = peer.queue().after(near).fill(peer.allocate(INT, 1), 1);
    Request free = peer.newQueue().fill(peer.allocate(INT, 1), 1);
    assertThat(Request.waitAny(near, far, free)).isEqualTo(2);
    assertStaysPending(far);
    gate.complete();
    Request.waitAll(near, far);
  }

  @Test
  void failureCrossesThroughAfterAndThroughCopies() throws InterruptedException {
    DeviceBuffer<int[]> near = zeros(1);
    DeviceBuffer<int[]> far = peer.allocate(INT, 1);
    UserRequest gate = gate();
    Request root = queue.after(gate).fill(near, 1);
    List<Request> dependents =
        List.of(
            peer.queue().after(root).batch(commands -> {}),
            peer.queue().copy(near, far),
            queue.copy(near, far));
    gate.fail(new IOException("no input"));
    for (Request dependent : dependents) {
      assertFails(dependent, "no input");
    }
    assertFails(peer.queue().after(root).batch(commands -> {}), "no input");
    assertThatThrownBy(far::toArray).hasMessageContaining("no input");
    queue.copy(ints(4), far);
    assertThat(far.toArray()).containsExactly(4);
  }

  @Test
  void aCancelledCopySpoilsItsTargetAndFreesItsSource() {
    DeviceBuffer<int[]> far = peer.upload(new int[] {1});
    DeviceBuffer<int[]> near = ints(2);
    assertThat(queue.after(gate()).copy(far, near).cancel()).isTrue();
    assertThat(queue.after(gate()).copy(ints(3), far).cancel()).isTrue();
    assertThatThrownBy(near::toArray).isInstanceOf(CupriteException.class);
    assertThatThrownBy(far::toArray).isInstanceOf(CupriteException.class);
    far.clearFailure();
    assertThat(far.toArray()).containsExactly(1);
  }

  @Test
  void opposingCopiesFromTwoThreadsDoNotDeadlock() throws Exception {
    DeviceBuffer<int[]> near = ints(7);
    DeviceBuffer<int[]> far = peer.upload(new int[] {7});
    var there = inThread(() -> Stream.generate(() -> queue.copy(near, far)).limit(100).toList());
    var back =
        inThread(() -> Stream.generate(() -> peer.queue().copy(far, near)).limit(100).toList());
    Request.waitAll(there.join());
    Request.waitAll(back.join());
    assertThat(near.toArray()).isEqualTo(far.toArray()).containsExactly(7);
  }

  @Test
  void closingNeverHangsOnTheOtherDevicesGate() throws InterruptedException {
    UserRequest gate = gate();
    Request waits = peer.queue().after(gate).batch(commands -> {});
    Request copies = queue.after(gate).copy(peer.allocate(INT, 1), zeros(1));
    peer.close();
    assertFails(waits, "UserRequest");
    gate.complete();
    assertThat(copies.waitStatus().isSuccess()).isFalse();
  }

  @Test
  void losingOneDeviceFailsOnlyWhatDependsOnIt() throws InterruptedException {
    UserRequest farGate = peer.newUserRequest();
    DeviceBuffer<int[]> far = peer.allocate(INT, 1);
    peer.queue().after(farGate).fill(far, 1);
    Request copy = queue.copy(far, zeros(1));
    Request waits = queue.after(farGate).fill(zeros(1), 1);
    Request unrelated = queue.fill(zeros(1), 1);
    peer.abort();
    assertFails(copy, "aborted");
    assertFails(waits, "aborted");
    assertFails(farGate, "aborted");
    unrelated.waitFor();
    assertThat(device.isLost()).isFalse();
  }

  @Test
  void aCancellationCrossesBetweenDevicesAnyNumberOfTimes() throws InterruptedException {
    List<CommandQueue> queues = List.of(queue, peer.queue());
    UserRequest gate = gate();
    Request last = gate;
    for (int i = 0; i < 20_000; i++) {
      last = queues.get(i % 2).after(last).batch(commands -> {});
    }
    gate.cancel();
    assertThat(last.waitStatus().isCancelled()).isTrue();
  }
}
