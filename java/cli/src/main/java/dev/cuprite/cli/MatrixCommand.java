package dev.cuprite.cli;

import dev.cuprite.Device;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A command whose matrices come from files or from {@code --random}. */
abstract class MatrixCommand extends Subcommand {
  private static final int MOST_HELD = 1 << 23;

  @Option(
      names = "--random",
      paramLabel = "RxC",
      description = "In place of a file, R rows of C numbers from [0, 1).")
  List<String> shapes = new ArrayList<>();

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Fixes all random choices; 1 by default.")
  long seed = 1;

  @Option(names = "--decimal-comma", description = "Read 1,5 as one and a half.")
  private boolean decimalComma;

  @Mixin Top top = new Top();

  /** The matrices of these files, and then the random ones. */
  final List<MatrixSource> sources(List<Path> files, Output output) {
    List<MatrixSource> sources = new ArrayList<>();
    for (Path file : files) {
      try {
        sources.add(MatrixFile.read(file, decimalComma, output));
      } catch (OutOfMemoryError e) {
        throw new BadInputException(
            file + " needs 16 bytes of Java heap a number; raise it, as in JAVA_OPTS=-Xmx20g");
      }
    }
    for (String shape : shapes) {
      sources.add(MatrixSource.random(shape, seed + sources.size()));
    }
    return sources;
  }

  final MatrixSource source(@Nullable Path file, Output output) {
    if (shapes.size() != (file == null ? 1 : 0)) {
      throw new BadInputException("give one matrix: a CSV or TSV file, or --random RxC");
    }
    return sources(file == null ? List.of() : List.of(file), output).get(0);
  }

  /** For a part of the result that is on the Java heap all at once, as objects. */
  static void requireHoldable(String part, long numbers) {
    if (numbers > MOST_HELD) {
      throw new BadInputException(
          "%s would have %d numbers, past the limit of %d".formatted(part, numbers, MOST_HELD));
    }
  }

  /** Digits that read back as the same number; a whole one has no fraction. */
  static String format(double value) {
    return value == Math.rint(value) && Math.abs(value) < 0x1p53
        ? Long.toString((long) value)
        : Double.toString(value);
  }

  /** Ends the rows, on a terminal, with what was done since {@code start}. */
  static void summarise(String done, long start, Device device, Output output) {
    if (output.isTerminal()) {
      double seconds = (double) (System.nanoTime() - start) / 1e9;
      output.line(String.format(Locale.ROOT, "%s in %.3f s on %s", done, seconds, device.name()));
    }
  }
}
