package dev.cuprite;

import java.lang.ref.Reference;
import java.util.concurrent.TimeUnit;

/**
 * A job that has been started. Any thread may use it.
 *
 * @param <K> the type of the result's keys
 * @param <V> the type of the result's values
 */
public final class JobRun<K, V> implements AutoCloseable {
  private static final long REPORT_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
  private static final String WAITING = "waiting for a job";

  private final Job<K, V> job;
  private final NativeHandle handle;
  private final Completion completion;
  private final Request request;

  JobRun(Job<K, V> job, long handle, Completion completion) {
    this.job = job;
    this.handle = new NativeHandle(handle);
    this.completion = completion;
    request = new Request(completion);
  }

  /**
   * Returns the request that finishes with the job, for waits, listeners and {@link
   * CommandQueue#after}. Unlike other requests, it can be cancelled until it has finished.
   */
  public Request request() {
    return request;
  }

  /** Returns how much of the input is behind the job, from 0 to 1; 0 for a pipe until its end. */
  public double progress() {
    long[] progress = counts();
    if (progress[1] > 0) {
      return Math.min(1, (double) progress[0] / (double) progress[1]);
    }
    return completion.poll() && completion.status().isSuccess() ? 1 : 0;
  }

  /**
   * Waits for the job and hands over its result, which the caller closes. It throws what the job
   * failed with, or a {@link java.util.concurrent.CancellationException}.
   *
   * @throws IllegalStateException the second time
   */
  public Result<K, V> result() {
    Parking.await(completion, Parking.FOREVER, WAITING);
    Errors.throwIfFailed(completion.status());
    try {
      return new Result<>(job, JobNative.take(handle.value()));
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** The same, telling the listener of the bytes or records that are done, on this thread. */
  public Result<K, V> result(ProgressListener listener) {
    for (boolean finished = false; !finished; ) {
      Parking.await(completion, REPORT_NANOS, WAITING);
      finished = completion.poll();
      long[] progress = counts();
      listener.progressed(progress[0], progress[1]);
    }
    return result();
  }

  /** Cancels the job if it is still running, and frees all but a result that was handed over. */
  @Override
  public void close() {
    if (completion.cancel() || !completion.poll() || !completion.status().isSuccess()) {
      JobNative.join(handle.value());
    }
    handle.close();
  }

  private long[] counts() {
    long[] counts = JobNative.progress(handle.value());
    Reference.reachabilityFence(this);
    return counts;
  }
}
