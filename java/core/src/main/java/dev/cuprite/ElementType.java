package dev.cuprite;

import java.lang.reflect.Array;

/**
 * What a buffer holds.
 *
 * @param <A> the Java array that holds such elements
 */
public final class ElementType<A> {
  /** For {@code char}, {@code unsigned char} and {@code bool}. */
  public static final ElementType<byte[]> BYTE = new ElementType<>(0, "BYTE", 1, byte[].class);

  /** For {@code short} and {@code unsigned short}. */
  public static final ElementType<short[]> SHORT = new ElementType<>(1, "SHORT", 2, short[].class);

  /** For {@code int} and {@code unsigned}. */
  public static final ElementType<int[]> INT = new ElementType<>(2, "INT", 4, int[].class);

  /** For {@code long long}, {@code size_t} and the other 64-bit integers. */
  public static final ElementType<long[]> LONG = new ElementType<>(3, "LONG", 8, long[].class);

  /** For {@code float}. */
  public static final ElementType<float[]> FLOAT = new ElementType<>(4, "FLOAT", 4, float[].class);

  /** For {@code double}. */
  public static final ElementType<double[]> DOUBLE =
      new ElementType<>(5, "DOUBLE", 8, double[].class);

  /** For {@code __half}; Java sees the bits. */
  public static final ElementType<short[]> HALF = new ElementType<>(6, "HALF", 2, short[].class);

  /** For {@code __nv_bfloat16}; Java sees the bits. */
  public static final ElementType<short[]> BFLOAT16 =
      new ElementType<>(7, "BFLOAT16", 2, short[].class);

  /** Its place in Rust's {@code Element}. */
  final int code;

  final Class<A> arrayClass;
  private final String name;
  private final int bytes;

  private ElementType(int code, String name, int bytes, Class<A> arrayClass) {
    this.code = code;
    this.name = name;
    this.bytes = bytes;
    this.arrayClass = arrayClass;
  }

  /** Returns the size of one element. */
  public int bytes() {
    return bytes;
  }

  A newArray(int length) {
    return arrayClass.cast(Array.newInstance(arrayClass.getComponentType(), length));
  }

  /** Generics are erased, and native code must never take one kind of array for another. */
  int lengthOf(Object array) {
    if (array.getClass() != arrayClass) {
      throw new IllegalArgumentException(
          "a buffer of "
              + name
              + " needs a "
              + arrayClass.getSimpleName()
              + ", not a "
              + array.getClass().getSimpleName());
    }
    return Array.getLength(array);
  }

  @Override
  public String toString() {
    return name;
  }
}
