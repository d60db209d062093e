package dev.cuprite;

import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/**
 * A job's pairs, on the device as far as they fit. Those of a job that only maps are in the order
 * of the input. Otherwise they are in the order of the keys that {@code map} emitted: numbers by
 * value, all else by bytes. Any thread may read a result, any number of times, until it is closed.
 *
 * @param <K> the type of the keys
 * @param <V> the type of the values
 */
public final class Result<K, V> implements Iterable<Map.Entry<K, V>>, AutoCloseable {
  private static final int PAGE_ROWS = 1 << 16;

  private final Job<K, V> job;
  private final NativeHandle handle;

  /** The number of rows, then the counters. */
  private final long[] summary;

  Result(Job<K, V> job, long handle) {
    this.job = job;
    this.handle = new NativeHandle(handle);
    summary = JobNative.summary(handle);
  }

  /** Returns the number of pairs. */
  public long size() {
    return summary[0];
  }

  /** Returns what the job added to a counter, from 0 to 15, with {@code emit.count}. */
  public long counter(int index) {
    return summary[1 + Objects.checkIndex(index, summary.length - 1)];
  }

  /** Returns the names of the input's files, by the number that records carry. */
  public List<String> files() {
    String names = call(JobNative::files);
    return names.isEmpty() ? List.of() : Arrays.stream(names.split("\0")).toList();
  }

  /** Downloads all keys. */
  public Column<K> keys() {
    return keys(0, size());
  }

  /** Downloads the keys of the rows from {@code from} up to {@code to}; at most 2 GiB at a time. */
  public Column<K> keys(long from, long to) {
    return column(job.keyCodec, false, from, to);
  }

  /** Downloads all values. */
  public Column<V> values() {
    return values(0, size());
  }

  /** Downloads the values of the rows from {@code from} up to {@code to}. */
  public Column<V> values(long from, long to) {
    return column(job.valueCodec, true, from, to);
  }

  /** Copies the keys, end to end, to a new buffer that the caller closes. */
  public <A> DeviceBuffer<A> keyBuffer(ElementType<A> type) {
    return buffer(false, type);
  }

  /** Copies the values, end to end, to a new buffer that the caller closes. */
  public <A> DeviceBuffer<A> valueBuffer(ElementType<A> type) {
    return buffer(true, type);
  }

  /** Gives the pairs in order, downloading some thousands at a time. */
  @Override
  public Iterator<Map.Entry<K, V>> iterator() {
    return new Iterator<>() {
      private List<K> keys = List.of();
      private List<V> values = List.of();
      private long row;

      @Override
      public boolean hasNext() {
        return row < size();
      }

      @Override
      public Map.Entry<K, V> next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        int inPage = (int) (row % PAGE_ROWS);
        if (inPage == 0) {
          long end = Math.min(size(), row + PAGE_ROWS);
          keys = keys(row, end);
          values = values(row, end);
        }
        row++;
        return Map.entry(keys.get(inPage), values.get(inPage));
      }
    };
  }

  /** The same, as a stream. */
  public Stream<Map.Entry<K, V>> stream() {
    return StreamSupport.stream(
        Spliterators.spliterator(iterator(), size(), Spliterator.ORDERED), false);
  }

  /**
   * Returns the pairs in order.
   *
   * @throws IllegalStateException if a key occurs twice
   */
  public Map<K, V> toMap() {
    Map<K, V> map = new LinkedHashMap<>();
    for (Map.Entry<K, V> pair : this) {
      if (map.put(pair.getKey(), pair.getValue()) != null) {
        throw new IllegalStateException(
            "the key " + pair.getKey() + " occurs more than once; use toGroups or stream");
      }
    }
    return map;
  }

  /** Returns each key's values, in order. */
  public Map<K, List<V>> toGroups() {
    Map<K, List<V>> groups = new LinkedHashMap<>();
    K key = null;
    for (Map.Entry<K, V> pair : this) {
      // Arrays are equal only to themselves.
      key = key != null && Objects.deepEquals(key, pair.getKey()) ? key : pair.getKey();
      groups.computeIfAbsent(key, unused -> new ArrayList<>()).add(pair.getValue());
    }
    return groups;
  }

  /** Returns the pairs with the largest values, largest first. Equal ones keep their order. */
  public List<Map.Entry<K, V>> top(int count) {
    try (Result<K, V> first = largestFirst(count)) {
      return first.stream().toList();
    }
  }

  /** As {@link #top}, as a new result that the caller closes. */
  public Result<K, V> largestFirst(long count) {
    if (count < 0) {
      throw new IllegalArgumentException("the count is " + count + ", and must not be negative");
    }
    return sorted(true, true, count);
  }

  /** Returns a new result, which the caller closes. Equal keys keep their order. */
  public Result<K, V> sortedByKey() {
    return sorted(false, false, Long.MAX_VALUE);
  }

  /** Returns a new result, smallest value first, which the caller closes. */
  public Result<K, V> sortedByValue() {
    return sorted(true, false, Long.MAX_VALUE);
  }

  /**
   * Replaces a file, whole or not at all, with a line for each pair and a tab between key and
   * value. Tabs, line ends and backslashes are escaped, and structs written in hexadecimal.
   */
  public void writeTo(Path file) {
    JobNative.write(handle(), FileNative.name(file));
    Reference.reachabilityFence(this);
  }

  /** A job that is reading the result goes on. */
  @Override
  public void close() {
    handle.close();
  }

  /** Its user keeps this result reachable. */
  long handle() {
    return handle.value();
  }

  private Result<K, V> sorted(boolean values, boolean descending, long limit) {
    return new Result<>(job, call(result -> JobNative.sorted(result, values, descending, limit)));
  }

  private <A> DeviceBuffer<A> buffer(boolean values, ElementType<A> type) {
    int width = (values ? job.valueCodec : job.keyCodec).width;
    if (width < 0 || width % type.bytes() != 0) {
      throw new IllegalArgumentException(
          (width < 0 ? "byte strings" : "cells of " + width + " bytes")
              + " are not whole "
              + type
              + " elements; read them as a Column");
    }
    return adopt(call(result -> JobNative.column(result, values, 0, size())), 0, type);
  }

  private <T> Column<T> column(Codec<T> codec, boolean values, long from, long to) {
    Objects.checkFromToIndex(from, to, size());
    if (from == to) {
      return Column.of(codec, List.of());
    }
    long[] copies = call(result -> JobNative.column(result, values, from, to));
    try (DeviceBuffer<byte[]> data = adopt(copies, 0, ElementType.BYTE);
        DeviceBuffer<long[]> offsets =
            codec.width < 0 ? adopt(copies, 2, ElementType.LONG) : null) {
      if (Math.max(data.bytes(), to - from) > Integer.MAX_VALUE - 16) {
        throw new IllegalArgumentException(
            "a Column holds under 2 GiB, and these %d rows have %d bytes; read fewer at a time"
                .formatted(to - from, data.bytes()));
      }
      long[] starts = offsets == null ? new long[0] : offsets.toArray();
      return new Column<>(codec, (int) (to - from), data.toArray(), starts);
    }
  }

  private <A> DeviceBuffer<A> adopt(long[] copies, int at, ElementType<A> type) {
    return job.device.own(copies[at + 1], type, copies[at] / type.bytes());
  }

  private <T> T call(LongFunction<T> action) {
    try {
      return action.apply(handle());
    } finally {
      Reference.reachabilityFence(this);
    }
  }
}
