package dev.cuprite;

/** Hears that a request has finished. */
@FunctionalInterface
public interface RequestListener {
  /**
   * Called exactly once, on success, failure or cancellation, and under none of the library's
   * locks. It may call the library, block or throw; an exception is logged. While it blocks, other
   * listeners get spare threads, up to 256 in all.
   */
  void completed(Request request, Status status);
}
