package dev.cuprite.tests;

import static dev.cuprite.tests.Waiting.eventually;
import static dev.cuprite.tests.Waiting.parked;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cuprite.DeviceBuffer;
import dev.cuprite.Request;
import dev.cuprite.RequestState;
import dev.cuprite.Status;
import dev.cuprite.UserRequest;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Listeners and futures. */
class ListenerTest extends DeviceCase {
  private Request behind(UserRequest gate) {
    return queue.after(gate).fill(zeros(1), 1);
  }

  @ParameterizedTest
  @EnumSource(names = {"COMPLETE", "FAILED", "CANCELLED"})
  void runsOnceWhateverTheOutcomeAlsoWhenAddedLate(RequestState outcome) throws Exception {
    UserRequest gate = gate();
    Request request = behind(gate);
    Queue<Object> heard = new ConcurrentLinkedQueue<>();
    request.onComplete((finished, status) -> heard.add(List.of(finished, status.state())));
    switch (outcome) {
      case COMPLETE -> gate.complete();
      case FAILED -> gate.fail(new IOException("no input"));
      default -> request.cancel();
    }
    eventually("the listener runs", () -> heard.size() == 1);
    request.onComplete((finished, status) -> heard.add(List.of(finished, status.state())));
    eventually("the late listener runs", () -> heard.size() == 2);
    device.close();
    assertThat(heard).hasSize(2).containsOnly(List.of(request, outcome));
    assertThat(request.isNull()).isFalse();
  }

  @Test
  void listenersThatRaceWithCompletionEachRunOnce() throws InterruptedException {
    DeviceBuffer<int[]> x = zeros(1);
    AtomicIntegerArray calls = new AtomicIntegerArray(5000);
    CountDownLatch heard = new CountDownLatch(calls.length());
    for (int i = 0; i < calls.length(); i++) {
      int index = i;
      step(queue, x, i)
          .onComplete(
              (request, status) -> {
                calls.incrementAndGet(index);
                heard.countDown();
              });
    }
    heard.await();
    device.close();
    assertThat(IntStream.range(0, calls.length()).map(calls::get).distinct()).containsExactly(1);
  }

  @Test
  void runsThroughItsExecutorOrWithoutOneThatRefuses() throws Exception {
    CapturedLog log = own(new CapturedLog());
    ExecutorService executor = Executors.newSingleThreadExecutor(task -> new Thread(task, "mine"));
    CompletableFuture<String> thread = new CompletableFuture<>();
    Request request = queue.fill(zeros(1), 1);
    request.onComplete((r, status) -> thread.complete(Thread.currentThread().getName()), executor);
    assertThat(thread.get()).isEqualTo("mine");
    executor.shutdown();
    CountDownLatch heard = new CountDownLatch(1);
    request.onComplete((r, status) -> heard.countDown(), executor);
    heard.await();
    log.await("refused");
  }

  @Test
  void whatAListenerThrowsIsLoggedAndHarmsNothing() throws Exception {
    CapturedLog log = own(new CapturedLog());
    Request request = queue.fill(zeros(1), 1);
    Error thrown = new StackOverflowError("from a listener");
    request.onComplete(
        (r, status) -> {
          Thread.currentThread().interrupt();
          throw thrown;
        });
    CompletableFuture<Boolean> next = new CompletableFuture<>();
    request.onComplete((r, status) -> next.complete(Thread.interrupted()));
    assertThat(next.get()).isFalse();
    assertThat(log.await("listener threw").getThrown()).isSameAs(thrown);
    request.waitFor();
  }

  @Test
  void aListenerMaySubmitWaitAndCloseTheDevice() throws Exception {
    DeviceBuffer<int[]> x = zeros(1);
    CompletableFuture<int[]> result = new CompletableFuture<>();
    step(queue, x, 1)
        .onComplete(
            (request, status) -> {
              step(queue, x, 2).toFuture().join();
              int[] values = x.toArray();
              device.close();
              result.complete(values);
            });
    assertThat(result.get()).containsExactly(Kernels.stepped(0, 1, 2));
  }

  @Test
  void blockedListenersDelayNoWaitAndNoOtherListener() throws Exception {
    CompletableFuture<Void> release = new CompletableFuture<>();
    own(() -> release.complete(null));
    CountDownLatch blocked = new CountDownLatch(20);
    for (int i = 0; i < 20; i++) {
      queue
          .fill(zeros(1), 1)
          .onComplete(
              (request, status) -> {
                blocked.countDown();
                release.join();
              });
    }
    blocked.await();
    UserRequest gate = gate();
    Request request = behind(gate);
    var waiting = parked(request::waitStatus);
    CompletableFuture<Status> future = request.toFuture();
    gate.complete();
    assertThat(waiting.join().isSuccess() && future.get().isSuccess()).isTrue();
  }

  @Test
  void aFutureCompletesAsItsRequestDoesAndRetiresNothing() throws Exception {
    int[] array = new int[1];
    Request read = queue.read(ints(7), array);
    assertThat(read.toFuture().thenApply(status -> array[0] + status.count()).get()).isEqualTo(11);
    assertThat(read.isNull()).isFalse();

    UserRequest gate = gate();
    Request cancelled = behind(gate);
    CompletableFuture<Status> ofCancelled = cancelled.toFuture();
    CompletableFuture<Status> ofFailed = behind(gate).toFuture();
    cancelled.cancel();
    gate.fail(new IOException("no input"));
    assertThatThrownBy(ofCancelled::get).isInstanceOf(CancellationException.class);
    assertThatThrownBy(ofFailed::get)
        .isInstanceOf(ExecutionException.class)
        .hasRootCauseMessage("no input");
  }

  @Test
  void cancellingAFutureCancelsOnlyWorkThatHasNotStarted() throws Exception {
    Hold hold = hold(queue);
    Request held = behind(gate());
    assertThat(held.toFuture().cancel(true)).isTrue();
    assertThat(held.state()).isEqualTo(RequestState.CANCELLED);
    CompletableFuture<Status> running = hold.request().toFuture();
    assertThat(running.cancel(true)).isFalse();
    hold.release();
    assertThat(running.get().isSuccess()).isTrue();
  }

  @Test
  void thousandsOfPendingFuturesTakeNoThreads() throws Exception {
    DeviceBuffer<int[]> x = zeros(1);
    UserRequest gate = gate();
    int before = ManagementFactory.getThreadMXBean().getThreadCount();
    CompletableFuture<?>[] futures = new CompletableFuture<?>[5000];
    Arrays.setAll(futures, i -> queue.after(gate).fill(x, i).toFuture());
    assertThat(ManagementFactory.getThreadMXBean().getThreadCount()).isLessThan(before + 8);
    device.newQueue().fill(zeros(1), 1).toFuture().get();
    gate.complete();
    CompletableFuture.allOf(futures).get();
  }

  @Test
  void waitingVirtualThreadsFreeTheirCarriers() throws Exception {
    Waiting.assumeVirtualThreads();
    ExecutorService virtual = Waiting.virtualThreads();
    DeviceBuffer<int[]> x = zeros(1);
    UserRequest gate = gate();
    Request request = queue.after(gate).fill(x, 1);
    CountDownLatch started = new CountDownLatch(3000);
    List<Future<Boolean>> waiters = new ArrayList<>();
    for (int i = 0; i < 3000; i++) {
      boolean reads = i % 10 == 0;
      waiters.add(
          virtual.submit(
              () -> {
                started.countDown();
                return reads ? x.toArray()[0] == 1 : request.waitStatus().isSuccess();
              }));
    }
    started.await();
    virtual.submit(gate::complete).get();
    for (Future<Boolean> waiter : waiters) {
      assertThat(waiter.get()).isTrue();
    }
  }

  @Test
  void blockedListenersTakeAtMostTheStatedThreads() throws InterruptedException {
    CompletableFuture<Void> release = new CompletableFuture<>();
    own(() -> release.complete(null));
    AtomicInteger entered = new AtomicInteger();
    Request request = queue.fill(zeros(1), 1);
    for (int i = 0; i < 300; i++) {
      request.onComplete(
          (finished, status) -> {
            entered.incrementAndGet();
            release.join();
          });
    }
    eventually("the threads are all taken", () -> entered.get() >= 256);
    UserRequest gate = gate();
    var waiting = parked(behind(gate)::waitStatus);
    gate.complete();
    eventually("a wait still ends", waiting.result()::isDone);
    assertThat(entered.get()).isEqualTo(256);
    release.complete(null);
    eventually("the rest have run", () -> entered.get() == 300);
  }
}
