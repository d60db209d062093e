package dev.cuprite;

import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * The timer behind {@link Request#cancelAfter}. It keeps nothing of a request that has finished.
 */
final class Deadlines {
  private static final ScheduledThreadPoolExecutor TIMER =
      new ScheduledThreadPoolExecutor(1, task -> Daemons.create("deadlines", task));

  static {
    TIMER.setRemoveOnCancelPolicy(true);
    TIMER.setKeepAliveTime(5, TimeUnit.SECONDS);
    TIMER.allowCoreThreadTimeOut(true);
  }

  private Deadlines() {}

  static void cancelAfter(Completion run, long nanos) {
    if (nanos == 0) {
      run.cancel();
      return;
    }
    Future<Boolean> alarm = TIMER.schedule(run::cancel, nanos, TimeUnit.NANOSECONDS);
    run.whenDone(() -> alarm.cancel(false));
  }
}
