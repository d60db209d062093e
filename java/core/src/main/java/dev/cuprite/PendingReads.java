package dev.cuprite;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.WeakHashMap;

/**
 * The arrays that reads are still to fill. An upload takes an array's content at the call, so one
 * given after such a read would silently miss what the read brings.
 */
final class PendingReads {
  private record Read(Completion run, long start, long end) {}

  /** Arrays compare by identity. The runtime holds each until its reads have finished. */
  private static final Map<Object, Deque<Read>> READS = new WeakHashMap<>();

  private static volatile boolean any;

  private PendingReads() {}

  static synchronized void add(Object array, int start, long length, Completion run) {
    Deque<Read> reads = READS.computeIfAbsent(array, key -> new ArrayDeque<>(2));
    while (!reads.isEmpty() && reads.getFirst().run.poll()) {
      reads.removeFirst();
    }
    reads.add(new Read(run, start, start + length));
    any = true;
  }

  static void requireNone(Object array, int start, long length) {
    if (any && isPending(array, start, start + length)) {
      throw new IllegalStateException(
          "a read into this array has not finished; wait for its request first");
    }
  }

  private static synchronized boolean isPending(Object array, long start, long end) {
    Deque<Read> reads = READS.get(array);
    if (reads != null) {
      reads.removeIf(read -> read.run.poll());
      if (!reads.isEmpty()) {
        return reads.stream()
            .anyMatch(read -> Math.max(start, read.start) < Math.min(end, read.end));
      }
      READS.remove(array);
    }
    any = !READS.isEmpty();
    return false;
  }
}
