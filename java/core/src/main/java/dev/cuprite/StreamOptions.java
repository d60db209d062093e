package dev.cuprite;

import java.util.Objects;

/**
 * How a {@link ChunkStream} cuts and reads. It is immutable: each setter returns a changed copy.
 */
public final class StreamOptions {
  // In place of a delimiter.
  static final int ANYWHERE = -1;
  static final int BETWEEN_FILES = -2;
  static final int AFTER_SPACE = -3;

  private static final long SUITS_DEVICE = Long.MAX_VALUE;
  private static final int MOST_READ_AHEAD = 64;
  private static final StreamOptions DEFAULTS =
      new StreamOptions(SUITS_DEVICE, ANYWHERE, 0, 2, (done, total) -> {});

  private final long chunkBytes;

  /** The byte that ends a record, or one of the two constants. */
  final int cut;

  final long overlap;
  final int readAhead;
  final ProgressListener listener;

  private StreamOptions(
      long chunkBytes, int cut, long overlap, int readAhead, ProgressListener listener) {
    if (chunkBytes < 1 || overlap < 0 || readAhead < 0 || readAhead > MOST_READ_AHEAD) {
      throw new IllegalArgumentException(
          "chunkBytes (%d) must be positive, overlap (%d) not negative, and readAhead (%d) from 0 to %d"
              .formatted(chunkBytes, overlap, readAhead, MOST_READ_AHEAD));
    }
    this.chunkBytes = chunkBytes;
    this.cut = cut;
    this.overlap = overlap;
    this.readAhead = readAhead;
    this.listener = Objects.requireNonNull(listener);
  }

  /**
   * Returns chunks of fixed size, with two read ahead: 512 MiB on a GPU and 64 MiB on the CPU
   * device, or 1/32 of the memory limit if that is less.
   */
  public static StreamOptions defaults() {
    return DEFAULTS;
  }

  /** Each chunk costs a GPU's bus over a millisecond of idling, while the staging threads start. */
  long chunkBytesOn(Device device) {
    long best = device.isGpu() ? 512 << 20 : 64 << 20;
    return chunkBytes == SUITS_DEVICE
        ? Math.max(1, Math.min(best, Long.highestOneBit(device.memory().limitBytes() / 32)))
        : chunkBytes;
  }

  /** Sets the size of a chunk, up to 1 GiB. */
  public StreamOptions chunkBytes(long bytes) {
    return new StreamOptions(bytes, cut, overlap, readAhead, listener);
  }

  /** Cuts chunks after a line feed, as {@link #records}. */
  public StreamOptions lines() {
    return records((byte) '\n');
  }

  /**
   * Cuts chunks only after this byte or at the end of a file. A chunk is then a little smaller than
   * its size, or as large as a record that would not fit, up to 1 GiB.
   */
  public StreamOptions records(byte delimiter) {
    return new StreamOptions(
        chunkBytes, Byte.toUnsignedInt(delimiter), overlap, readAhead, listener);
  }

  /** Cuts chunks only between files, each of up to 1 GiB. */
  public StreamOptions wholeFiles() {
    return new StreamOptions(chunkBytes, BETWEEN_FILES, overlap, readAhead, listener);
  }

  /**
   * Where a chunk of fixed size ends inside a file, starts the next one this many bytes earlier. A
   * pattern one byte longer then lies whole in exactly one chunk.
   */
  public StreamOptions overlap(long bytes) {
    return new StreamOptions(chunkBytes, cut, bytes, readAhead, listener);
  }

  /** Sets how many chunks are read before they are asked for. */
  public StreamOptions readAhead(int chunks) {
    return new StreamOptions(chunkBytes, cut, overlap, chunks, listener);
  }

  /** Sets a listener that the iterating thread calls as it takes each chunk. */
  public StreamOptions onProgress(ProgressListener progress) {
    return new StreamOptions(chunkBytes, cut, overlap, readAhead, progress);
  }
}
