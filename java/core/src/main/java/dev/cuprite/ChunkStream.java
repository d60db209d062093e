package dev.cuprite;

import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.AbstractList;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Files of any size, a chunk of device memory at a time. It reads ahead while kernels work on
 * earlier chunks, and holds only a few at once. One thread iterates; any may close it.
 */
public final class ChunkStream implements Iterable<Chunk>, AutoCloseable {
  /** The path that stands for standard input. */
  public static final Path STANDARD_INPUT = Path.of("/dev/stdin");

  private final Device device;
  private final NativeHandle stream;
  private final ProgressListener listener;
  private final long totalBytes;
  private final List<Path> files;
  private final AtomicReference<@Nullable Chunk> current = new AtomicReference<>();
  private volatile long position;

  ChunkStream(Device device, List<Path> paths, StreamOptions options) {
    this.device = device;
    listener = options.listener;
    stream =
        new NativeHandle(
            FileNative.openStream(
                device.handle(),
                FileNative.names(paths),
                options.chunkBytesOn(device),
                options.cut,
                options.overlap,
                options.readAhead));
    totalBytes = FileNative.totalBytes(stream.value());
    String[] names = FileNative.files(stream.value()).split("\0", -1);
    files =
        new AbstractList<>() {
          @Override
          public Path get(int index) {
            return Path.of(names[Objects.checkIndex(index, size())]);
          }

          @Override
          public int size() {
            return names.length - 1;
          }
        };
  }

  /** Returns the files, in the order that they are read. */
  public List<Path> files() {
    return files;
  }

  /** Returns the files' total size when the stream was opened, unless one is a pipe. */
  public OptionalLong length() {
    return totalBytes < 0 ? OptionalLong.empty() : OptionalLong.of(totalBytes);
  }

  /** Returns a position for {@link #seek} to go on from after the latest chunk. */
  public long position() {
    return position;
  }

  /**
   * Closes the previous chunk and returns the next, or null at the end.
   *
   * @throws FileTransferException if a file cannot be read, or has shrunk
   */
  public @Nullable Chunk next() {
    replaceCurrent(null);
    long[] values = FileNative.next(stream.value());
    while (values.length == 1) {
      Parking.await(new Completion(device, values[0], 0), Parking.FOREVER, "waiting for a chunk");
      values = FileNative.next(stream.value());
    }
    if (values.length == 0) {
      return null;
    }
    Chunk chunk = new Chunk(device, files, values);
    replaceCurrent(chunk);
    if (stream.isClosed()) {
      replaceCurrent(null);
    }
    position = chunk.end();
    listener.progressed(chunk.end(), totalBytes);
    return chunk;
  }

  /**
   * Goes to a position in the files laid end to end; in a stream of records, to the first record
   * that starts there or later. A stream over a pipe cannot.
   */
  public void seek(long target) {
    if (target < 0) {
      throw new IndexOutOfBoundsException("position " + target + " is negative");
    }
    FileNative.seek(stream.value(), target);
    position = target;
    Reference.reachabilityFence(this);
  }

  /** Goes back to the start. */
  public void reset() {
    seek(0);
  }

  /** Returns the chunks from the current position on. Its {@code hasNext} calls {@link #next}. */
  @Override
  public Iterator<Chunk> iterator() {
    return new Iterator<>() {
      private @Nullable Chunk fetched;

      @Override
      public boolean hasNext() {
        fetched = fetched == null ? ChunkStream.this.next() : fetched;
        return fetched != null;
      }

      @Override
      public Chunk next() {
        Chunk chunk = hasNext() ? fetched : null;
        if (chunk == null) {
          throw new NoSuchElementException();
        }
        fetched = null;
        return chunk;
      }
    };
  }

  /** Stops reading, and closes the latest chunk. */
  @Override
  public void close() {
    stream.close();
    replaceCurrent(null);
  }

  private void replaceCurrent(@Nullable Chunk chunk) {
    Chunk previous = current.getAndSet(chunk);
    if (previous != null) {
      previous.buffer().close();
    }
  }
}
