package dev.cuprite.tests.algorithms;

import static dev.cuprite.ElementType.DOUBLE;
import static dev.cuprite.ElementType.FLOAT;
import static dev.cuprite.ElementType.INT;
import static dev.cuprite.ElementType.LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.Reduction;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Boxed numbers on a device, so that one test serves every type with Java's own equality and order.
 * They lie at an odd offset between two guards, which closing checks.
 */
final class Column implements AutoCloseable {
  static final List<ElementType<?>> TYPES = List.of(INT, LONG, FLOAT, DOUBLE);

  /** Nothing, one tile, and several tiles with a ragged end. */
  static final List<Integer> LENGTHS = List.of(0, 1, 33, 40_003);

  @SuppressWarnings({"unchecked", "rawtypes"})
  static final Comparator<Number> ORDER = (a, b) -> ((Comparable) a).compareTo(b);

  static final int GUARD = 77;

  final DeviceBuffer<Object> buffer;
  private final DeviceBuffer<Object> whole;

  @SuppressWarnings("unchecked")
  Column(Device device, ElementType<?> type, List<? extends Number> values) {
    whole = device.allocate((ElementType<Object>) type, values.size() + 2L);
    Object array = whole.toArray();
    for (int i = 0; i < values.size() + 2; i++) {
      Array.set(array, i, i == 0 || i > values.size() ? GUARD : values.get(i - 1));
    }
    whole.copyFrom(array);
    buffer = whole.slice(1, values.size());
  }

  /** An output, filled with {@link #GUARD}. */
  Column(Device device, ElementType<?> type, int length) {
    this(device, type, Collections.nCopies(length, GUARD));
  }

  DeviceBuffer<long[]> longs() {
    return buffer.as(LONG);
  }

  List<Number> read() {
    return boxed(buffer.toArray());
  }

  /** Checks that the content is {@code expected}, and untouched after that. */
  void startsWith(List<? extends Number> expected) {
    List<Number> actual = read();
    Number guard = box(buffer.elementType(), GUARD);
    for (int i = 0; i < Math.max(actual.size(), expected.size()); i++) {
      Number wanted = i < expected.size() ? expected.get(i) : guard;
      if (!wanted.equals(actual.get(i))) {
        assertThat(actual.get(i)).as("element %d of %s", i, buffer).isEqualTo(wanted);
      }
    }
  }

  @Override
  public void close() {
    try (whole) {
      for (long place : new long[] {0, whole.length() - 1}) {
        assertThat(boxed(whole.slice(place, 1).toArray()).get(0).doubleValue()).isEqualTo(GUARD);
      }
    }
  }

  interface Case {
    void check(ElementType<?> type, int length, Random random);
  }

  static void forEachCase(Case body) {
    TYPES.forEach(type -> LENGTHS.forEach(n -> body.check(type, n, new Random(n))));
  }

  static List<Number> boxed(Object array) {
    return IntStream.range(0, Array.getLength(array))
        .mapToObj(i -> (Number) Array.get(array, i))
        .toList();
  }

  static boolean isFloating(ElementType<?> type) {
    return type.equals(FLOAT) || type.equals(DOUBLE);
  }

  static Number box(ElementType<?> type, Number value) {
    List<Number> forms =
        List.of(value.intValue(), value.longValue(), value.floatValue(), value.doubleValue());
    return forms.get(TYPES.indexOf(type));
  }

  /** Any bits, with many ties and every special value. */
  static List<Number> wild(ElementType<?> type, int length, Random random) {
    List<Number> special =
        switch (TYPES.indexOf(type)) {
          case 0 -> List.of(0, -1, Integer.MIN_VALUE, Integer.MAX_VALUE);
          case 1 -> List.of(0L, -1L, 1L << 32, Long.MIN_VALUE, Long.MAX_VALUE);
          case 2 ->
              List.of(
                  0f, -0f, 1 / 0f, -1 / 0f, Float.NaN, Float.intBitsToFloat(-1), Float.MIN_VALUE);
          default ->
              List.of(
                  0d,
                  -0d,
                  1 / 0d,
                  -1 / 0d,
                  Double.NaN,
                  Double.longBitsToDouble(-1),
                  Double.MIN_VALUE);
        };
    return Stream.generate(
            () -> {
              long bits = random.nextLong();
              List<Number> forms =
                  List.of(
                      (int) bits,
                      bits,
                      Float.intBitsToFloat((int) bits),
                      Double.longBitsToDouble(bits));
              return random.nextBoolean()
                  ? special.get(random.nextInt(special.size()))
                  : forms.get(TYPES.indexOf(type));
            })
        .limit(length)
        .toList();
  }

  /** Numbers whose sum is the same in any order: integers that overflow, and small whole floats. */
  static List<Number> summable(ElementType<?> type, int length, Random random) {
    return isFloating(type)
        ? random.ints(length, -9, 10).mapToObj(i -> box(type, i)).toList()
        : wild(type, length, random);
  }

  /** Runs of equal keys, short ones and some that span tiles. */
  static List<Number> runs(ElementType<?> type, int length, Random random) {
    List<Number> keys = new ArrayList<>();
    for (Number key : wild(type, length, random)) {
      int run = random.nextInt(2000) == 0 ? 17_000 : 1 + random.nextInt(3);
      keys.addAll(Collections.nCopies(Math.min(run, length - keys.size()), key));
    }
    return keys;
  }

  static Number combine(ElementType<?> type, Reduction reduction, Number a, Number b) {
    double x = a.doubleValue();
    double y = b.doubleValue();
    if (isFloating(type)) {
      return box(
          type,
          switch (reduction) {
            case SUM -> x + y;
            case MIN -> Math.min(x, y);
            case MAX -> Math.max(x, y);
          });
    }
    return box(
        type,
        switch (reduction) {
          case SUM -> a.longValue() + b.longValue();
          case MIN -> Math.min(a.longValue(), b.longValue());
          case MAX -> Math.max(a.longValue(), b.longValue());
        });
  }
}
