package dev.cuprite.tests;

import static dev.cuprite.ElementType.FLOAT;
import static dev.cuprite.ElementType.INT;
import static dev.cuprite.tests.Waiting.collectUntil;
import static dev.cuprite.tests.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.cuprite.CommandQueue;
import dev.cuprite.Commands;
import dev.cuprite.CupriteException;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.Grid;
import dev.cuprite.Kernel;
import dev.cuprite.PersistentRequest;
import dev.cuprite.Request;
import dev.cuprite.TypedBuffer;
import dev.cuprite.UserRequest;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Consumer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/**
 * Random calls, right and wrong, on objects that every thread shares and any may close. Each
 * command treats all of a shared buffer's elements alike, so they differ only if ordering fails.
 */
final class Storm {
  private static final int SLOTS = 16;

  private final Device device;
  private final Kernel step;
  private final AtomicReferenceArray<TypedBuffer<int[]>> buffers =
      new AtomicReferenceArray<>(SLOTS);
  private final AtomicReferenceArray<CommandQueue> queues = new AtomicReferenceArray<>(SLOTS / 2);
  private final AtomicReferenceArray<Request> requests = new AtomicReferenceArray<>(SLOTS);
  private final AtomicLong listenersDue = new AtomicLong();
  private final AtomicLong resultsChecked = new AtomicLong();

  Storm(Device device) {
    this.device = device;
    step = device.compile(Kernels.SOURCE).kernel("step");
    for (int slot = 0; slot < SLOTS; slot++) {
      buffers.set(slot, device.allocate(INT, lengthAt(slot)));
      queues.set(slot / 2, device.newQueue());
      requests.set(slot, device.queue().batch(commands -> {}));
    }
  }

  /** Neighbouring slots have the same length, for copies. */
  private static int lengthAt(int slot) {
    return slot < SLOTS - 2 ? 1 << (slot / 2) : 40_000;
  }

  void makeCalls(long seed, int calls) throws InterruptedException {
    Random random = new Random(seed);
    for (int call = 0; call < calls; call++) {
      try {
        makeCall(random);
      } catch (CupriteException | CancellationException e) {
        assertThat(e).hasMessageFindingMatch("cancelled|by chance|its queue was closed");
      } catch (IllegalStateException e) {
        assertThat(e).hasMessageContaining("closed");
      }
    }
  }

  /** Once no thread is calling: everything has settled, and nothing is left. */
  void end(int calls) throws InterruptedException {
    for (int slot = 0; slot < SLOTS; slot++) {
      queues.get(slot / 2).close();
      buffers.get(slot).close();
    }
    eventually("each listener has run once", () -> listenersDue.get() == 0);
    collectUntil(
        "all memory is freed",
        () -> device.memory().usedBytes() + device.memory().pinnedBytes() == 0);
    assertThat(resultsChecked.get()).as("results that were checked").isGreaterThan(calls / 50);
    assertThat(device.isLost()).isFalse();
  }

  private void makeCall(Random random) throws InterruptedException {
    int slot = random.nextInt(SLOTS);
    int salt = random.nextInt();
    TypedBuffer<int[]> buffer = buffers.get(slot);
    CommandQueue queue = queues.get(random.nextInt(queues.length()));
    Request request = requests.get(random.nextInt(SLOTS));
    Request other = requests.get(random.nextInt(SLOTS));
    int length = lengthAt(slot);
    switch (random.nextInt(20)) {
      case 0, 1 -> requests.set(slot, queue.launch(step, Grid.cover(length), length, buffer, salt));
      case 2, 3 -> requests.set(slot, queue.fill(buffer, salt));
      case 4 -> requests.set(slot, queue.after(request).copy(buffers.get(slot ^ 1), buffer));
      case 5 -> requests.set(slot, queue.write(filled(length, salt), buffer));
      case 6 -> buffer.copyFrom(filled(length, salt));
      case 7 -> assertUniform(buffer.toArray());
      case 8 -> {
        int[] array = new int[length];
        queue.read(buffer, array).waitFor();
        assertUniform(array);
      }
      case 9 -> computeAlone(queue, length, salt);
      case 10 -> submitBehindAGate(queue, buffer, slot, random);
      case 11 -> {
        request.cancel();
        other.cancelAfter(Duration.ofNanos(salt & 0xfffff));
      }
      case 12 -> {
        listenersDue.addAndGet(2);
        request.onComplete((finished, status) -> listenersDue.decrementAndGet());
        var unused = other.toFuture().handle((status, failure) -> listenersDue.decrementAndGet());
      }
      case 13 -> Request.waitSomeStatus(Duration.ofNanos(salt & 0xfffff), request, null, other);
      case 14 -> Request.waitAll(request, other);
      case 15 -> {
        Request.testAnyStatus(request, other);
        other.free();
      }
      case 16 -> replace(slot, random);
      case 17 -> replay(queue, buffer, salt);
      case 18 -> makeMistake(queue, buffer, random);
      default -> disturb(queue, buffer, random);
    }
  }

  private static int[] filled(int length, int value) {
    int[] array = new int[length];
    Arrays.fill(array, value);
    return array;
  }

  private void assertUniform(int[] array) {
    Samples.assertSame(array, filled(array.length, array[0]), "a shared buffer");
    resultsChecked.incrementAndGet();
  }

  private void computeAlone(CommandQueue queue, int length, int salt) {
    try (DeviceBuffer<int[]> own = device.upload(filled(length, salt))) {
      queue.launch(step, Grid.cover(length), length, own, 1);
      Samples.assertSame(own.toArray(), filled(length, Kernels.stepped(salt, 1)), "an own buffer");
      resultsChecked.incrementAndGet();
    }
  }

  private void submitBehindAGate(
      CommandQueue queue, TypedBuffer<int[]> buffer, int slot, Random random) {
    UserRequest gate = device.newUserRequest();
    try {
      requests.set(slot, queue.after(gate).fill(buffer, slot));
      assertThat(gate.test()).isFalse();
    } finally {
      if (random.nextInt(8) == 0) {
        gate.fail(new IOException("by chance"));
      }
      gate.complete();
    }
  }

  /** Closes what others are using, or leaves it to the collector. */
  private void replace(int slot, Random random) {
    boolean closes = random.nextInt(8) > 0;
    if (random.nextInt(4) == 0) {
      CommandQueue old = queues.getAndSet(slot / 2, device.newQueue());
      if (closes) {
        old.close();
      }
      return;
    }
    int length = lengthAt(slot);
    TypedBuffer<int[]> old =
        buffers.getAndSet(
            slot,
            random.nextInt(16) == 0
                ? device.allocateHost(INT, length)
                : device.allocate(INT, length));
    if (closes) {
      old.close();
    }
  }

  private void replay(CommandQueue queue, TypedBuffer<int[]> buffer, int salt)
      throws InterruptedException {
    Consumer<Commands> work =
        commands -> {
          commands.fill(buffer, salt);
          for (int i = 0; i < 2; i++) {
            commands.launch(step, Grid.cover(buffer.length()), buffer.length(), buffer, i);
          }
        };
    queue.batch(work);
    if (salt % 4 == 0) {
      PersistentRequest recorded = queue.record(work);
      recorded.start();
      recorded.waitStatus();
      recorded.start();
      recorded.free();
    }
  }

  private void makeMistake(CommandQueue queue, TypedBuffer<int[]> buffer, Random random) {
    List<ThrowingCallable> mistakes =
        List.of(
            () -> queue.launch(step, Grid.cover(1), buffer),
            () -> queue.launch(step, Grid.cover(1), 1, null, 1),
            () -> queue.launch(step, Grid.cover(1), 1, buffer.as(FLOAT), 1),
            () -> queue.launch(step, Grid.of(1, 4096), 1, buffer, 1),
            () -> queue.read(buffer, new int[0]),
            () -> queue.fill(buffer, 0.5),
            () -> buffer.slice(1, buffer.length()),
            () -> device.allocate(INT, -1));
    assertThatThrownBy(mistakes.get(random.nextInt(mistakes.size())))
        .isInstanceOfAny(
            IllegalArgumentException.class,
            IllegalStateException.class,
            IndexOutOfBoundsException.class,
            NullPointerException.class);
  }

  private void disturb(CommandQueue queue, TypedBuffer<int[]> buffer, Random random) {
    int choice = random.nextInt(200);
    if (choice == 0) {
      System.gc();
    } else if (choice < 5) {
      device.trim();
    } else if (choice < 50) {
      queue.finish();
    } else if (choice < 70) {
      // The call gives up or goes through, and either way must leave nothing held.
      Thread.currentThread().interrupt();
      var unused = catchThrowable(buffer::toArray);
      assertThat(Thread.interrupted()).isTrue();
    } else {
      buffer.clearFailure();
    }
  }
}
