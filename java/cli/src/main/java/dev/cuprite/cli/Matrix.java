package dev.cuprite.cli;

import dev.cuprite.Algorithms;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;

/** Numbers on a device, row after row. */
public record Matrix(DeviceBuffer<double[]> values, int rows, int columns)
    implements AutoCloseable {
  /** Keeps every index within an {@code int}. */
  static final int MOST_NUMBERS = 1 << 30;

  /** Copies an array to the device. */
  public static Matrix upload(Device device, double[] values, int columns) {
    return new Matrix(device.upload(values), values.length / columns, columns);
  }

  static Matrix zeros(Device device, int rows, int columns) {
    return new Matrix(device.allocate(ElementType.DOUBLE, (long) rows * columns), rows, columns);
  }

  /** Numbers in [0, 1), the same on every device. */
  static Matrix random(Device device, int rows, int columns, long seed) {
    Matrix matrix = zeros(device, rows, columns);
    Algorithms.fillUniform(device.queue(), matrix.values, seed, 0);
    return matrix;
  }

  /** A view of some rows, which needs no closing. */
  Matrix slice(int first, int count) {
    return new Matrix(values.slice((long) first * columns, (long) count * columns), count, columns);
  }

  @Override
  public void close() {
    values.close();
  }
}
