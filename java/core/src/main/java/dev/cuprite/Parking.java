package dev.cuprite;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Blocks a thread for requests: a short spin in the runtime, then parked in Java. */
final class Parking {
  static final long FOREVER = Long.MAX_VALUE;

  /** A spinning virtual thread keeps its carrier from other work. */
  private static final long VIRTUAL_SPIN_NANOS = 20_000;

  /** Waits on a lease end when it is granted, and nothing signals its return. */
  private static final long LEASE_RECHECK_MILLIS = 1;

  private static final @Nullable Class<?> VIRTUAL_THREAD = virtualThreadClass();

  private Parking() {}

  private static @Nullable Class<?> virtualThreadClass() {
    return Class.forName(Thread.class.getModule(), "java.lang.VirtualThread");
  }

  /** How long this thread may spin. The runtime cuts it to what suits the device. */
  static long patience() {
    return Thread.currentThread().getClass() == VIRTUAL_THREAD ? VIRTUAL_SPIN_NANOS : FOREVER;
  }

  static long nanos(Duration timeout) {
    return Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
  }

  /** What is left of a timeout that began at {@code start}. */
  static long left(long timeout, long start) {
    return timeout == FOREVER ? FOREVER : Math.max(0, timeout - (System.nanoTime() - start));
  }

  /** Returns false if the time ran out. */
  static boolean await(Completion run, long timeout) throws InterruptedException {
    if (run.isKnownDone()) {
      return true;
    }
    Tracing.Span span = Tracing.begin(Tracing.Kind.WAIT);
    long start = timeout == FOREVER ? 0 : System.nanoTime();
    if (spin(run, timeout)) {
      span.end(run.device, "spun", run.id);
      return true;
    }
    return parkForAny(List.of(run), left(timeout, start), span) || run.poll();
  }

  static boolean spin(Completion run, long timeout) {
    return run.note(Native.spin(run.device.handle(), run.id, Math.min(timeout, patience())))
        >= Completion.GRANTED;
  }

  /** For the blocking calls that throw unchecked. */
  static void await(Completion run, long timeout, String doing) {
    try {
      await(run, timeout);
    } catch (InterruptedException e) {
      throw Errors.interrupted(doing, e);
    }
  }

  /** For closing, which must finish: waits for each request that {@code next} gives, until none. */
  static void drain(Device device, LongSupplier next) {
    boolean interrupted = false;
    for (long id = next.getAsLong(); id != 0; id = next.getAsLong()) {
      try {
        Completion run = new Completion(device, id, 0);
        await(run, FOREVER);
        if (run.phase() == Completion.GRANTED) {
          Thread.sleep(LEASE_RECHECK_MILLIS);
        }
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Returns false if the time ran out. */
  static boolean parkForAny(List<Completion> runs, long timeout, Tracing.Span span)
      throws InterruptedException {
    long start = System.nanoTime();
    Waiter waiter = new Waiter();
    int registered = 0;
    try {
      while (!waiter.woken) {
        if (Thread.interrupted()) {
          throw new InterruptedException();
        }
        long left = left(timeout, start);
        if (left == 0) {
          return false;
        } else if (registered < runs.size()) {
          runs.get(registered++).whenDone(waiter);
        } else if (left == FOREVER) {
          LockSupport.park(runs);
        } else {
          LockSupport.parkNanos(runs, left);
        }
      }
      return true;
    } finally {
      for (Completion run : runs.subList(0, registered)) {
        run.forget(waiter);
      }
      span.end(runs.get(0).device, "parked", runs.get(0).id);
    }
  }

  private static final class Waiter implements Runnable {
    private final Thread thread = Thread.currentThread();
    volatile boolean woken;

    @Override
    public void run() {
      woken = true;
      LockSupport.unpark(thread);
    }
  }
}
