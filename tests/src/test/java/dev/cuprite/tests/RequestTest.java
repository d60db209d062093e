package dev.cuprite.tests;

import static dev.cuprite.tests.Waiting.eventually;
import static dev.cuprite.tests.Waiting.parked;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.cuprite.CommandQueue;
import dev.cuprite.CupriteException;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.Grid;
import dev.cuprite.Kernel;
import dev.cuprite.QueueOptions;
import dev.cuprite.Request;
import dev.cuprite.RequestState;
import dev.cuprite.RequestTimes;
import dev.cuprite.Status;
import dev.cuprite.UserRequest;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** One request: its states, waits, cancellation and times, and the bound on pending work. */
class RequestTest extends DeviceCase {
  private static final int MOST_HELD = 32_768;

  @Test
  void goesFromQueuedToSubmittedToComplete() throws InterruptedException {
    Hold hold = hold(queue);
    UserRequest gate = gate();
    Request request = queue.after(gate).fill(zeros(3), 1);
    assertThat(request.state()).isEqualTo(RequestState.QUEUED);
    gate.complete();
    assertThat(request.state()).isEqualTo(RequestState.SUBMITTED);
    assertThat(request.cancel()).isFalse();
    assertThat(request.test()).isFalse();
    assertThat(request.testStatus()).isNull();
    assertThat(request.getStatus()).isNull();
    assertThat(request.waitFor(Duration.ZERO)).isFalse();
    hold.release();
    eventually("it finishes", () -> request.getStatus() != null);
    assertThat(request.state()).isEqualTo(RequestState.COMPLETE);
    assertThat(request.isNull()).isFalse();
    assertThat(request.test()).isTrue();
    assertThat(request.isNull()).isTrue();
    Status status = request.waitStatus();
    assertThat(status.isSuccess() && !status.isCancelled()).isTrue();
    assertThat(status.error()).isEmpty();
    assertThat(status.times()).isEmpty();
    assertThat(status.index()).isEqualTo(Request.UNDEFINED);
    assertThat(status.count()).isEqualTo(12);
  }

  @Test
  void tellsItsOutcomeToEveryThreadAlsoOnceRetired() throws Exception {
    UserRequest gate = gate();
    Request request = queue.after(gate).fill(zeros(1), 1);
    var waiters = List.of(parked(request::waitStatus), parked(request::waitStatus));
    gate.fail(new IOException("no input"));
    for (var waiter : waiters) {
      assertThat(waiter.join().error().orElseThrow()).hasRootCauseInstanceOf(IOException.class);
    }
    assertThat(request.isNull()).isTrue();
    assertThatThrownBy(request::waitFor).isInstanceOf(CupriteException.class);
    assertThatThrownBy(request::test).hasMessageContaining("no input");
    assertThat(request.testStatus().state()).isEqualTo(RequestState.FAILED);
  }

  @Test
  void aTimeoutLastsAtLeastItsTimeAndMayBeEndless() throws Exception {
    UserRequest gate = gate();
    long start = System.nanoTime();
    assertThat(gate.waitFor(Duration.ofMillis(30))).isFalse();
    assertThat(System.nanoTime() - start).isGreaterThanOrEqualTo(30_000_000);
    var endless = parked(() -> gate.waitFor(Duration.ofSeconds(Long.MAX_VALUE)));
    gate.complete();
    assertThat(endless.join()).isTrue();
  }

  @Test
  void anInterruptEndsAWaitAndChangesNothingElse() throws Exception {
    DeviceBuffer<int[]> x = zeros(1);
    UserRequest gate = gate();
    Request request = queue.after(gate).fill(x, 1);
    var waiting = parked(request::waitStatus);
    waiting.thread().interrupt();
    assertThatThrownBy(waiting::join).isInstanceOf(InterruptedException.class);
    for (ThrowingCallable call :
        List.<ThrowingCallable>of(x::toArray, () -> x.copyFrom(new int[] {9}), queue::finish)) {
      var blocked =
          parked(() -> catchThrowable(call) instanceof CupriteException && Thread.interrupted());
      blocked.thread().interrupt();
      assertThat(blocked.join()).as("threw unchecked and kept the flag").isTrue();
    }
    gate.complete();
    assertThat(x.toArray()).containsExactly(1);
  }

  @Test
  void aFreedRequestStillRunsAndCallsItsListeners() throws InterruptedException {
    DeviceBuffer<int[]> x = zeros(1);
    UserRequest gate = gate();
    Request request = queue.after(gate).fill(x, 1);
    CountDownLatch heard = new CountDownLatch(1);
    request.onComplete((finished, status) -> heard.countDown());
    request.free();
    assertThat(request.isNull()).isTrue();
    gate.complete();
    heard.await();
    assertThat(x.toArray()).containsExactly(1);
  }

  @Test
  void aUserRequestFinishesOnceWithItsCause() throws InterruptedException {
    UserRequest completed = gate();
    completed.complete();
    completed.fail(new IOException("too late"));
    assertThat(completed.cancel()).isFalse();
    assertThat(completed.test()).isTrue();

    UserRequest failed = gate();
    RuntimeException cause = new ArithmeticException("mine");
    failed.fail(cause);
    failed.complete();
    assertThat(failed.waitStatus().error()).containsSame(cause);
    assertThatThrownBy(failed::waitFor).isSameAs(cause);
    assertThatNullPointerException().isThrownBy(() -> gate().fail(null));
  }

  @Test
  void cancellingLeavesBuffersAndArraysUntouched() throws InterruptedException {
    DeviceBuffer<int[]> x = ints(1);
    int[] array = {2};
    CommandQueue held = queue.after(gate());
    List<Request> requests =
        List.of(held.read(x, array), step(held, x, 1), held.write(new int[] {3}, x));
    for (Request request : requests) {
      assertThat(request.cancel()).isTrue();
      assertThat(request.cancel()).isFalse();
      assertThat(request.waitStatus().isCancelled()).isTrue();
      assertThat(request.waitStatus().count()).isZero();
      assertThatThrownBy(request::waitFor).isInstanceOf(CancellationException.class);
    }
    x.clearFailure();
    assertThat(x.toArray()).containsExactly(1);
    assertThat(array).containsExactly(2);
  }

  @Test
  void cancelSaysTrulyWhetherTheWorkRan() throws InterruptedException {
    CommandQueue narrow = device.newQueue(QueueOptions.defaults().maxInFlight(2));
    DeviceBuffer<int[]> cells = zeros(1000);
    Request[] requests = new Request[1000];
    Arrays.setAll(requests, i -> step(narrow, cells.slice(i, 1), 1));
    int[] ran = new int[1000];
    for (int i = 999; i >= 0; i--) {
      ran[i] = i % 3 == 0 && requests[i].cancel() ? 0 : 1;
    }
    Status[] statuses = Request.waitAllStatus(requests);
    cells.clearFailure();
    assertThat(cells.toArray()).isEqualTo(ran);
    assertThat(Arrays.stream(statuses).mapToInt(s -> s.isSuccess() ? 1 : 0).toArray())
        .isEqualTo(ran);
  }

  @Test
  void aBoundOnWorkInFlightLetsDeadlinesShedTheRest() throws InterruptedException {
    CommandQueue narrow = device.newQueue(QueueOptions.defaults().maxInFlight(1));
    Hold hold = hold(narrow);
    Request late = narrow.fill(zeros(1), 1);
    Request patient = narrow.fill(zeros(1), 1);
    hold.request().cancelAfter(Duration.ZERO);
    late.cancelAfter(Duration.ofMillis(5));
    patient.cancelAfter(Duration.ofDays(1));
    assertThat(late.waitStatus().isCancelled()).isTrue();
    hold.release();
    Request.waitAll(hold.request(), patient);
    assertThatIllegalArgumentException().isThrownBy(() -> QueueOptions.defaults().maxInFlight(0));
  }

  @Test
  void aProducerThatOutrunsTheDeviceParks() throws Exception {
    Hold hold = hold(queue);
    Kernel nothing = kernel("nothing");
    AtomicInteger submitted = new AtomicInteger();
    AtomicReference<Request> last = new AtomicReference<>();
    Callable<Object> produce =
        Executors.callable(
            () -> {
              while (submitted.get() < MOST_HELD + 1000) {
                last.set(queue.launch(nothing, Grid.of(1, 1)));
                submitted.incrementAndGet();
              }
            });
    var interrupted = parked(produce);
    eventually("the queue is full", () -> submitted.get() >= MOST_HELD + 63);
    interrupted.thread().interrupt();
    assertThatThrownBy(interrupted::join).hasMessageContaining("interrupted");
    var producer = parked(produce);
    assertThat(submitted.get()).isEqualTo(MOST_HELD + 63);
    assertThat(last.get().cancel()).isTrue();
    hold.release();
    producer.join();
    last.get().waitFor();
  }

  @Test
  void aQueueThatIsFullBehindAGateThrowsInsteadOfParking() throws InterruptedException {
    DeviceBuffer<int[]> x = zeros(1);
    UserRequest gate = gate();
    device.newQueue().after(gate).fill(x, 1);
    queue.fill(x, 2);
    DeviceBuffer<int[]> none = x.slice(0, 0);
    for (int i = 1; i < MOST_HELD; i++) {
      queue.fill(none, 0);
    }
    assertThatIllegalStateException()
        .isThrownBy(() -> queue.fill(x, 3))
        .withMessageContainingAll("full", "UserRequest");
    assertThatIllegalStateException().isThrownBy(() -> queue.write(new int[] {3}, x));
    gate.complete();
    step(queue, x, 1).waitFor();
    assertThat(x.toArray()).containsExactly(7);
  }

  @Test
  void aProfilingQueueTimesEachStage() throws InterruptedException {
    CommandQueue profiled = device.newQueue(QueueOptions.defaults().profiling(true));
    DeviceBuffer<int[]> x = zeros(1 << 20);
    long before = System.nanoTime();
    Hold hold = hold(profiled);
    UserRequest gate = gate();
    List<Request> requests =
        List.of(
            hold.request(),
            step(profiled.after(gate), x, 1),
            profiled.read(x.slice(0, 1), new int[1]),
            profiled.read(x, new int[1 << 20]),
            profiled.batch(commands -> {}));
    Thread.sleep(30);
    long opened = System.nanoTime();
    gate.complete();
    hold.release();
    List<RequestTimes> times =
        Arrays.stream(Request.waitAllStatus(requests)).map(s -> s.times().orElseThrow()).toList();
    // The device's clock is not the host's.
    long after = System.nanoTime() + 5_000_000;
    for (RequestTimes t : times) {
      assertThat(
              List.of(
                  before, t.queuedNanos(), t.submittedNanos(), t.startNanos(), t.endNanos(), after))
          .isSorted();
    }
    assertThat(times.get(0).duration()).isGreaterThan(Duration.ofMillis(25));
    assertThat(opened).isBetween(times.get(1).queuedNanos(), times.get(1).submittedNanos());
  }
}
