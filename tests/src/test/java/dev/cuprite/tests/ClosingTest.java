package dev.cuprite.tests;

import static dev.cuprite.ElementType.INT;
import static dev.cuprite.tests.Waiting.collectUntil;
import static dev.cuprite.tests.Waiting.eventually;
import static dev.cuprite.tests.Waiting.inThread;
import static dev.cuprite.tests.Waiting.parked;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.cuprite.CommandQueue;
import dev.cuprite.CupriteException;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.DeviceLostException;
import dev.cuprite.Grid;
import dev.cuprite.Kernel;
import dev.cuprite.PersistentRequest;
import dev.cuprite.Request;
import dev.cuprite.RequestState;
import dev.cuprite.Status;
import dev.cuprite.UserRequest;
import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Closing queues and devices, and aborting. */
class ClosingTest extends DeviceCase {
  @Test
  void closingAQueueFinishesWhatCanRunAndFailsWhatWaitsForAGate() throws Exception {
    CommandQueue closing = device.newQueue();
    DeviceBuffer<int[]> x = zeros(1);
    DeviceBuffer<int[]> blocked = zeros(1);
    UserRequest gate = gate();
    Request elsewhere = queue.after(gate).fill(blocked, 4);
    Hold hold = hold(closing);
    step(closing, x, 1);
    Request gated = closing.after(gate).fill(zeros(1), 1);
    Request gatedThroughBytes = closing.read(blocked, new int[1]);
    Request behind = step(closing, x, 2);
    var closer = parked(Executors.callable(closing::close));
    hold.release();
    closer.join();
    assertThat(behind.state()).isEqualTo(RequestState.COMPLETE);
    assertFails(gated, "UserRequest");
    assertFails(gatedThroughBytes, "UserRequest");
    assertThat(x.toArray()).containsExactly(Kernels.stepped(0, 1, 2));
    closing.close();
    assertThatIllegalStateException().isThrownBy(() -> closing.fill(x, 1));
    assertThatIllegalStateException().isThrownBy(closing::finish);

    assertThat(elsewhere.state()).isEqualTo(RequestState.QUEUED);
    gate.complete();
    assertThat(blocked.toArray()).containsExactly(4);
  }

  @Test
  void closingAViewAffectsNothingElse() throws InterruptedException {
    UserRequest gate = gate();
    CommandQueue view = queue.after(gate);
    Request request = view.fill(zeros(1), 1);
    view.close();
    assertThatIllegalStateException().isThrownBy(() -> view.fill(zeros(1), 1));
    gate.complete();
    Request.waitAll(request, queue.fill(zeros(1), 1));
  }

  @Test
  void aClosedDefaultQueueIsReplaced() throws InterruptedException {
    assertThat(device.queue()).isSameAs(queue);
    CommandQueue view = queue.after();
    queue.close();
    assertThatIllegalStateException().isThrownBy(() -> view.fill(zeros(1), 1));
    device.queue().fill(zeros(1), 1).waitFor();
  }

  @Test
  void workOutlivesItsProgramAndItsCollectedQueue() throws InterruptedException {
    DeviceBuffer<int[]> x = zeros(1);
    UserRequest gate = gate();
    CommandQueue dropped = device.newQueue();
    step(dropped.after(gate), x, 5);
    WeakReference<CommandQueue> weak = new WeakReference<>(dropped);
    dropped = null;
    kernel("step").program().close();
    collectUntil("the queue is collected", () -> weak.refersTo(null));
    Thread.sleep(20);
    gate.complete();
    assertThat(x.toArray()).containsExactly(5);
  }

  @Test
  void closingADeviceLosesNoWorkAndNeverHangsOnAGate() throws Exception {
    DeviceBuffer<int[]> x = zeros(1);
    DeviceBuffer<int[]> blocked = zeros(1);
    UserRequest gate = gate();
    Request gated = queue.after(gate).fill(blocked, 1);
    var reader = parked(blocked::toArray);
    int[] salts = IntStream.range(0, 500).toArray();
    Arrays.stream(salts).forEach(salt -> step(queue, x, salt));
    int[] result = new int[1];
    Request read = queue.read(x, result);
    Thread.currentThread().interrupt();
    device.close();
    assertThat(Thread.interrupted()).isTrue();
    assertThat(result).containsExactly(Kernels.stepped(0, salts));
    assertThat(read.test()).isTrue();
    assertFails(gated, "UserRequest");
    assertFails(gate, "closed");
    assertThatThrownBy(reader::join).isInstanceOf(CupriteException.class);
    assertThat(device.memory().usedBytes()).isZero();
  }

  private List<ThrowingCallable> uses() {
    DeviceBuffer<int[]> x = zeros(1);
    Kernel kernel = kernel("nothing");
    PersistentRequest recorded = queue.record(commands -> commands.fill(x, 1));
    return List.of(
        x::toArray,
        device::newQueue,
        device::newUserRequest,
        device::trim,
        queue::finish,
        recorded::start,
        () -> x.copyFrom(new int[1]),
        () -> device.allocate(INT, 1),
        () -> device.allocateHost(INT, 1),
        () -> device.compile(Kernels.SOURCE),
        () -> queue.fill(x, 1),
        () -> queue.read(x, new int[1]),
        () -> queue.write(new int[1], x),
        () -> queue.launch(kernel, Grid.of(1, 1)));
  }

  @Test
  void aClosedDeviceRefusesEveryUse() {
    List<ThrowingCallable> uses = uses();
    device.close();
    device.close();
    for (ThrowingCallable use : uses) {
      assertThatIllegalStateException().isThrownBy(use).withMessageContaining("closed");
    }
    assertThatIllegalStateException().isThrownBy(device::queue);
    assertThat(device.isLost()).isFalse();
  }

  @Test
  void abortFailsEverythingAtOnceAndLeavesOtherDevicesWorking() throws Exception {
    Device bystander = own(Device.open(deviceName()));
    List<ThrowingCallable> uses = uses();
    Request finished = queue.fill(zeros(1), 1);
    DeviceBuffer<int[]> x = zeros(1);
    Hold hold = hold(queue, zeros(1), x);
    UserRequest gate = gate();
    List<Request> pending =
        List.of(hold.request(), step(queue, x, 1), step(queue.after(gate), x, 1), gate);
    CompletableFuture<Status> future = pending.get(1).toFuture();
    var reader = parked(x::toArray);
    device.abort();
    assertThat(device.isLost()).isTrue();
    for (Request request : pending) {
      assertThatThrownBy(request::test).isInstanceOf(DeviceLostException.class);
    }
    assertThatThrownBy(future::get).hasCauseInstanceOf(DeviceLostException.class);
    assertThatThrownBy(reader::join).isInstanceOf(DeviceLostException.class);
    assertThat(finished.test()).isTrue();
    hold.release();
    for (int i = 0; i < uses.size(); i++) {
      assertThatThrownBy(uses.get(i), "use %d", i).isInstanceOf(DeviceLostException.class);
    }
    assertThat(bystander.upload(new int[] {3}).toArray()).containsExactly(3);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void closingOrAbortingMayRaceWithUse(boolean aborts) throws Exception {
    for (int round = 0; round < 5; round++) {
      Device racing = Device.open(deviceName());
      Kernel step = racing.compile(Kernels.SOURCE).kernel("step");
      CountDownLatch busy = new CountDownLatch(4);
      Function<Integer, Throwable> useUntilRefused =
          length ->
              catchThrowable(
                  () -> {
                    while (true) {
                      try (DeviceBuffer<int[]> x = racing.upload(new int[length]);
                          CommandQueue own = racing.newQueue()) {
                        own.launch(step, Grid.cover(1), 1, x, 7);
                        int[] result = new int[length];
                        own.read(x, result).waitFor();
                        assertThat(result[0] + x.toArray()[0]).isEqualTo(14);
                      } finally {
                        busy.countDown();
                      }
                    }
                  });
      var users =
          Stream.of(1, 1000, 100_000, 1_000_000)
              .map(length -> inThread(() -> useUntilRefused.apply(length)))
              .toList();
      busy.await();
      var closer = inThread(Executors.callable(aborts ? racing::abort : (Runnable) racing::close));
      if (!aborts) {
        racing.close();
      }
      closer.join();
      for (var user : users) {
        assertThat(user.join())
            .isInstanceOf(aborts ? DeviceLostException.class : IllegalStateException.class);
      }
      racing.close();
    }
  }

  @Test
  void closingAQueueEndsAPauseThatHoldsItsWork() {
    DeviceBuffer<int[]> x = zeros(1);
    device.setPaused(true);
    Request first = step(queue, x, 1);
    device.newQueue().close();
    assertThat(first.state()).isEqualTo(RequestState.QUEUED);
    try (CommandQueue closing = device.newQueue()) {
      step(closing, x, 2);
    }
    assertThat(x.toArray()).containsExactly(Kernels.stepped(0, 1, 2));
  }

  @Test
  void aDeviceThatIsDroppedFinishesItsWorkAndIsFreed() throws InterruptedException {
    own(new CapturedLog());
    Set<ProcessHandle> others = Set.copyOf(ProcessHandle.current().children().toList());
    Device dropped = Device.open(deviceName());
    int[] result = new int[1 << 19];
    DeviceBuffer<int[]> x = dropped.allocate(INT, result.length);
    dropped.queue().fill(x, 7);
    dropped.queue().read(x, result);
    WeakReference<Device> weak = new WeakReference<>(dropped);
    dropped = null;
    x = null;
    collectUntil(
        "the device and its helper are gone",
        () -> weak.refersTo(null) && ProcessHandle.current().children().allMatch(others::contains));
    eventually("the array is filled", () -> Arrays.stream(result).allMatch(value -> value == 7));
  }

  @Test
  void whatOneCloseFailsIsReportedTogether() throws InterruptedException {
    CommandQueue closing = device.newQueue();
    CommandQueue gated = closing.after(gate());
    List<Request> held = Stream.generate(() -> gated.batch(commands -> {})).limit(200).toList();
    closing.close();
    // The progress thread may have failed some of them.
    assertThat(device.unseenFailures()).hasSizeBetween(1, 20);
    for (Request request : held) {
      assertFails(request, "UserRequest");
    }
  }

  @Test
  void closingSleepsWhileAnotherThreadHasBorrowedTheQueue() throws Exception {
    CommandQueue closing = device.newQueue();
    CompletableFuture<Void> done = new CompletableFuture<>();
    var borrower = parked(() -> closing.lend(stream -> done.join()));
    try {
      parked(Executors.callable(closing::close));
    } finally {
      done.complete(null);
    }
    borrower.join().waitFor();
  }
}
