package dev.cuprite;

import java.util.Objects;

/**
 * Sort, scan, reduce and more over whole buffers of {@code INT}, {@code LONG}, {@code FLOAT} or
 * {@code DOUBLE}, of any length. Each is a command like any other, and needs no compiler.
 *
 * <p>Numbers are ordered as by {@link java.util.Arrays#sort} and equal as by {@link Double#equals}.
 * An output must not overlap another operand, unless its method says so. Scratch memory is taken at
 * the call, which throws {@link OutOfDeviceMemoryException} with nothing queued if there is none.
 *
 * <p>Where the number of results depends on the data, it goes to {@code count}, which is one long.
 * The outputs must then have room for the whole input, and keep their content past the count.
 */
public final class Algorithms {
  /** The order is that of the native reader. */
  enum Code {
    REDUCE,
    PREFIX_SUM,
    SORT,
    SORT_PAIRS,
    TOP_K,
    REDUCE_BY_KEY,
    UNIQUE,
    SELECT,
    HISTOGRAM,
    RANDOM,
    CLOCK
  }

  private Algorithms() {}

  /** Writes the sum to the one element of {@code out}. Integers wrap around. */
  public static <A> Request sum(CommandQueue queue, DeviceBuffer<A> in, DeviceBuffer<A> out) {
    return reduce(queue, in, Reduction.SUM, out);
  }

  /** Writes the least element, as {@link Math#min} finds it; of none, the type's greatest value. */
  public static <A> Request min(CommandQueue queue, DeviceBuffer<A> in, DeviceBuffer<A> out) {
    return reduce(queue, in, Reduction.MIN, out);
  }

  /** Writes the greatest element, as {@link Math#max} finds it; of none, the type's least value. */
  public static <A> Request max(CommandQueue queue, DeviceBuffer<A> in, DeviceBuffer<A> out) {
    return reduce(queue, in, Reduction.MAX, out);
  }

  /** Writes the sum, the least or the greatest element to the one element of {@code out}. */
  @SuppressWarnings("EnumOrdinal") // The native reader has the same order.
  public static <A> Request reduce(
      CommandQueue queue, DeviceBuffer<A> in, Reduction reduction, DeviceBuffer<A> out) {
    return submit(queue, Code.REDUCE, reduction.ordinal(), in, out);
  }

  /** Sets {@code out[i]} to the sum of {@code in[0]} to {@code in[i]}. The two may be the same. */
  public static <A> Request inclusiveSum(
      CommandQueue queue, DeviceBuffer<A> in, DeviceBuffer<A> out) {
    return submit(queue, Code.PREFIX_SUM, 1, in, out);
  }

  /**
   * Sets {@code out[i]} to the sum of the elements before {@code in[i]}. The two may be the same.
   */
  public static <A> Request exclusiveSum(
      CommandQueue queue, DeviceBuffer<A> in, DeviceBuffer<A> out) {
    return submit(queue, Code.PREFIX_SUM, 0, in, out);
  }

  /** Sorts in place: -0.0 before 0.0, and NaNs last. */
  public static <A> Request sort(CommandQueue queue, DeviceBuffer<A> keys) {
    return submit(queue, Code.SORT, 0, keys);
  }

  /** Sorts in place, in the reverse order of {@link #sort}. */
  public static <A> Request sortDescending(CommandQueue queue, DeviceBuffer<A> keys) {
    return submit(queue, Code.SORT, 1, keys);
  }

  /**
   * Sorts keys in place and moves their values along. Equal keys keep their order; so do NaNs,
   * which all become {@link Double#NaN} or {@link Float#NaN}.
   */
  public static Request sortPairs(
      CommandQueue queue, DeviceBuffer<?> keys, DeviceBuffer<?> values) {
    return submit(queue, Code.SORT_PAIRS, 0, keys, values);
  }

  /** As {@link #sortPairs}, greatest key first. Equal keys still keep their order. */
  public static Request sortPairsDescending(
      CommandQueue queue, DeviceBuffer<?> keys, DeviceBuffer<?> values) {
    return submit(queue, Code.SORT_PAIRS, 1, keys, values);
  }

  /**
   * Fills {@code out} with the greatest elements, greatest first, and {@code indices} with their
   * places in the input. Of equal elements the earlier comes first.
   */
  public static <A> Request topK(
      CommandQueue queue, DeviceBuffer<A> in, DeviceBuffer<A> out, DeviceBuffer<long[]> indices) {
    return submit(queue, Code.TOP_K, 1, in, out, indices);
  }

  /** As {@link #topK}, for the least elements, least first. */
  public static <A> Request bottomK(
      CommandQueue queue, DeviceBuffer<A> in, DeviceBuffer<A> out, DeviceBuffer<long[]> indices) {
    return submit(queue, Code.TOP_K, 0, in, out, indices);
  }

  /**
   * Writes one key and one reduced value for each run of equal keys. To get one for each distinct
   * key, call {@link #sortPairs} first.
   */
  @SuppressWarnings("EnumOrdinal") // The native reader has the same order.
  public static <K, V> Request reduceByKey(
      CommandQueue queue,
      DeviceBuffer<K> keys,
      DeviceBuffer<V> values,
      Reduction reduction,
      DeviceBuffer<K> outKeys,
      DeviceBuffer<V> outValues,
      DeviceBuffer<long[]> count) {
    return submit(
        queue, Code.REDUCE_BY_KEY, reduction.ordinal(), keys, values, outKeys, outValues, count);
  }

  /** Writes one element for each run of equal ones. */
  public static <A> Request unique(
      CommandQueue queue, DeviceBuffer<A> in, DeviceBuffer<A> out, DeviceBuffer<long[]> count) {
    return submit(queue, Code.UNIQUE, 0, in, out, count);
  }

  /** As {@link #unique}, and writes each run's length. */
  public static <A> Request runLengths(
      CommandQueue queue,
      DeviceBuffer<A> in,
      DeviceBuffer<A> out,
      DeviceBuffer<long[]> lengths,
      DeviceBuffer<long[]> count) {
    return submit(queue, Code.UNIQUE, 1, in, out, lengths, count);
  }

  /** Writes the elements whose flag is not 0, in their order. */
  public static <A> Request select(
      CommandQueue queue,
      DeviceBuffer<A> in,
      DeviceBuffer<byte[]> flags,
      DeviceBuffer<A> out,
      DeviceBuffer<long[]> count) {
    return submit(queue, Code.SELECT, 0, in, flags, out, count);
  }

  /**
   * Cuts the range from {@code lower} up to, but without, {@code upper} into as many equal bins as
   * {@code counts} holds, and writes how many elements fall in each. Others, and NaNs, are left
   * out. For integers the bounds are whole numbers.
   */
  public static Request histogram(
      CommandQueue queue,
      DeviceBuffer<?> in,
      Number lower,
      Number upper,
      DeviceBuffer<long[]> counts) {
    return submit(queue, Code.HISTOGRAM, 0, in, lower, upper, counts);
  }

  /**
   * Fills with a seed's sequence from {@code offset} on: integers over their whole range, floats
   * from 0 up to 1. It is the same on every device, and not for cryptography.
   */
  public static Request fillUniform(
      CommandQueue queue, DeviceBuffer<?> out, long seed, long offset) {
    return submit(queue, Code.RANDOM, 0, out, seed, offset);
  }

  /** As {@link #fillUniform}, with floats or doubles of mean 0 and standard deviation 1. */
  public static Request fillNormal(
      CommandQueue queue, DeviceBuffer<?> out, long seed, long offset) {
    return submit(queue, Code.RANDOM, 1, out, seed, offset);
  }

  @SuppressWarnings("EnumOrdinal") // The native reader has the same order.
  static Request submit(CommandQueue queue, Code code, int variant, Object... operands) {
    CommandWriter commands = new CommandWriter(CommandWriter.wordsFor(operands));
    commands.algorithm(code.ordinal(), variant);
    for (Object operand : operands) {
      commands.argument(Objects.requireNonNull(operand));
    }
    return new Request(queue.submit(commands.finish()));
  }
}
