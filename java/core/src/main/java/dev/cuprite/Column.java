package dev.cuprite;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.AbstractList;
import java.util.List;
import java.util.Objects;
import java.util.RandomAccess;

/**
 * Keys or values on the Java heap, packed end to end. It cannot be changed, and makes an object
 * only for a row that is asked for.
 *
 * @param <T> the Java type
 */
public final class Column<T> extends AbstractList<T> implements RandomAccess {
  final Codec<T> codec;
  final byte[] data;

  /** Empty unless the cells are byte strings. */
  final long[] offsets;

  private final int size;

  Column(Codec<T> codec, int size, byte[] data, long[] offsets) {
    this.codec = codec;
    this.size = size;
    this.data = data;
    this.offsets = offsets;
  }

  /** Packs values, for {@link Input#pairs}. */
  public static <T> Column<T> of(Codec<T> codec, List<? extends T> values) {
    List<T> rows = List.copyOf(values);
    ByteArrayOutputStream data = new ByteArrayOutputStream();
    long[] offsets = new long[codec.width < 0 ? rows.size() + 1 : 0];
    for (int row = 0; row < rows.size(); row++) {
      data.writeBytes(codec.writer.apply(rows.get(row)));
      if (codec.width < 0) {
        offsets[row + 1] = data.size();
      }
    }
    return new Column<>(codec, rows.size(), data.toByteArray(), offsets);
  }

  /** Copies the remaining parts of what {@link #data} and {@link #offsets} gave. */
  public static <T> Column<T> of(Codec<T> codec, int size, ByteBuffer data, LongBuffer offsets) {
    byte[] bytes = new byte[data.remaining()];
    long[] starts = new long[offsets.remaining()];
    data.duplicate().get(bytes);
    offsets.duplicate().get(starts);
    Column<T> column = new Column<>(codec, size, bytes, starts);
    boolean fits = size >= 0 && starts.length == (codec.width < 0 ? size + 1L : 0);
    fits = fits && column.start(0) == 0 && column.start(size) == bytes.length;
    for (int row = 1; row < starts.length; row++) {
      fits &= starts[row - 1] <= starts[row];
    }
    if (!fits) {
      throw new IllegalArgumentException(
          "%d bytes and %d offsets are not %d rows; pass what a Column of the same Codec gave"
              .formatted(bytes.length, starts.length, size));
    }
    return column;
  }

  @Override
  public int size() {
    return size;
  }

  @Override
  public T get(int row) {
    return codec.reader.apply(cell(row));
  }

  /** Returns one row's bytes, little-endian and read-only. */
  public ByteBuffer cell(int row) {
    int start = (int) start(Objects.checkIndex(row, size));
    return data().slice(start, (int) start(row + 1) - start).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Returns all rows' bytes, little-endian and read-only: {@code data().asLongBuffer()}, say. */
  public ByteBuffer data() {
    return ByteBuffer.wrap(data).asReadOnlyBuffer().order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Returns where each byte string starts and the last ends; nothing if the width is fixed. */
  public LongBuffer offsets() {
    return LongBuffer.wrap(offsets).asReadOnlyBuffer();
  }

  private long start(int row) {
    return codec.width < 0 ? offsets[row] : (long) row * codec.width;
  }
}
