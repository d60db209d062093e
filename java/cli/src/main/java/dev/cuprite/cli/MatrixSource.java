package dev.cuprite.cli;

import dev.cuprite.Device;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A matrix whose shape is known, so that it can be checked before a device is opened. */
record MatrixSource(int rows, int columns, Function<Device, Matrix> loader) {
  private static final Pattern SHAPE = Pattern.compile("([1-9]\\d{0,9})[xX]([1-9]\\d{0,9})");

  static MatrixSource random(String shape, long seed) {
    Matcher sides = SHAPE.matcher(shape);
    if (!sides.matches()
        || Long.parseLong(sides.group(1)) > Matrix.MOST_NUMBERS / Long.parseLong(sides.group(2))) {
      throw new BadInputException(
          "--random is %s; give rows and columns such as 1000x64, for 1 to %d numbers"
              .formatted(shape, Matrix.MOST_NUMBERS));
    }
    int rows = Integer.parseInt(sides.group(1));
    int columns = Integer.parseInt(sides.group(2));
    return new MatrixSource(rows, columns, device -> Matrix.random(device, rows, columns, seed));
  }

  Matrix load(Device device) {
    return loader.apply(device);
  }

  String shape() {
    return rows + "x" + columns;
  }
}
