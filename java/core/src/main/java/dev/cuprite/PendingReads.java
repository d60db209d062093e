package dev.cuprite;

import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.Iterator;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.WeakHashMap;

/**
 * The arrays that reads are still to fill. An upload takes an array's content at the call, so one
 * given after such a read would silently miss what the read brings.
 */
final class PendingReads {
  /** Arrays compare by identity. The runtime holds each until its reads have finished. */
  private static final Map<Object, PendingReads> BY_ARRAY = new WeakHashMap<>();

  private static volatile boolean any;

  /** It lasts as long as the user's array, which must keep no device or outcome alive. */
  private record Read(WeakReference<Device> device, long id, long start, long end, long serial)
      implements Comparable<Read> {
    boolean isFinished() {
      Device owner = device.get();
      boolean finished = owner == null || Native.test(owner.handle(), id) >= Completion.SUCCEEDED;
      Reference.reachabilityFence(owner);
      return finished;
    }

    @Override
    public int compareTo(Read other) {
      return start != other.start
          ? Long.compare(start, other.start)
          : Long.compare(serial, other.serial);
    }
  }

  /** By where they start, so that an array streamed in many parts costs little for each. */
  private final NavigableSet<Read> reads = new TreeSet<>();

  private long added;
  private long longest;
  private int sweepAt = 1;

  private PendingReads() {}

  static synchronized void add(Object array, int start, long length, Completion run) {
    BY_ARRAY.computeIfAbsent(array, key -> new PendingReads()).add(start, length, run);
    any = true;
  }

  private void add(long start, long length, Completion run) {
    if (reads.size() >= sweepAt) {
      reads.removeIf(Read::isFinished);
      sweepAt = 2 * reads.size() + 1;
    }
    longest = Math.max(reads.isEmpty() ? 0 : longest, length);
    reads.add(new Read(new WeakReference<>(run.device), run.id, start, start + length, added++));
  }

  static void requireNone(Object array, int start, long length) {
    if (any && isPending(array, start, start + length)) {
      throw new IllegalStateException(
          "a read into this array has not finished; wait for its request first");
    }
  }

  private static synchronized boolean isPending(Object array, long start, long end) {
    PendingReads known = BY_ARRAY.get(array);
    if (known != null && known.overlaps(start, end)) {
      return true;
    }
    if (known != null && known.reads.isEmpty()) {
      BY_ARRAY.remove(array);
    }
    any = !BY_ARRAY.isEmpty();
    return false;
  }

  /** Forgets the finished reads that it meets. */
  private boolean overlaps(long start, long end) {
    if (reads.isEmpty()) {
      return false;
    }
    Read earliest = new Read(reads.first().device, 0, start - longest, 0, Long.MAX_VALUE);
    for (Iterator<Read> near = reads.tailSet(earliest).iterator(); near.hasNext(); ) {
      Read read = near.next();
      if (read.start >= end) {
        break;
      } else if (read.isFinished()) {
        near.remove();
      } else if (Math.max(start, read.start) < Math.min(end, read.end)) {
        return true;
      }
    }
    return false;
  }
}
