package dev.cuprite;

import static java.util.stream.Collectors.joining;

import java.util.Arrays;
import java.util.List;

/**
 * A kernel's name and parameters.
 *
 * @param name what to pass to {@link Program#kernel}
 * @param parameters in order
 */
public record KernelSignature(String name, List<Parameter> parameters) {
  /**
   * One parameter, as the compiler described it.
   *
   * @param type as messages show it, such as {@code const float*}
   * @param kind how it is passed
   * @param primitive the Java type of a scalar, or of a buffer's array elements; {@code void.class}
   *     for the other kinds, and for a pointer that takes any buffer
   * @param bytes its size
   */
  public record Parameter(String type, Kind kind, Class<?> primitive, int bytes) {}

  /** How a parameter is passed. */
  public enum Kind {
    /** A number, an enum or a {@code bool}. */
    SCALAR,
    /** A {@code const} pointer: a buffer that the kernel only reads. */
    READ_BUFFER,
    /** Any other pointer: a buffer that counts as read and written. */
    WRITTEN_BUFFER,
    /** A struct or vector by value. */
    STRUCT,
    /** The image does not tell. */
    UNKNOWN
  }

  /** In the order of {@code primitive} in programs.rs. */
  private static final List<Class<?>> PRIMITIVES =
      List.of(
          void.class,
          boolean.class,
          byte.class,
          short.class,
          int.class,
          long.class,
          float.class,
          double.class);

  /** Keeps a copy of the list. */
  public KernelSignature {
    parameters = List.copyOf(parameters);
  }

  @Override
  public String toString() {
    return parameters.stream().map(Parameter::type).collect(joining(", ", name + "(", ")"));
  }

  /** Reads what {@code signature} in programs.rs writes. */
  static KernelSignature decode(String text) {
    List<String> lines = text.lines().toList();
    return new KernelSignature(
        lines.get(0), lines.stream().skip(1).map(KernelSignature::decodeParameter).toList());
  }

  static List<KernelSignature> decodeAll(String[] texts) {
    return Arrays.stream(texts).map(KernelSignature::decode).toList();
  }

  private static Parameter decodeParameter(String line) {
    String[] fields = line.split("\t", -1);
    Class<?> primitive = PRIMITIVES.get(Integer.parseInt(fields[2]));
    return new Parameter(
        fields[0], Kind.valueOf(fields[1]), primitive, Integer.parseInt(fields[3]));
  }
}
