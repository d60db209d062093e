package dev.cuprite.tests;

import static dev.cuprite.ElementType.INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.cuprite.CommandQueue;
import dev.cuprite.Commands;
import dev.cuprite.CupriteException;
import dev.cuprite.Device;
import dev.cuprite.Grid;
import dev.cuprite.HostBuffer;
import dev.cuprite.Kernel;
import dev.cuprite.PersistentRequest;
import dev.cuprite.Program;
import dev.cuprite.QueueOptions;
import dev.cuprite.Request;
import dev.cuprite.UserRequest;
import dev.cuprite.tests.SequentialModel.Command;
import dev.cuprite.tests.SequentialModel.Memory;
import dev.cuprite.tests.SequentialModel.Part;
import dev.cuprite.tests.SequentialModel.Step;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.Function;

/** Makes random calls on a device, and notes each for the {@link SequentialModel}. */
final class RandomProgram implements AutoCloseable {
  private final Device device;
  private final Kernel step;
  private final Kernel mix;
  private final Random random;
  private final int length;
  private final List<Part> buffers = new ArrayList<>();
  private final List<CommandQueue> queues = new ArrayList<>();
  private final List<Step> steps = new ArrayList<>();
  private final List<Step> openGates = new ArrayList<>();
  private final Map<Step, CommandQueue> queueOf = new HashMap<>();
  private int settled;

  /** {@code pinned} is lent, since pinning is slow. */
  RandomProgram(Program kernels, HostBuffer<int[]> pinned, long seed) {
    device = kernels.device();
    step = kernels.kernel("step");
    mix = kernels.kernel("mix");
    random = new Random(seed);
    length = (int) pinned.length();
    pinned.copyFrom(new int[length]);
    buffers.add(new Part(pinned.slice(0, length), new Memory(length), 0, length));
    for (int i = 0; i < 3; i++) {
      buffers.add(newBuffer());
      queues.add(newQueue());
    }
  }

  /** Makes one call, and returns some request for the caller to poll outside the program. */
  synchronized Optional<Request> advance() throws InterruptedException {
    int choice = random.nextInt(100);
    if (choice < 42) {
      submitCommands(choice < 30 ? 1 : 3 + random.nextInt(2));
    } else if (choice < 56) {
      submitTransfer();
    } else if (choice < 64) {
      openGates.add(add(new Step(List.of(), List.of(), device.newUserRequest())));
    } else if (choice < 72) {
      resolveAGate();
    } else if (choice < 82) {
      recent().ifPresent(victim -> victim.stopped |= victim.request.cancel());
    } else if (choice < 85) {
      replaceAQueue();
    } else if (choice < 88) {
      buffers.set(1 + random.nextInt(3), newBuffer()).whole().close();
    } else if (choice < 97) {
      blockingCall();
    } else {
      settle();
      Part part = anyPart();
      part.slice().clearFailure();
      part.mark(part.memory().spoiled, false);
    }
    return recent().map(polled -> polled.request);
  }

  /** Opens the gates, and compares every outcome and every element with the model. */
  synchronized void finish() throws InterruptedException {
    settle();
    for (Part buffer : buffers) {
      assertReads(buffer);
      buffer.whole().clearFailure();
      Samples.assertSame(buffer.whole().toArray(), buffer.values(), "accepted " + buffer);
    }
  }

  @Override
  public void close() {
    queues.forEach(CommandQueue::close);
    buffers.forEach(buffer -> buffer.whole().close());
  }

  @Override
  public synchronized String toString() {
    return String.join("\n", steps.stream().map(Step::toString).toList());
  }

  private Part newBuffer() {
    return new Part(device.allocate(INT, length), new Memory(length), 0, length);
  }

  private CommandQueue newQueue() {
    int inFlight = new int[] {1, 2, 64}[random.nextInt(3)];
    return device.newQueue(
        QueueOptions.defaults().maxInFlight(inFlight).profiling(random.nextInt(4) == 0));
  }

  private Part part(int buffer, int count) {
    Part whole = buffers.get(buffer);
    // On a coarse grid, slices often coincide or abut, which is where mistakes are.
    int from = Math.min(length - count, length / 8 * random.nextInt(8) + random.nextInt(5) / 4);
    return new Part(whole.whole(), whole.memory(), from, count);
  }

  private int anyCount() {
    return length / 8 * new int[] {0, 1, 1, 1, 2, 2, 3, 4, 7, 8}[random.nextInt(10)];
  }

  private Part anyPart() {
    return part(random.nextInt(4), anyCount());
  }

  private Optional<Step> recent() {
    return steps.isEmpty()
        ? Optional.empty()
        : Optional.of(steps.get(steps.size() - 1 - random.nextInt(Math.min(steps.size(), 8))));
  }

  private Step add(Step added) {
    steps.add(added);
    return added;
  }

  private void submit(List<Command> commands, Function<CommandQueue, Request> call) {
    List<Step> after = new ArrayList<>();
    if (!openGates.isEmpty() && random.nextInt(3) == 0) {
      after.add(openGates.get(random.nextInt(openGates.size())));
    }
    while (random.nextInt(6) == 0) {
      recent().ifPresent(after::add);
    }
    CommandQueue queue = queues.get(random.nextInt(queues.size()));
    Request[] requests = after.stream().map(earlier -> earlier.request).toArray(Request[]::new);
    queueOf.put(add(new Step(commands, after, call.apply(queue.after(requests)))), queue);
  }

  private void submitCommands(int count) {
    List<Command> commands = new ArrayList<>();
    Consumer<Commands> all = target -> {};
    for (int i = 0; i < count; i++) {
      all = all.andThen(anyCommand(commands));
    }
    Consumer<Commands> work = all;
    if (random.nextInt(8) > 0) {
      submit(commands, queue -> queue.batch(work));
      return;
    }
    submit(
        commands,
        queue -> {
          PersistentRequest recorded = queue.record(work);
          recorded.start();
          recorded.free();
          return recorded;
        });
  }

  private Consumer<Commands> anyCommand(List<Command> commands) {
    int salt = random.nextInt();
    int count = anyCount();
    int first = random.nextInt(4);
    Part out = part(first, count);
    List<Part> outs = List.of(out);
    switch (random.nextInt(4)) {
      case 0 -> {
        commands.add(new Command("fill", List.of(), outs, () -> out.set(i -> salt)));
        return target -> target.fill(out.slice(), salt);
      }
      case 1 -> {
        Part in = part(random.nextInt(4), count);
        commands.add(new Command("copy", List.of(in), outs, () -> setAll(out, in.values())));
        return target -> target.copy(in.slice(), out.slice());
      }
      case 2 -> {
        Runnable effect = () -> out.set(i -> 3 * out.get(i) + salt);
        commands.add(new Command("step", outs, outs, effect));
        return target -> target.launch(step, Grid.cover(count), count, out.slice(), salt);
      }
      default -> {
        Part in = part((first + 1 + random.nextInt(3)) % 4, count);
        Runnable effect = () -> out.set(i -> 31 * out.get(i) + in.get(i));
        commands.add(new Command("mix", List.of(in, out), outs, effect));
        return target -> target.launch(mix, Grid.cover(count), count, in.slice(), out.slice());
      }
    }
  }

  private static void setAll(Part part, int[] values) {
    part.set(i -> values[i]);
  }

  private void submitTransfer() {
    Part part = anyPart();
    int[] array = Samples.noise(INT, part.length(), random.nextInt());
    if (random.nextBoolean()) {
      submit(
          List.of(new Command("write", List.of(), List.of(part), () -> setAll(part, array))),
          queue -> queue.write(array, part.slice()));
    } else {
      Runnable check = () -> Samples.assertSame(array, part.values(), "a read of " + part);
      submit(
          List.of(new Command("read", List.of(part), List.of(), check)),
          queue -> queue.read(part.slice(), array));
    }
  }

  private void resolveAGate() {
    if (!openGates.isEmpty()) {
      Step gate = openGates.remove(random.nextInt(openGates.size()));
      if (random.nextInt(5) == 0) {
        gate.stopped = true;
        ((UserRequest) gate.request).fail(new IOException("by chance"));
      } else {
        ((UserRequest) gate.request).complete();
      }
    }
  }

  private void replaceAQueue() {
    CommandQueue closing = queues.set(random.nextInt(queues.size()), newQueue());
    List<Step> own = steps.stream().filter(s -> closing.equals(queueOf.get(s))).toList();
    own.forEach(pending -> pending.mayBeCutOff = !openGates.isEmpty());
    closing.close();
    assertThat(own).allMatch(finished -> finished.request.getStatus() != null);
  }

  /** The call races with the pending work, and only then does the model catch up. */
  private void blockingCall() throws InterruptedException {
    openAllGates();
    Part part = anyPart();
    if (random.nextBoolean()) {
      assertReads(part);
    } else {
      int[] values = Samples.noise(INT, part.length(), random.nextInt());
      part.slice().copyFrom(values);
      settle();
      setAll(part, values);
      part.mark(part.memory().spoiled, false);
    }
  }

  private void assertReads(Part part) throws InterruptedException {
    int[] values = new int[part.length()];
    Throwable thrown = catchThrowable(() -> part.slice().copyTo(values));
    settle();
    if (part.isSpoiled()) {
      assertThat(thrown).as("reading spoiled %s", part).isInstanceOf(CupriteException.class);
    } else {
      assertThat(thrown).as("reading %s", part).isNull();
      Samples.assertSame(values, part.values(), "a blocking read of " + part);
    }
  }

  private void openAllGates() {
    while (!openGates.isEmpty()) {
      resolveAGate();
    }
  }

  private void settle() throws InterruptedException {
    openAllGates();
    for (; settled < steps.size(); settled++) {
      SequentialModel.settle(steps.get(settled));
    }
  }
}
