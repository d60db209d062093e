package dev.cuprite.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cuprite.Request;
import dev.cuprite.Status;
import dev.cuprite.TypedBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;

/** Commands run one after another on arrays: what any schedule of a device must amount to. */
final class SequentialModel {
  /** A buffer's elements, and which of them failed work was to write. */
  static final class Memory {
    final int[] values;
    final BitSet spoiled = new BitSet();

    Memory(int length) {
      values = new int[length];
    }
  }

  /** A slice, on the device and in the model. */
  record Part(TypedBuffer<int[]> whole, Memory memory, int from, int length) {
    TypedBuffer<int[]> slice() {
      return whole.slice(from, length);
    }

    int[] values() {
      return Arrays.copyOfRange(memory.values, from, from + length);
    }

    boolean isSpoiled() {
      return isIn(memory.spoiled);
    }

    boolean isIn(BitSet bits) {
      return !bits.get(from, from + length).isEmpty();
    }

    void mark(BitSet bits, boolean spoiled) {
      bits.set(from, from + length, spoiled);
    }

    void set(IntUnaryOperator byIndex) {
      for (int i = 0; i < length; i++) {
        memory.values[from + i] = byIndex.applyAsInt(i);
      }
    }

    int get(int index) {
      return memory.values[from + index];
    }

    @Override
    public String toString() {
      return "%x[%d+%d]".formatted(System.identityHashCode(memory) & 0xfff, from, length);
    }
  }

  /** {@code effect} does to the model what the command does if it runs. */
  record Command(String name, List<Part> reads, List<Part> writes, Runnable effect) {
    @Override
    public String toString() {
      return name + " " + reads + " -> " + writes;
    }
  }

  /** A request. Only what chance decides is taken from the device: the model predicts the rest. */
  static final class Step {
    final List<Command> commands;
    final List<Step> after;
    final Request request;

    /** A cancel that returned true, or a gate that was failed. */
    boolean stopped;

    /** Its queue was closed while a gate was open. */
    boolean mayBeCutOff;

    private boolean succeeds;

    Step(List<Command> commands, List<Step> after, Request request) {
      this.commands = commands;
      this.after = after;
      this.request = request;
    }

    @Override
    public String toString() {
      return commands + " after " + after.size() + (stopped ? ", stopped" : "");
    }
  }

  private SequentialModel() {}

  /** Waits for the step, checks its outcome, and applies it. Every earlier step has been. */
  static void settle(Step step) throws InterruptedException {
    Status status = step.request.waitStatus(Waiting.AMPLE);
    assertThat(status).as("the status of %s", step).isNotNull();
    boolean cutOff =
        step.mayBeCutOff
            && status
                .error()
                .filter(e -> e.getMessage().startsWith("not run: its queue"))
                .isPresent();
    step.succeeds =
        !step.stopped
            && !cutOff
            && step.after.stream().allMatch(earlier -> earlier.succeeds)
            && !readsSpoiledBytes(step.commands);
    assertThat(status.isSuccess())
        .as("success of %s, with %s", step, status)
        .isEqualTo(step.succeeds);
    for (Command command : step.commands) {
      if (step.succeeds) {
        command.effect().run();
      }
      command.writes().forEach(part -> part.mark(part.memory().spoiled, !step.succeeds));
    }
  }

  private static boolean readsSpoiledBytes(List<Command> commands) {
    Map<Memory, BitSet> sofar = new HashMap<>();
    Function<Part, BitSet> spoiled =
        part -> sofar.computeIfAbsent(part.memory(), memory -> (BitSet) memory.spoiled.clone());
    for (Command command : commands) {
      if (command.reads().stream().anyMatch(part -> part.isIn(spoiled.apply(part)))) {
        return true;
      }
      command.writes().forEach(part -> part.mark(spoiled.apply(part), false));
    }
    return false;
  }
}
