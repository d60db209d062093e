package dev.cuprite.tests;

import static dev.cuprite.ElementType.BYTE;
import static dev.cuprite.ElementType.INT;
import static dev.cuprite.ElementType.LONG;
import static dev.cuprite.ElementType.SHORT;
import static dev.cuprite.tests.Waiting.eventually;
import static dev.cuprite.tests.Waiting.inThread;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cuprite.CommandQueue;
import dev.cuprite.Commands;
import dev.cuprite.CupriteException;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.Grid;
import dev.cuprite.PersistentRequest;
import dev.cuprite.Request;
import dev.cuprite.TypedBuffer;
import dev.cuprite.UserRequest;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Batches and persistent requests, repeated so that a GPU builds, patches and evicts graphs. */
class BatchTest extends DeviceCase {
  private void addStep(Commands commands, TypedBuffer<int[]> x, int salt) {
    commands.launch(kernel("step"), Grid.cover(x.length()), x.length(), x, salt);
  }

  @Test
  void batchesOfOneShapeFollowTheirChangingArgumentsGridsCopiesAndFills() {
    Random random = new Random(Samples.SEED);
    int length = 3000;
    List<TypedBuffer<int[]>> buffers =
        List.of(zeros(length), zeros(length), zeros(length), own(device.allocateHost(INT, length)));
    int[][] expected = new int[4][length];
    for (int round = 0; round < 300; round++) {
      // Sizes and kinds of memory change only in later rounds, since a driver may refuse to patch.
      int count = round < 100 ? 700 : 1 + random.nextInt(1500);
      int choices = round < 200 ? 3 : 4;
      int a = random.nextInt(choices);
      int b = (a + 1 + random.nextInt(choices - 1)) % choices;
      int at = random.nextInt(length - count);
      int filled = random.nextInt(length - count);
      int salt = random.nextInt();
      queue.batch(
          commands -> {
            addStep(commands, buffers.get(a).slice(at, count), salt);
            commands.fill(buffers.get(b).slice(filled, count), salt);
            commands.copy(buffers.get(a).slice(at, count), buffers.get(b).slice(0, count));
            addStep(commands, buffers.get(b), salt + 1);
          });
      for (int i = at; i < at + count; i++) {
        expected[a][i] = Kernels.stepped(expected[a][i], salt);
      }
      Arrays.fill(expected[b], filled, filled + count, salt);
      System.arraycopy(expected[a], at, expected[b], 0, count);
      Arrays.setAll(expected[b], i -> Kernels.stepped(expected[b][i], salt + 1));
      for (int i = 0; i < 4 && round % 20 == 19; i++) {
        Samples.assertSame(
            buffers.get(i).toArray(), expected[i], "buffer " + i + ", round " + round);
      }
    }
  }

  @Test
  void patchingAGraphLeavesItsEarlierLaunchesAlone() throws InterruptedException {
    DeviceBuffer<int[]> x = zeros(1);
    Hold hold = hold(queue);
    int[] salts = IntStream.range(0, 8 * 20).toArray();
    for (int from = 0; from < salts.length; from += 8) {
      int first = from;
      queue.batch(
          commands -> IntStream.range(first, first + 8).forEach(i -> addStep(commands, x, i)));
    }
    hold.release();
    assertThat(x.toArray()).containsExactly(Kernels.stepped(0, salts));
  }

  @Test
  void moreShapesThanTheCacheHoldsStayRight() {
    DeviceBuffer<int[]> x = zeros(1);
    int expected = 0;
    for (int round = 0; round < 150; round++) {
      int[] salts = IntStream.range(round, round + 3 + round / 3 % 25).toArray();
      queue.batch(commands -> Arrays.stream(salts).forEach(salt -> addStep(commands, x, salt)));
      expected = Kernels.stepped(expected, salts);
    }
    assertThat(x.toArray()).containsExactly(expected);
  }

  @Test
  void fillsOfEveryWidthArePatched() {
    DeviceBuffer<long[]> x = own(device.allocate(LONG, 5));
    for (long round = 1; round < 8; round++) {
      long value = round;
      long wide = round % 3 == 0 ? -1 : round << 32 | 9;
      queue.batch(
          commands -> {
            commands.fill(x.slice(0, 1).as(BYTE), value);
            commands.fill(x.slice(1, 1).as(SHORT), value);
            commands.fill(x.slice(2, 1).as(INT), value);
            commands.fill(x.slice(3, 2), wide);
          });
      assertThat(x.toArray())
          .containsExactly(
              value * 0x0101010101010101L,
              value * 0x0001000100010001L,
              value * 0x100000001L,
              wide,
              wide);
    }
  }

  @Test
  void aBatchIsOneRequest() throws InterruptedException {
    DeviceBuffer<int[]> x = ints(1, 2);
    DeviceBuffer<int[]> y = ints(3, 4);
    Consumer<Commands> work =
        commands -> {
          commands.fill(x, 5);
          commands.copy(x, y);
        };
    assertThat(queue.after(gate()).batch(work).cancel()).isTrue();
    assertThatThrownBy(y::toArray).isInstanceOf(CupriteException.class);
    x.clearFailure();
    assertThat(x.toArray()).containsExactly(1, 2);
    assertThat(queue.batch(work).waitStatus().count()).isEqualTo(16);
    assertThat(y.toArray()).containsExactly(5, 5);
  }

  @Test
  void aBatchWithAMistakeSubmitsNothing() {
    DeviceBuffer<int[]> x = ints(1);
    List<Consumer<Commands>> mistakes =
        List.of(
            commands -> commands.launch(kernel("step"), Grid.cover(1), "one"),
            commands -> commands.copy(x, zeros(2)),
            commands -> IntStream.range(0, 1 << 16).forEach(i -> commands.fill(x, i)),
            commands -> Integer.parseInt("the caller's own"));
    for (Consumer<Commands> mistake : mistakes) {
      Consumer<Commands> work = mistake.andThen(commands -> commands.fill(x, 2));
      assertThatIllegalArgumentException().isThrownBy(() -> queue.batch(work));
      assertThatIllegalArgumentException().isThrownBy(() -> queue.record(work));
    }
    AtomicReference<Commands> escaped = new AtomicReference<>();
    queue.batch(escaped::set);
    assertThatIllegalStateException().isThrownBy(() -> escaped.get().fill(x, 3));
    assertThat(x.toArray()).containsExactly(1);
  }

  @Test
  void aBatchMayBeLongerThanTheDriversQueue() {
    DeviceBuffer<int[]> x = zeros(1);
    int[] salts = IntStream.range(0, 3000).toArray();
    int expected = 0;
    for (int round = 0; round < 3; round++) {
      queue.batch(commands -> Arrays.stream(salts).forEach(salt -> addStep(commands, x, salt)));
      expected = Kernels.stepped(expected, salts);
    }
    assertThat(x.toArray()).containsExactly(expected);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 100})
  void aPersistentRequestRunsItsFrozenCommandsAtEachStart(int launches) throws Exception {
    DeviceBuffer<int[]> x = zeros(1);
    int[] salts = IntStream.range(0, launches).toArray();
    Object[] arguments = {1, x, 0};
    PersistentRequest request =
        queue.record(
            commands -> {
              for (int salt : salts) {
                arguments[2] = salt;
                commands.launch(kernel("step"), Grid.cover(1), arguments);
              }
            });
    arguments[2] = -1;
    AtomicInteger heard = new AtomicInteger();
    request.onComplete((finished, status) -> heard.incrementAndGet());
    assertThat(x.toArray()).containsExactly(0);
    CommandQueue other = device.newQueue();
    int expected = 0;
    for (int run = 0; run < 20; run++) {
      request.start();
      step(other, x, run);
      assertThat(request.isActive()).isTrue();
      assertThat(Request.waitAny(request)).isZero();
      assertThat(request.isActive() || request.isNull()).isFalse();
      expected = Kernels.stepped(Kernels.stepped(expected, salts), run);
    }
    assertThat(x.toArray()).containsExactly(expected);
    eventually("each run is heard", () -> heard.get() == 20);
  }

  @Test
  void aPersistentRequestRestartsOnlyOnceItsRunHasFinished() throws InterruptedException {
    DeviceBuffer<int[]> x = zeros(1);
    UserRequest gate = gate();
    PersistentRequest held = queue.after(gate).record(commands -> addStep(commands, x, 1));
    PersistentRequest idle = queue.record(commands -> addStep(commands, x, 2));
    held.start();
    assertThatIllegalStateException().isThrownBy(held::start);
    assertThatIllegalStateException().isThrownBy(() -> PersistentRequest.startAll(idle, held));
    assertThatIllegalArgumentException().isThrownBy(() -> PersistentRequest.startAll(idle, idle));
    assertThat(idle.isActive()).isFalse();
    assertThat(held.cancel()).isTrue();
    x.clearFailure();
    gate.complete();
    PersistentRequest.startAll(held, idle);
    Request.waitAll(held, idle);
    assertThat(x.toArray()).containsExactly(Kernels.stepped(0, 1, 2));
  }

  @Test
  void aPersistentRequestKeepsItsBuffersUntilItIsFreed() throws InterruptedException {
    DeviceBuffer<int[]> source = ints(7);
    DeviceBuffer<int[]> target = zeros(1);
    PersistentRequest request = queue.record(commands -> commands.copy(source, target));
    source.close();
    assertThat(device.memory().usedBytes()).isEqualTo(8);
    request.start();
    request.free();
    assertThat(request.isNull()).isTrue();
    assertThatIllegalStateException().isThrownBy(request::start);
    assertThat(target.toArray()).containsExactly(7);
    assertThat(device.memory().usedBytes()).isEqualTo(4);
  }

  @Test
  void longBatchesOverNeighbouringSlicesOverlap() throws InterruptedException {
    int half = 30_000;
    DeviceBuffer<int[]> x = zeros(2L * half);
    Request held = device.newQueue().after(gate()).batch(fillEach(x.slice(0, half)));
    queue.batch(fillEach(x.slice(half, half))).waitFor();
    assertThat(held.cancel()).isTrue();
    assertThat(x.slice(half, half).toArray()).containsOnly(1);
    assertThatThrownBy(x.slice(half - 1, 1)::toArray).hasMessageContaining("cancelled");
  }

  private static Consumer<Commands> fillEach(DeviceBuffer<int[]> x) {
    return commands ->
        IntStream.range(0, (int) x.length()).forEach(i -> commands.fill(x.slice(i, 1), 1));
  }

  @Test
  void aLaterFillDoesNotExcuseAnEarlierReadOfSpoiledBytes() throws InterruptedException {
    DeviceBuffer<int[]> x = zeros(2);
    queue.after(failedGate("no data")).fill(x, 1);
    Request batch =
        queue.batch(
            commands -> {
              commands.fill(x.slice(0, 1), 2);
              commands.copy(x.slice(1, 1), zeros(1));
              commands.fill(x.slice(1, 1), 2);
            });
    assertFails(batch, "no data");
  }

  @Test
  void commandsRefuseAnotherThread() throws InterruptedException {
    DeviceBuffer<int[]> x = zeros(1);
    queue
        .batch(
            commands ->
                assertThatIllegalStateException()
                    .isThrownBy(inThread(Executors.callable(() -> commands.fill(x, 1)))::join)
                    .withMessageContaining("thread"))
        .waitFor();
    assertThat(x.toArray()).containsExactly(0);
  }
}
