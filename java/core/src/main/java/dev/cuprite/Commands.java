package dev.cuprite;

/**
 * Takes the commands of a batch or a recording, on the thread that asked for it. They are checked
 * when it is complete.
 */
public interface Commands {
  /** Adds a launch, as {@link CommandQueue#launch}. */
  void launch(Kernel kernel, Grid grid, Object... arguments);

  /** Adds a copy within the queue's device, as {@link CommandQueue#copy}. */
  <A> void copy(TypedBuffer<A> source, TypedBuffer<A> target);

  /** Adds a fill, as {@link CommandQueue#fill}. */
  void fill(TypedBuffer<?> target, Number value);
}
