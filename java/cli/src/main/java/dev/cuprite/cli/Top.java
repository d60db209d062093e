package dev.cuprite.cli;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option that cuts a command's rows, as a picocli mixin. */
final class Top {
  @Option(names = "--top", paramLabel = "N", description = "Print only the first N rows.")
  private @Nullable Long rows;

  long or(long byDefault) {
    if (rows != null && rows < 0) {
      throw new BadInputException(
          "--top: the number of rows is " + rows + ", and must be 0 or more");
    }
    return rows == null ? byDefault : rows;
  }
}
