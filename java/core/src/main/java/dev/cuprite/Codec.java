package dev.cuprite;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.BiConsumer;
import java.util.function.Function;

/**
 * How Java sees a {@link Job}'s keys or values. It is checked against the compiled job.
 *
 * @param <T> the Java type
 */
public final class Codec<T> {
  // Rust's Kind.
  private static final int OPAQUE = 0;
  private static final int INTEGER = 1;
  private static final int REAL = 3;

  /** The one value of {@link #NONE}. */
  public enum None {
    NONE
  }

  /** For {@code cuprite::Bytes}. */
  public static final Codec<byte[]> BYTES = variable(Codec::remaining, bytes -> bytes);

  /** For {@code cuprite::Bytes} that hold UTF-8. Other bytes read as U+FFFD. */
  public static final Codec<String> STRING =
      variable(cell -> new String(remaining(cell), UTF_8), text -> text.getBytes(UTF_8));

  /** For {@code int} and {@code unsigned}. */
  public static final Codec<Integer> INT =
      fixed(4, INTEGER, ByteBuffer::getInt, ByteBuffer::putInt);

  /** For {@code long long} and the other 64-bit integers. */
  public static final Codec<Long> LONG =
      fixed(8, INTEGER, ByteBuffer::getLong, ByteBuffer::putLong);

  /** For {@code float}. */
  public static final Codec<Float> FLOAT =
      fixed(4, REAL, ByteBuffer::getFloat, ByteBuffer::putFloat);

  /** For {@code double}. */
  public static final Codec<Double> DOUBLE =
      fixed(8, REAL, ByteBuffer::getDouble, ByteBuffer::putDouble);

  /** For {@code cuprite::None}. */
  public static final Codec<None> NONE = fixed(0, cell -> None.NONE, (cell, none) -> {});

  /** Negative for byte strings. */
  final int width;

  final int kind;
  final Function<ByteBuffer, T> reader;
  final Function<T, byte[]> writer;

  private Codec(int width, int kind, Function<ByteBuffer, T> reader, Function<T, byte[]> writer) {
    this.width = width;
    this.kind = kind;
    this.reader = requireNonNull(reader, "reader");
    this.writer = requireNonNull(writer, "writer");
  }

  /**
   * For a struct, or any other type of this size. Each function gets a little-endian buffer of just
   * that many bytes, padding included.
   */
  public static <T> Codec<T> fixed(
      int bytes, Function<ByteBuffer, T> reader, BiConsumer<ByteBuffer, T> writer) {
    if (bytes < 0) {
      throw new IllegalArgumentException("the size is " + bytes + ", and must not be negative");
    }
    return fixed(bytes, OPAQUE, reader, requireNonNull(writer, "writer"));
  }

  private static <T> Codec<T> fixed(
      int bytes, int kind, Function<ByteBuffer, T> reader, BiConsumer<ByteBuffer, T> writer) {
    return new Codec<>(
        bytes,
        kind,
        reader,
        value -> {
          byte[] cell = new byte[bytes];
          writer.accept(ByteBuffer.wrap(cell).order(ByteOrder.LITTLE_ENDIAN), value);
          return cell;
        });
  }

  /** For {@code cuprite::Bytes}. The reader gets a little-endian buffer of one string's bytes. */
  public static <T> Codec<T> variable(Function<ByteBuffer, T> reader, Function<T, byte[]> writer) {
    return new Codec<>(-1, OPAQUE, reader, writer);
  }

  /** Returns the size of a value in bytes, or -1 for byte strings. */
  public int width() {
    return width;
  }

  private static byte[] remaining(ByteBuffer cell) {
    byte[] bytes = new byte[cell.remaining()];
    cell.get(bytes);
    return bytes;
  }
}
