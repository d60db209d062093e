package dev.cuprite.cli;

import dev.cuprite.Device;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "similarity",
    description = "List pairs of rows by their cosine, most similar first.")
final class SimilarityCommand extends MatrixCommand {
  /** Ranking them takes some 10 GB of the device's memory. */
  private static final long MOST_PAIRS = 250_000_000;

  @Parameters(paramLabel = "MATRIX", arity = "0..1", description = "A CSV or TSV file.")
  private @Nullable Path file;

  @Override
  void run(Output output) {
    long most = top.or(Long.MAX_VALUE);
    MatrixSource source = source(file, output);
    long pairs = MatrixJobs.pairs(source.rows());
    if (Math.min(most, pairs) > MOST_PAIRS) {
      throw new BadInputException(
          "%d rows make %d pairs, and at most %d can be listed; pass --top N"
              .formatted(source.rows(), pairs, MOST_PAIRS));
    }
    try (Device device = openDevice();
        MatrixJobs jobs = new MatrixJobs(device);
        Matrix matrix = source.load(device)) {
      long start = System.nanoTime();
      if (output.isTerminal()) {
        output.row("i", "j", "cosine");
      }
      int zeroRows =
          jobs.mostSimilar(matrix, most, (i, j, cosine) -> output.row(i, j, format(cosine)));
      if (zeroRows > 0) {
        output.error(
            "rows of only zeros have no direction, so their cosines are 0: " + zeroRows + " found");
      }
      summarise(pairs + " pairs", start, device, output);
    }
  }
}
