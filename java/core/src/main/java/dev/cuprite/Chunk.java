package dev.cuprite;

import java.nio.file.Path;
import java.util.AbstractList;
import java.util.List;
import java.util.Objects;

/** A piece of a {@link ChunkStream}, in device memory. */
public final class Chunk {
  /**
   * A stretch of a chunk that came from one file. It is never empty.
   *
   * @param file the file
   * @param position where it starts in the file
   * @param offset where it starts in the chunk
   * @param length its size in bytes
   */
  public record Part(Path file, long position, long offset, long length) {}

  private static final int HEAD = 3;
  private static final int PART = 4;

  private final DeviceBuffer<byte[]> buffer;
  private final List<Path> files;

  /** As {@link FileNative#next} gives them. */
  private final long[] values;

  Chunk(Device device, List<Path> files, long[] values) {
    this.files = files;
    this.values = values;
    buffer = new DeviceBuffer<>(device, new NativeHandle(values[1]), ElementType.BYTE, values[0]);
  }

  /**
   * Returns the bytes. The stream closes this buffer when it is asked for the next chunk; work that
   * was submitted by then keeps the memory, and its content, for as long as it needs.
   */
  public DeviceBuffer<byte[]> buffer() {
    return buffer;
  }

  /** Returns which bytes came from which file, in order. */
  public List<Part> parts() {
    return new AbstractList<>() {
      @Override
      public Part get(int index) {
        int at = HEAD + PART * Objects.checkIndex(index, size());
        return new Part(
            files.get((int) values[at]), values[at + 1], values[at + 2], values[at + 3]);
      }

      @Override
      public int size() {
        return (values.length - HEAD) / PART;
      }
    };
  }

  /** How far into the stream it ends. */
  long end() {
    return values[2];
  }
}
