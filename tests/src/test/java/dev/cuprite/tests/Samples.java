package dev.cuprite.tests;

import static dev.cuprite.ElementType.BFLOAT16;
import static dev.cuprite.ElementType.BYTE;
import static dev.cuprite.ElementType.DOUBLE;
import static dev.cuprite.ElementType.FLOAT;
import static dev.cuprite.ElementType.HALF;
import static dev.cuprite.ElementType.INT;
import static dev.cuprite.ElementType.LONG;
import static dev.cuprite.ElementType.SHORT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cuprite.ElementType;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;

/** Data for tests. */
final class Samples {
  static final long SEED = Long.getLong("cuprite.seed", 1);

  /** Whether random tests take their long form. */
  static final boolean AT_LENGTH = Boolean.getBoolean("cuprite.long");

  private static final Map<ElementType<?>, Class<?>> PRIMITIVES =
      Map.of(
          BYTE,
          byte.class,
          SHORT,
          short.class,
          INT,
          int.class,
          LONG,
          long.class,
          FLOAT,
          float.class,
          DOUBLE,
          double.class,
          HALF,
          short.class,
          BFLOAT16,
          short.class);

  private Samples() {}

  static List<ElementType<?>> types() {
    return List.of(BYTE, SHORT, INT, LONG, FLOAT, DOUBLE, HALF, BFLOAT16);
  }

  @SuppressWarnings("unchecked")
  static <A> A zeroed(ElementType<A> type, int length) {
    return (A) Array.newInstance(PRIMITIVES.get(type), length);
  }

  /** Random bits, the same for the same length and salt. */
  static <A> A noise(ElementType<A> type, int length, long salt) {
    ByteBuffer bits = ByteBuffer.allocate(length * type.bytes() + 8);
    SplittableRandom random = new SplittableRandom(length + (salt << 32));
    while (bits.remaining() >= 8) {
      bits.putLong(random.nextLong());
    }
    bits.clear();
    A array = zeroed(type, length);
    if (array instanceof byte[] bytes) {
      bits.get(bytes);
    } else if (array instanceof short[] shorts) {
      bits.asShortBuffer().get(shorts);
    } else if (array instanceof int[] ints) {
      bits.asIntBuffer().get(ints);
    } else if (array instanceof long[] longs) {
      bits.asLongBuffer().get(longs);
    } else if (array instanceof float[] floats) {
      bits.asFloatBuffer().get(floats);
    } else {
      bits.asDoubleBuffer().get((double[]) array);
    }
    return array;
  }

  /** For arrays too long to print. */
  static void assertSame(Object actual, Object expected, String what) {
    if (!Objects.deepEquals(actual, expected)) {
      assertThat(Array.getLength(actual)).as(what).isEqualTo(Array.getLength(expected));
      int at = 0;
      while (Array.get(actual, at).equals(Array.get(expected, at))) {
        at++;
      }
      assertThat(Array.get(actual, at))
          .as("%s, element %d of %d", what, at, Array.getLength(actual))
          .isEqualTo(Array.get(expected, at));
    }
  }
}
