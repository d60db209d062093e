package dev.cuprite;

import java.lang.System.Logger.Level;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * The one thread that drives the runtime and hears of completions. It runs no user code, so that a
 * listener or a log handler that blocks delays no wait.
 */
final class Dispatcher implements Runnable {
  /** Comes in place of a watcher when there are log records to take. */
  private static final long LOGGED = 0;

  /** Any other event is a watcher, with its request's phase in this many low bits. */
  private static final int PHASE_BITS = 3;

  private static final ConcurrentHashMap<Long, Completion> WATCHED = new ConcurrentHashMap<>();
  private static final AtomicLong LAST_WATCHER = new AtomicLong();

  static final Thread THREAD = Daemons.create("progress", new Dispatcher());

  private Dispatcher() {}

  /** Has {@link Completion#signal} called once waits on the request end, which may be now. */
  static void watch(Completion completion) {
    Long watcher = LAST_WATCHER.incrementAndGet();
    WATCHED.put(watcher, completion);
    if (!Native.watch(completion.device.handle(), completion.id, watcher)) {
      WATCHED.remove(watcher);
      completion.signal();
    }
  }

  static boolean isWatching() {
    return !WATCHED.isEmpty();
  }

  @Override
  public void run() {
    while (true) {
      try {
        for (long event : Native.nextEvents()) {
          deliver(event);
        }
      } catch (RuntimeException | Error failure) {
        survive(failure);
      }
    }
  }

  private static void deliver(long event) {
    try {
      if (event == LOGGED) {
        ListenerPool.execute(Log::drainNative);
      } else {
        Completion completion = Objects.requireNonNull(WATCHED.remove(event >>> PHASE_BITS));
        completion.note((int) event & ((1 << PHASE_BITS) - 1));
        completion.signal();
      }
    } catch (RuntimeException | Error failure) {
      survive(failure);
    }
  }

  /** Every wait in the process needs this thread, so even running out of heap must not end it. */
  private static void survive(Throwable failure) {
    LockSupport.parkNanos(10_000_000);
    try {
      Log.write(Level.ERROR, "Cuprite could not deliver a completion", failure);
    } catch (RuntimeException | Error unlogged) {
      failure.addSuppressed(unlogged);
    }
  }
}
