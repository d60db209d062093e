package dev.cuprite;

import java.time.Duration;

/**
 * When a request passed each stage, on the scale of {@link System#nanoTime}. The time from start to
 * end is by the device's clock.
 *
 * @param queuedNanos when the queue took it
 * @param submittedNanos when it was given to the device
 * @param startNanos when the device began it
 * @param endNanos when the device finished it
 */
public record RequestTimes(long queuedNanos, long submittedNanos, long startNanos, long endNanos) {
  /** Returns how long the device ran it. */
  public Duration duration() {
    return Duration.ofNanos(endNanos - startNanos);
  }
}
