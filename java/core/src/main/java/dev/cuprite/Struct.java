package dev.cuprite;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * A struct or a vector type, passed to a kernel by value. Fields are laid out as C lays them out,
 * and only the total size can be checked, so give each field its exact type: {@code Struct.of(3,
 * 0.5f, buffer)} for {@code struct { int n; float scale; float* data; }}.
 */
public final class Struct {
  /** What fits in a kernel's parameters on any device. */
  private static final int MOST_FIELDS = 32 << 10;

  private static final int DEEPEST = 32;

  final List<Object> fields;

  /** Nested ones included. */
  private final int fieldCount;

  private final int depth;

  private Struct(List<Object> fields, int fieldCount, int depth) {
    this.depth = depth;
    this.fields = fields;
    this.fieldCount = fieldCount;
  }

  /**
   * Returns a struct of numbers, booleans, buffers, other structs and arrays of those. Arrays are
   * copied now, and buffers count as written. A packed struct can be given as one {@code byte[]}.
   */
  public static Struct of(Object... fields) {
    List<Object> flat = new ArrayList<>();
    int count = 0;
    int depth = 0;
    for (Object field : fields) {
      boolean isArray = field.getClass().isArray();
      for (int i = 0; i < (isArray ? Array.getLength(field) : 1); i++) {
        Object value = isArray ? Objects.requireNonNull(Array.get(field, i)) : field;
        flat.add(value);
        count += value instanceof Struct nested ? nested.fieldCount + 1 : 1;
        depth = Math.max(depth, value instanceof Struct nested ? nested.depth + 1 : 0);
        if (count > MOST_FIELDS || depth > DEEPEST) {
          throw new IllegalArgumentException(
              "a Struct has at most "
                  + MOST_FIELDS
                  + " fields, nested "
                  + DEEPEST
                  + " deep; pass a buffer instead");
        }
      }
    }
    return new Struct(flat, count, depth);
  }

  @Override
  public String toString() {
    return "Struct" + fields;
  }
}
