package dev.cuprite.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.time.Duration;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Waits for what happens on other threads, with bounds that suit a busy machine. */
final class Waiting {
  /** For what must happen. */
  static final Duration AMPLE = Duration.ofSeconds(25);

  /** For what must not. */
  static final Duration BRIEF = Duration.ofMillis(10);

  private Waiting() {}

  static void eventually(String what, BooleanSupplier condition) throws InterruptedException {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      assertThat(System.nanoTime() - start).as("time until " + what).isLessThan(AMPLE.toNanos());
      Thread.sleep(2);
    }
  }

  static void collectUntil(String what, BooleanSupplier condition) throws InterruptedException {
    eventually(
        what,
        () -> {
          System.gc();
          return condition.getAsBoolean();
        });
  }

  record Running<T>(Thread thread, Future<T> result) {
    /** Throws what the call threw. */
    T join() throws Exception {
      try {
        return result.get(AMPLE.toSeconds(), TimeUnit.SECONDS);
      } catch (ExecutionException e) {
        throw e.getCause() instanceof Exception cause ? cause : e;
      }
    }
  }

  static <T> Running<T> inThread(Callable<T> call) {
    FutureTask<T> task = new FutureTask<>(call);
    Thread thread = new Thread(task);
    thread.setDaemon(true);
    thread.start();
    return new Running<>(thread, task);
  }

  /** Starts a call that must block, and returns once it has parked in Java. */
  static <T> Running<T> parked(Callable<T> call) throws InterruptedException {
    Running<T> running = inThread(call);
    Set<Thread.State> stopped =
        Set.of(Thread.State.WAITING, Thread.State.TIMED_WAITING, Thread.State.TERMINATED);
    eventually("the call parks", () -> stopped.contains(running.thread().getState()));
    assertThat(running.result()).isNotDone();
    return running;
  }

  /** Skips the test on a JDK that has none. */
  static void assumeVirtualThreads() {
    assumeTrue(Runtime.version().feature() >= 21, "virtual threads need JDK 21");
  }

  static ExecutorService virtualThreads() throws ReflectiveOperationException {
    return (ExecutorService)
        Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
  }
}
