package dev.cuprite.bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Word count as fast as plain Java goes, for a {@link Corpus}. Each core reads blocks into its own
 * open-addressed tables, with short keys in the slots and no object for a word, and the tables are
 * merged in parallel by partition. It leaves its result unsorted.
 */
final class TunedCounter {
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final int BLOCK_BYTES = 1 << 20;
  private static final int LONGEST_LINE = 1 << 13;
  private static final int PARTITION_BITS = 6;

  /** In one partition. All of them hold a million words, and fifty million do not fill the heap. */
  private static final int MOST_OWN_WORDS = 24_000;

  /** Each character's lower case, or 0 if it is no part of a word. */
  private static final char[] LOWER = new char[1 << 16];

  static {
    for (int c = 0; c < LOWER.length; c++) {
      int type = Character.getType(c);
      boolean inWord = type >= Character.UPPERCASE_LETTER && type <= Character.OTHER_NUMBER;
      LOWER[c] = inWord ? Character.toLowerCase((char) c) : 0;
    }
  }

  /** Enough of a result to compare two. */
  record Digest(long distinct, long words, long sumOfSquares) {
    static Digest of(LongStream counts) {
      return counts
          .mapToObj(n -> new Digest(1, n, n * n))
          .reduce(new Digest(0, 0, 0), Digest::plus);
    }

    Digest plus(Digest other) {
      return new Digest(
          distinct + other.distinct, words + other.words, sumOfSquares + other.sumOfSquares);
    }
  }

  private record Block(Path file, long start) {}

  private final Table[] tables = newTables();
  private final Table[] merged;
  private final byte[] text = new byte[BLOCK_BYTES + LONGEST_LINE];
  private final byte[] word = new byte[2 * LONGEST_LINE];

  private TunedCounter(Table[] merged) {
    this.merged = merged;
  }

  private static Table[] newTables() {
    return Stream.generate(Table::new).limit(1 << PARTITION_BITS).toArray(Table[]::new);
  }

  static Digest count(List<Path> files) {
    Queue<Block> blocks = new ConcurrentLinkedQueue<>();
    for (Path file : files) {
      for (long start = 0, size = file.toFile().length(); start < size; start += BLOCK_BYTES) {
        blocks.add(new Block(file, start));
      }
    }
    Table[] merged = newTables();
    IntStream.range(0, Runtime.getRuntime().availableProcessors())
        .parallel()
        .forEach(core -> new TunedCounter(merged).read(blocks, core));
    return Arrays.stream(merged)
        .parallel()
        .map(table -> Digest.of(table.counts()))
        .reduce(Digest::plus)
        .orElseThrow();
  }

  /** A block has the lines that start after its first byte, and the first block the first line. */
  private void read(Queue<Block> blocks, int core) {
    for (Block block = blocks.poll(); block != null; block = blocks.poll()) {
      try (FileChannel in = FileChannel.open(block.file)) {
        int size = in.read(ByteBuffer.wrap(text), block.start);
        countWords(block.start == 0 ? 0 : nextLine(0, size), nextLine(BLOCK_BYTES, size));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      handOver(MOST_OWN_WORDS, core);
    }
    handOver(0, core);
  }

  /** Merges the tables with more words than that. Each core starts at another. */
  private void handOver(int words, int core) {
    for (int i = 0; i < tables.length; i++) {
      int partition = (i + 5 * core) % tables.length;
      if (tables[partition].size > words) {
        merged[partition].merge(tables[partition]);
        tables[partition] = new Table();
      }
    }
  }

  private int nextLine(int from, int size) {
    int at = from;
    while (at < size && text[at] != '\n') {
      at++;
    }
    return Math.min(at + 1, size);
  }

  private void countWords(int from, int to) {
    int length = 0;
    for (int at = from; at < to; ) {
      int code = text[at++];
      if (code < -0x20) {
        code = (code & 0x1f) << 6 | (text[at++] & 0x3f);
      } else if (code < 0) {
        code = (code & 0xf) << 12 | (text[at] & 0x3f) << 6 | (text[at + 1] & 0x3f);
        at += 2;
      }
      int lower = LOWER[code];
      if (lower >= 0x80) {
        word[length++] = (byte) (lower >> 8);
      }
      if (lower != 0) {
        word[length++] = (byte) lower;
      } else if (length > 0) {
        LONGS.set(word, length, 0L);
        LONGS.set(word, length + 8, 0L);
        long hash = 0;
        for (int i = 0; i < length; i += 8) {
          hash = (hash ^ hash >>> 32 ^ (long) LONGS.get(word, i)) * 0x9e3779b97f4a7c15L;
        }
        long head = (hash >>> 32 << 32) | length;
        tables[(int) (hash >>> -PARTITION_BITS)].add(
            head, (long) LONGS.get(word, 0), (long) LONGS.get(word, 8), word, 0, 1);
        length = 0;
      }
    }
  }

  /** A slot is the hash and length, the key's first 8 bytes, its next 8 or its place, a count. */
  private static final class Table {
    private static final int INLINE_BYTES = 16;

    private long[] slots = new long[4 * 64];
    private byte[] arena = new byte[0];
    private int size;
    private int arenaSize;

    void add(long head, long first, long second, byte[] key, int from, long count) {
      int length = (int) head;
      int at = home(head);
      for (; slots[at] != 0; at = (at + 4) & (slots.length - 1)) {
        if (slots[at] == head && slots[at + 1] == first) {
          int place = (int) slots[at + 2];
          if (length <= INLINE_BYTES
              ? slots[at + 2] == second
              : Arrays.equals(arena, place, place + length, key, from, from + length)) {
            slots[at + 3] += count;
            return;
          }
        }
      }
      slots[at] = head;
      slots[at + 1] = first;
      slots[at + 2] = length <= INLINE_BYTES ? second : store(key, from, length);
      slots[at + 3] = count;
      if (++size > slots.length / 8) {
        grow();
      }
    }

    private int home(long head) {
      return (int) (head >>> 32) * 4 & (slots.length - 1);
    }

    private int store(byte[] key, int from, int length) {
      if (arenaSize + length > arena.length) {
        arena = Arrays.copyOf(arena, 2 * (arenaSize + length));
      }
      System.arraycopy(key, from, arena, arenaSize, length);
      arenaSize += length;
      return arenaSize - length;
    }

    private void grow() {
      long[] old = slots;
      slots = new long[2 * old.length];
      for (int from = 0; from < old.length; from += 4) {
        if (old[from] != 0) {
          int at = home(old[from]);
          while (slots[at] != 0) {
            at = (at + 4) & (slots.length - 1);
          }
          System.arraycopy(old, from, slots, at, 4);
        }
      }
    }

    synchronized void merge(Table other) {
      // Adding a table's slots in order to one that is still to grow piles them up in clusters.
      while (slots.length / 8 < size + other.size) {
        grow();
      }
      long[] from = other.slots;
      for (int at = 0; at < from.length; at += 4) {
        if (from[at] != 0) {
          add(from[at], from[at + 1], from[at + 2], other.arena, (int) from[at + 2], from[at + 3]);
        }
      }
    }

    LongStream counts() {
      return IntStream.range(0, slots.length / 4)
          .mapToLong(i -> slots[4 * i + 3])
          .filter(n -> n > 0);
    }
  }
}
