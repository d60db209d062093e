package dev.cuprite;

import java.nio.file.Path;
import java.util.List;
import java.util.Objects;

/**
 * What a {@link Job} reads. It only describes that, and can be used any number of times.
 *
 * <p>Folders stand for the files in them, in the order of their names. Files are UTF-8 unless
 * {@link Files#binary} says otherwise: a byte order mark is dropped, and UTF-16 and gzip are
 * refused by name.
 */
public sealed class Input {
  // The first of the numbers that jni/src/mapreduce.rs reads.
  private static final long FILES = 0;
  private static final long RANGE = 1;
  private static final long ROWS = 2;
  private static final long RESULT = 3;
  private static final long PAIRS = 4;

  private static final int MOST_OVERLAP = 1 << 20;

  final long[] numbers;

  /** In the form of {@link FileNative#names}. */
  final String paths;

  /** A buffer, a result, or columns. */
  final List<Object> sources;

  private Input(long[] numbers, String paths, List<Object> sources) {
    this.numbers = numbers;
    this.paths = paths;
    this.sources = sources;
  }

  /** Lines, without their LF or CRLF. */
  public static Files lines(Path... paths) {
    return lines(List.of(paths));
  }

  /** The same, of a list. */
  public static Files lines(List<Path> paths) {
    return records(paths, (byte) '\n');
  }

  /** Records that each end with the delimiter, or with their file. */
  public static Files records(List<Path> paths, byte delimiter) {
    return Files.cut(paths, Byte.toUnsignedInt(delimiter), 0);
  }

  /**
   * Each file that is not empty as one record, or as those that the job's {@code recordEnd} cuts. A
   * file has at most 1 GiB.
   */
  public static Files wholeFiles(List<Path> paths) {
    return Files.cut(paths, StreamOptions.BETWEEN_FILES, 0);
  }

  /** For a map that takes a {@code Window}: text that is cut only at ASCII white space. */
  public static Files text(List<Path> paths) {
    return Files.cut(paths, StreamOptions.AFTER_SPACE, 0);
  }

  /**
   * For a map that takes a {@code Window}: text that is cut anywhere, but so that any {@code span}
   * bytes in a row lie wholly in exactly one piece.
   */
  public static Files overlapping(List<Path> paths, int span) {
    if (span < 1 || span > MOST_OVERLAP) {
      throw new IllegalArgumentException(
          "the span is " + span + " bytes, and must be from 1 to " + MOST_OVERLAP);
    }
    return Files.cut(paths, StreamOptions.ANYWHERE, span - 1);
  }

  /** The indices from {@code from} up to, but without, {@code to}. */
  public static Input range(long from, long to) {
    return new Input(new long[] {RANGE, from, to}, "", List.of());
  }

  /** A buffer as rows of so many elements. */
  public static Input rows(TypedBuffer<?> buffer, long columns) {
    if (columns < 1 || buffer.length() % columns != 0) {
      throw new IllegalArgumentException(
          buffer.length() + " elements are not whole rows of " + columns + " columns");
    }
    long width = buffer.length() == 0 ? 1 : columns;
    return new Input(new long[] {ROWS, width}, "", List.of(buffer));
  }

  /** The pairs of another job's result, read where they are. */
  public static Input of(Result<?, ?> result) {
    return new Input(new long[] {RESULT, result.handle()}, "", List.of(result));
  }

  /** Pairs from the host. */
  public static Input pairs(Column<?> keys, Column<?> values) {
    if (keys.size() != values.size()) {
      throw new IllegalArgumentException(
          "there are " + keys.size() + " keys and " + values.size() + " values; they must pair up");
    }
    long[] numbers = {
      PAIRS, keys.size(), keys.codec.width, keys.codec.kind, values.codec.width, values.codec.kind
    };
    return new Input(numbers, "", List.of(keys, values));
  }

  /** Writes the buffers that hold this input, and adds those that it makes to {@code uploaded}. */
  void write(Device device, CommandWriter writer, List<TypedBuffer<?>> uploaded) {
    for (Object source : sources) {
      if (source instanceof TypedBuffer<?> buffer) {
        writer.buffer(buffer);
      } else if (source instanceof Column<?> column) {
        uploaded.add(device.upload(column.data));
        uploaded.add(device.upload(column.offsets));
      }
    }
    uploaded.forEach(writer::buffer);
  }

  /** Input from files. */
  public static final class Files extends Input {
    private static final int BINARY = 3;
    private static final int FROM = 4;
    private static final int TO = 5;
    private static final int FIRST_FILE = 6;

    private Files(long[] numbers, String paths) {
      super(numbers, paths, List.of());
    }

    private static Files cut(List<Path> paths, int cut, int overlap) {
      return new Files(new long[] {FILES, cut, overlap, 0, -1, -1, 0}, FileNative.names(paths));
    }

    /** The bytes as they are: no mark or carriage return is dropped, and nothing is refused. */
    public Files binary() {
      long[] changed = numbers.clone();
      changed[BINARY] = 1;
      return new Files(changed, paths);
    }

    /**
     * Of each file, only the records that start at a byte from {@code from} up to {@code to}.
     * Splits that cover a file give each of its records once, wherever they cut. Of {@link
     * #wholeFiles}, the split with a file's first byte has all of it.
     */
    public Files split(long from, long to) {
      Objects.checkFromToIndex(from, to, Long.MAX_VALUE);
      long[] changed = numbers.clone();
      changed[FROM] = from;
      changed[TO] = to;
      return new Files(changed, paths);
    }

    /**
     * For a part of a longer list of files: records carry {@code first} plus their file's index in
     * {@link Result#files}.
     */
    public Files numberedFrom(int first) {
      long[] changed = numbers.clone();
      changed[FIRST_FILE] = Objects.checkIndex(first, Integer.MAX_VALUE);
      return new Files(changed, paths);
    }
  }
}
