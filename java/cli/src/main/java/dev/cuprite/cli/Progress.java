package dev.cuprite.cli;

import java.io.IOException;
import java.io.Writer;
import java.util.Locale;

/** Times a pass over some bytes, on a line that rewrites itself and is gone at the end. */
final class Progress implements AutoCloseable {
  private static final String CLEAR_LINE = "\r\033[K";
  private static final long REDRAW_NANOS = 100_000_000;

  private final Writer terminal;
  private long total;
  private final long start = System.nanoTime();
  private long drawn = start;
  private long done;

  Progress(Writer terminal, long total) {
    this.terminal = terminal;
    this.total = total;
  }

  void add(long bytes) {
    set(done + bytes, total);
  }

  void set(long done, long total) {
    this.done = done;
    this.total = total;
    long now = System.nanoTime();
    if (now - drawn >= REDRAW_NANOS) {
      drawn = now;
      draw((done <= total ? 100 * done / Math.max(total, 1) + "%  " : "") + summary());
    }
  }

  /** The bytes, time and rate so far. */
  String summary() {
    double seconds = (System.nanoTime() - start) / 1e9;
    return String.format(
        Locale.ROOT,
        "%s in %.3f s, %s/s",
        Output.bytes((double) done),
        seconds,
        Output.bytes(done / seconds));
  }

  @Override
  public void close() {
    if (drawn != start) {
      draw("");
    }
  }

  private void draw(String text) {
    try {
      terminal.append(CLEAR_LINE).append(text).flush();
    } catch (IOException e) {
      throw new Output.WriteFailure(e);
    }
  }
}
