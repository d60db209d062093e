package dev.cuprite;

import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

/**
 * Recorded commands that can be started any number of times. Scalars are frozen at recording, and
 * the buffers are kept, closed or not, until {@link #free}. Waits, tests and futures concern the
 * latest run; retiring that leaves the request inactive, not null.
 */
public final class PersistentRequest extends Request {
  private final CommandQueue queue;
  private final NativeHandle recording;
  private final long count;

  /** Not a monitor, because starting may park. */
  private final ReentrantLock lock = new ReentrantLock();

  private final List<Consumer<Completion>> listeners = new ArrayList<>();
  private volatile boolean freed;

  PersistentRequest(CommandQueue queue, NativeHandle recording, long count) {
    super(null);
    this.queue = queue;
    this.recording = recording;
    this.count = count;
  }

  /**
   * Submits the commands to the queue that recorded them.
   *
   * @throws IllegalStateException if the previous run has not finished
   */
  public void start() {
    lock.lock();
    try {
      requireStartable();
      Completion started = queue.replay(recording, count);
      run = started;
      for (Consumer<Completion> listener : listeners) {
        listener.accept(started);
      }
    } finally {
      lock.unlock();
    }
  }

  /** Starts the requests in order, or none if one of them is still running or is named twice. */
  public static void startAll(PersistentRequest... requests) {
    Set<PersistentRequest> distinct = Collections.newSetFromMap(new IdentityHashMap<>());
    for (PersistentRequest request : requests) {
      request.requireStartable();
      if (!distinct.add(request)) {
        throw new IllegalArgumentException("the same persistent request is named twice");
      }
    }
    for (PersistentRequest request : requests) {
      request.start();
    }
  }

  private void requireStartable() {
    Completion previous = run;
    if (freed) {
      throw new IllegalStateException("the persistent request has been freed");
    }
    if (previous != null && !previous.poll()) {
      throw new IllegalStateException("the previous run has not finished; wait for it first");
    }
  }

  /** Returns whether it has been started, and that run not yet retired. */
  public boolean isActive() {
    return !super.isNull();
  }

  @Override
  public boolean isNull() {
    return freed;
  }

  /** Releases the recording. A run in progress goes on. */
  @Override
  public void free() {
    freed = true;
    super.free();
    recording.close();
  }

  /** Calls the listener for the active run, if there is one, and for every later run. */
  @Override
  public void onComplete(RequestListener listener, Executor executor) {
    Objects.requireNonNull(listener);
    Objects.requireNonNull(executor);
    Consumer<Completion> attach = started -> listen(started, subject(), listener, executor);
    lock.lock();
    try {
      listeners.add(attach);
      Completion current = run;
      if (current != null && (!current.isRetired() || !current.poll())) {
        attach.accept(current);
      }
    } finally {
      lock.unlock();
    }
  }
}
