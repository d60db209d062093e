package dev.cuprite;

import java.lang.System.Logger.Level;
import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Owns one of the runtime's handles, and frees it when closed or when it has been collected. */
final class NativeHandle {
  static final Cleaner CLEANER = Cleaner.create(task -> Daemons.create("cleaner", task));

  private final Release release;
  private final Cleaner.Cleanable cleanable;

  /** The count that a buffer's bytes are in, until it is closed. Guarded by this. */
  private @Nullable AtomicLong unclosed;

  NativeHandle(long value) {
    this(new Release(value, 0), null);
  }

  private NativeHandle(Release release, @Nullable AtomicLong unclosed) {
    this.release = release;
    this.unclosed = unclosed;
    cleanable = CLEANER.register(this, release);
  }

  /** A buffer's handle, whose collection is reported as a leak. */
  static NativeHandle ofBuffer(long value, long bytes, AtomicLong unclosed) {
    unclosed.addAndGet(bytes);
    return new NativeHandle(new Release(value, bytes), unclosed);
  }

  /** Stale once closed, which the runtime detects. */
  long value() {
    return release.value;
  }

  boolean isClosed() {
    return release.closed;
  }

  void close() {
    synchronized (this) {
      release.closed = true;
      if (unclosed != null) {
        unclosed.addAndGet(-release.bytes);
        unclosed = null;
      }
    }
    cleanable.clean();
  }

  private static final class Release implements Runnable {
    private static final String TRACE_SETTING = "cuprite.traceLeaks";

    final long value;
    private final long bytes;
    private final @Nullable Throwable origin;
    volatile boolean closed;

    Release(long value, long bytes) {
      this.value = value;
      this.bytes = bytes;
      origin =
          bytes > 0 && Boolean.getBoolean(TRACE_SETTING) ? new Throwable("allocated here") : null;
    }

    @Override
    public void run() {
      if (Native.free(value) && !closed && bytes > 0) {
        String advice =
            origin == null ? "; -D" + TRACE_SETTING + "=true shows where it was made" : "";
        Log.write(
            Level.WARNING,
            "A buffer of "
                + bytes
                + " bytes leaked: it was never closed, and has now been freed"
                + advice,
            origin);
      }
    }
  }
}
