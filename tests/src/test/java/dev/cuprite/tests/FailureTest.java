package dev.cuprite.tests;

import static dev.cuprite.ElementType.INT;
import static dev.cuprite.tests.Waiting.collectUntil;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cuprite.CommandQueue;
import dev.cuprite.CupriteException;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.Request;
import dev.cuprite.Status;
import dev.cuprite.TypedBuffer;
import dev.cuprite.UserRequest;
import java.io.IOException;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** How failure and cancellation spread, and that none is lost. */
class FailureTest extends DeviceCase {
  private void spoil(TypedBuffer<int[]> bytes) throws InterruptedException {
    assertFails(queue.after(failedGate("no input")).fill(bytes, 0), "no input");
  }

  private static void assertSpoiled(TypedBuffer<int[]> bytes) {
    assertThatThrownBy(bytes::toArray)
        .isInstanceOf(CupriteException.class)
        .hasMessageContaining("clearFailure()");
  }

  @Test
  void spreadsThroughAfterAndBytesButNotThroughQueueOrder() throws InterruptedException {
    DeviceBuffer<int[]> input = ints(5);
    DeviceBuffer<int[]> first = zeros(1);
    DeviceBuffer<int[]> second = zeros(1);
    DeviceBuffer<int[]> unrelated = zeros(1);
    UserRequest gate = gate();
    Request root = mix(queue.after(gate), input, first);
    Request reader = mix(device.newQueue(), first, second);
    Request named = device.newQueue().after(reader).fill(zeros(1), 1);
    Request bystander = mix(queue, input, unrelated);
    gate.fail(new IOException("no input"));
    for (Request request : List.of(root, reader, named)) {
      assertFails(request, "no input");
    }
    bystander.waitFor();
    assertSpoiled(second);
    assertThat(unrelated.toArray()).containsExactly(5);
  }

  @Test
  void cancellationSpreadsAsCancellation() throws InterruptedException {
    DeviceBuffer<int[]> x = zeros(1);
    UserRequest gate = gate();
    Request root = queue.after(gate).fill(x, 1);
    Request reader = queue.read(x, new int[1]);
    Request named = device.newQueue().after(root).fill(zeros(1), 1);
    assertThat(gate.cancel()).isTrue();
    assertThat(Request.waitAllStatus(root, reader, named)).allMatch(Status::isCancelled);
    assertSpoiled(x);
  }

  @Test
  void reachesWorkThatComesAfterItsRequestIsRetiredOrCollected() throws InterruptedException {
    DeviceBuffer<int[]> x = zeros(100_000);
    Request failed = queue.after(failedGate("no input")).fill(x, 1);
    assertFails(failed, "no input");
    CommandQueue view = queue.after(failed);
    WeakReference<Request> weak = new WeakReference<>(failed);
    failed = null;
    collectUntil("the request is collected", () -> weak.refersTo(null));
    assertFails(view.fill(zeros(1), 1), "no input");
    assertFails(view.write(new int[1 << 19], zeros(1 << 19)), "no input");
    assertFails(queue.read(x, new int[100_000]), "no input");
    assertFails(queue.copy(x, zeros(100_000)), "no input");
    assertFails(step(queue, x, 1), "no input");
  }

  @Test
  void spoilsOnlyTheBytesThatWereToBeWritten() throws InterruptedException {
    DeviceBuffer<int[]> x = ints(0, 1, 2, 3, 4, 5, 6, 7, 8);
    spoil(x.slice(1, 7));
    assertThat(x.slice(8, 1).toArray()).containsExactly(8);
    List<Consumer<DeviceBuffer<int[]>>> remedies =
        List.of(
            cell -> cell.copyFrom(new int[] {10}),
            cell -> queue.write(new int[] {20}, cell),
            cell -> queue.fill(cell, 30),
            cell -> queue.copy(ints(40), cell),
            DeviceBuffer::clearFailure,
            cell -> queue.batch(commands -> commands.fill(cell, 60)),
            cell -> cell.copyFrom(IntBuffer.wrap(new int[] {70})));
    for (int i = 1; i <= remedies.size(); i++) {
      assertSpoiled(x);
      remedies.get(i - 1).accept(x.slice(i, 1));
      assertThat(x.slice(0, i + 1).toArray()).hasSize(i + 1);
    }
    assertThat(x.toArray()).containsExactly(0, 10, 20, 30, 40, 5, 60, 70, 8);
  }

  @Test
  void aLargeWriteReplacesSpoiledBytes() throws InterruptedException {
    DeviceBuffer<int[]> x = zeros(1 << 19);
    int[] values = Samples.noise(INT, 1 << 19, 0);
    spoil(x);
    queue.write(values, x);
    Samples.assertSame(x.toArray(), values, "after write");
    spoil(x);
    x.copyFrom(values);
    Samples.assertSame(x.toArray(), values, "after copyFrom");
  }

  @Test
  void aLaterCancellationDoesNotReachEarlierWork() throws InterruptedException {
    DeviceBuffer<int[]> x = ints(7);
    int[] seen = new int[1];
    UserRequest gate = gate();
    Request earlier = queue.after(gate).read(x, seen);
    queue.fill(x, 8);
    queue.fill(x, 9).cancel();
    gate.complete();
    earlier.waitFor();
    assertThat(seen).containsExactly(7);
    assertSpoiled(x);
  }

  @Test
  void aNewBufferDoesNotInheritAFailure() throws InterruptedException {
    try (DeviceBuffer<int[]> x = device.allocate(INT, 4)) {
      spoil(x);
    }
    assertThat(zeros(4).toArray()).containsOnly(0);
  }

  @Test
  void aLongChainOfDependentsFailsWithoutRecursion() throws InterruptedException {
    UserRequest gate = gate();
    DeviceBuffer<int[]> x = zeros(1);
    Request last = gate;
    for (int i = 0; i < 20_000; i++) {
      last = queue.after(last).fill(x, i);
    }
    gate.fail(new IOException("no input"));
    assertFails(last, "no input");
    assertThat(last.waitStatus().error().orElseThrow().getMessage()).hasSizeLessThan(500);
  }

  @Test
  void aFailureThatNobodyLooksAtIsLoggedOnce() throws InterruptedException {
    CapturedLog log = own(new CapturedLog());
    Device careless = own(Device.open(deviceName()));
    Map<String, Request> kept = new HashMap<>();
    for (String why : List.of("was dropped", "was kept", "was seen")) {
      UserRequest gate = careless.newUserRequest();
      kept.put(why, careless.queue().after(gate).batch(commands -> {}));
      gate.fail(new IOException(why));
    }
    assertFails(kept.get("was seen"), "was seen");
    kept.remove("was dropped");
    collectUntil("the failure is logged", () -> !log.containing("was dropped").isEmpty());
    careless.close();
    assertThat(log.containing("was dropped")).hasSize(1);
    assertThat(log.containing("was kept")).hasSize(1);
    assertThat(log.containing("was seen")).isEmpty();
    Reference.reachabilityFence(kept);
  }

  @Test
  void aGateThatIsCollectedFailsTheWorkBehindIt() throws Exception {
    UserRequest gate = device.newUserRequest();
    CompletableFuture<Status> heard = new CompletableFuture<>();
    gate.onComplete((request, status) -> heard.complete(status));
    Request work = queue.after(gate).fill(zeros(1), 1);
    gate = null;
    collectUntil("the work fails", () -> work.getStatus() != null);
    assertFails(work, "garbage-collected");
    assertThat(heard.get().isSuccess()).isFalse();
  }

  @Test
  void eachOfManyCancelledSlicesIsSpoiledAlone() {
    int count = 20_000;
    DeviceBuffer<int[]> x = zeros(2L * count);
    CommandQueue gated = queue.after(gate());
    for (long i = 0; i < count; i++) {
      gated.fill(x.slice(2 * i, 1), 1).cancel();
    }
    assertThat(x.slice(count + 1, 1).toArray()).containsExactly(0);
    assertThatThrownBy(x.slice(count, 1)::toArray).hasMessageContaining("cancelled");
    x.slice(0, count + 1).clearFailure();
    assertThat(x.slice(0, count + 2).toArray()).containsOnly(0);
    assertThatThrownBy(x::toArray).hasMessageContaining("cancelled");
  }

  @Test
  void manyRequestsOnTheSameBytesAreCancelledInAnyOrder() {
    DeviceBuffer<int[]> x = zeros(1);
    DeviceBuffer<int[]> copies = zeros(5_000);
    UserRequest gate = gate();
    List<Request> fills = new ArrayList<>();
    for (int i = 0; i < copies.length(); i++) {
      fills.add(queue.after(gate).fill(x, i));
      queue.copy(x, copies.slice(i, 1));
    }
    List<Request> shuffled = new ArrayList<>(fills);
    Collections.shuffle(shuffled, new Random(Samples.SEED));
    shuffled.subList(0, fills.size() / 2).forEach(Request::cancel);
    gate.complete();
    queue.finish();
    copies.clearFailure();
    int[] expected = new int[fills.size()];
    Arrays.setAll(expected, i -> fills.get(i).getStatus().isCancelled() ? 0 : i);
    Samples.assertSame(copies.toArray(), expected, "the copies that ran");
  }
}
