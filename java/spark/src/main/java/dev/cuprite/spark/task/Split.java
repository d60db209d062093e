package dev.cuprite.spark.task;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/**
 * What one task reads: a range of one file, or several whole files.
 *
 * @param index its place in the input
 * @param firstFile the number that its first file's records carry
 * @param files their names, for a {@link Storage}
 * @param from the first byte at which one of its records may start
 * @param to the first at which none does
 */
public record Split(int index, int firstFile, List<String> files, long from, long to)
    implements Serializable {
  /** The order in which one machine reads files. */
  public static final Comparator<String> FILE_ORDER =
      Comparator.comparing(name -> name.getBytes(UTF_8), Arrays::compareUnsigned);

  /** Opening a file takes about as long as reading so much of it. */
  private static final long OPENING_BYTES = 1 << 20;

  /**
   * A file of the input.
   *
   * @param name for a {@link Storage}
   * @param bytes its size
   * @param seekable false if it can be read only from its start
   */
  public record File(String name, long bytes, boolean seekable) {}

  /** Keeps a copy of the list. */
  public Split {
    files = List.copyOf(files);
  }

  /** Cuts large files, and packs small ones, into splits of at most about {@code bytes}. */
  public static List<Split> plan(List<File> input, Format format, long bytes) {
    if (bytes < 1) {
      throw new IllegalArgumentException("a split must have 1 byte or more, not " + bytes);
    }
    List<File> files = input.stream().sorted(Comparator.comparing(File::name, FILE_ORDER)).toList();
    List<Split> splits = new ArrayList<>();
    for (int first = 0, end; first < files.size(); first = end) {
      File file = files.get(first);
      long filled = file.bytes;
      for (end = first + 1; end < files.size(); end++) {
        filled += OPENING_BYTES + files.get(end).bytes;
        if (filled > bytes) {
          break;
        }
      }
      List<String> names = files.subList(first, end).stream().map(File::name).toList();
      long from = 0;
      for (; file.seekable && format.splits() && file.bytes - from > bytes; from += bytes) {
        splits.add(new Split(splits.size(), first, names, from, from + bytes));
      }
      splits.add(new Split(splits.size(), first, names, from, Long.MAX_VALUE));
    }
    return splits;
  }
}
