package dev.cuprite;

import java.util.Optional;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;

/** How a request finished. */
public final class Status {
  /** The status of no request, and of one that succeeded with nothing to report. */
  static final Status NONE = new Status(null, Request.UNDEFINED, 0, null);

  private final @Nullable Throwable failure;
  private final int index;
  private final long count;
  private final @Nullable RequestTimes times;

  Status(@Nullable Throwable failure, int index, long count, @Nullable RequestTimes times) {
    this.failure = failure;
    this.index = index;
    this.count = count;
    this.times = times;
  }

  static Status succeeded(long count) {
    return count == 0 ? NONE : new Status(null, Request.UNDEFINED, count, null);
  }

  Status at(int position) {
    return new Status(failure, position, count, times);
  }

  @Nullable Throwable failure() {
    return failure;
  }

  /** Returns whether the work ran to its end. */
  public boolean isSuccess() {
    return failure == null;
  }

  /** Returns whether the work, or work that it depended on, was cancelled. */
  public boolean isCancelled() {
    return failure instanceof CancellationException;
  }

  /**
   * Returns {@link RequestState#COMPLETE}, {@link RequestState#FAILED} or {@link
   * RequestState#CANCELLED}.
   */
  public RequestState state() {
    if (isSuccess()) {
      return RequestState.COMPLETE;
    }
    return isCancelled() ? RequestState.CANCELLED : RequestState.FAILED;
  }

  /** Returns why the work did not succeed: a {@link CancellationException} if it was cancelled. */
  public Optional<Throwable> error() {
    return Optional.ofNullable(failure);
  }

  /** Returns the request's position in a call over several, or else {@link Request#UNDEFINED}. */
  public int index() {
    return index;
  }

  /** Returns the bytes that were transferred, copied or filled. */
  public long count() {
    return count;
  }

  /** Returns the times of work that succeeded on a queue made for profiling. */
  public Optional<RequestTimes> times() {
    return Optional.ofNullable(times);
  }

  @Override
  public String toString() {
    return "Status["
        + state()
        + (index == Request.UNDEFINED ? "" : ", index " + index)
        + (count == 0 ? "" : ", " + count + " bytes")
        + (times == null ? "" : ", " + times.duration().toNanos() + " ns")
        + (failure == null ? "" : ", " + failure)
        + "]";
  }
}
