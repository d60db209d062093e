package dev.cuprite.spark.task;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.cuprite.Codec;
import dev.cuprite.Column;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.List;

/**
 * A column as the shuffle handles it. Its packed form is an int that counts the bytes of the cells,
 * then for byte strings an int for each one's length, and then the cells.
 */
final class Cells {
  private static final VarHandle LONG =
      MethodHandles.byteArrayViewVarHandle(long[].class, LITTLE_ENDIAN);
  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, LITTLE_ENDIAN);

  /** 2^64 divided by the golden ratio. */
  private static final long MIX = 0x9e3779b97f4a7c15L;

  private final boolean strings;

  /** With a spare word at the end, so that cells are read a word at a time. */
  private final byte[] data;

  private final int[] starts;

  /** Copies the rows from {@code from} up to {@code to}. */
  Cells(Column<?> column, Codec<?> codec, int from, int to) {
    strings = codec.width() < 0;
    LongBuffer offsets = column.offsets();
    int first = strings ? (int) offsets.get(from) : from * codec.width();
    starts = new int[to - from + 1];
    for (int row = 0; row < starts.length; row++) {
      starts[row] = strings ? (int) offsets.get(from + row) - first : row * codec.width();
    }
    int bytes = starts[to - from];
    data = new byte[bytes + Long.BYTES];
    column.data().get(first, data, 0, bytes);
  }

  /** Returns each row's partition, which depends on its bytes alone. */
  int[] hash(int partitions) {
    int[] targets = new int[starts.length - 1];
    for (int row = 0; row < targets.length; row++) {
      int at = starts[row];
      int left = starts[row + 1] - at;
      long hash = left;
      for (; left > Long.BYTES; at += Long.BYTES, left -= Long.BYTES) {
        hash = mix(hash ^ (long) LONG.get(data, at));
      }
      // A shift by 64 would shift nothing.
      long last = (long) LONG.get(data, at) & ~(-1L << (4 * left) << (4 * left));
      targets[row] = (int) ((((mix(hash ^ last) * MIX) >>> 32) * partitions) >>> 32);
    }
    return targets;
  }

  private static long mix(long word) {
    long product = word * MIX;
    return product ^ (product >>> 32);
  }

  /** Returns how many bytes of cells each partition gets. */
  int[] measure(int[] targets, int partitions) {
    int[] bytes = new int[partitions];
    for (int row = 0; row < targets.length; row++) {
      bytes[targets[row]] += starts[row + 1] - starts[row];
    }
    return bytes;
  }

  int packedSize(int rows, int bytes) {
    return Math.addExact(Integer.BYTES * (strings ? rows + 1 : 1), bytes);
  }

  /** Packs each partition's rows into its block at its position, and advances that. */
  void pack(int[] targets, int[] rows, int[] bytes, byte[][] blocks, int[] positions) {
    int[] lengthsAt = new int[blocks.length];
    for (int target = 0; target < blocks.length; target++) {
      if (rows[target] > 0) {
        INT.set(blocks[target], positions[target], bytes[target]);
        lengthsAt[target] = positions[target] + Integer.BYTES;
        positions[target] += packedSize(rows[target], 0);
      }
    }
    for (int row = 0; row < targets.length; row++) {
      int target = targets[row];
      byte[] block = blocks[target];
      int start = starts[row];
      int length = starts[row + 1] - start;
      int at = positions[target];
      if (strings) {
        INT.set(block, lengthsAt[target], length);
        lengthsAt[target] += Integer.BYTES;
      }
      if (length <= Long.BYTES && at <= block.length - Long.BYTES) {
        // What this writes too far is overwritten by what follows.
        LONG.set(block, at, (long) LONG.get(data, start));
      } else {
        System.arraycopy(data, start, block, at, length);
      }
      positions[target] = at + length;
    }
  }

  /** Joins the packed column at each block's position, and advances that. */
  static <T> Column<T> unpack(Codec<T> codec, List<ByteBuffer> blocks, int[] rows) {
    int bytes = blocks.stream().mapToInt(block -> block.getInt(block.position())).sum();
    int size = Arrays.stream(rows).sum();
    ByteBuffer data = ByteBuffer.allocate(bytes);
    long[] offsets = new long[codec.width() < 0 ? size + 1 : 0];
    for (int i = 0, row = 0; i < rows.length; i++) {
      ByteBuffer block = blocks.get(i);
      int length = block.getInt();
      for (int end = row + rows[i]; codec.width() < 0 && row < end; row++) {
        offsets[row + 1] = offsets[row] + block.getInt();
      }
      data.put(block.slice(block.position(), length));
      block.position(block.position() + length);
    }
    return Column.of(codec, size, data.flip(), LongBuffer.wrap(offsets));
  }
}
