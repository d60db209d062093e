package dev.cuprite.cli;

import dev.cuprite.Device;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "matmul", description = "Multiply two matrices.")
final class MatmulCommand extends MatrixCommand {
  @Parameters(
      paramLabel = "MATRIX",
      arity = "0..2",
      description = "A and B, as CSV or TSV. A lone --random RxC is multiplied by a random CxR.")
  private List<Path> files = List.of();

  @Override
  void run(Output output) {
    long most = top.or(Long.MAX_VALUE);
    if (files.size() + shapes.size() != 2 && !(files.isEmpty() && shapes.size() == 1)) {
      throw new BadInputException("give two matrices: CSV or TSV files, or --random RxC");
    }
    List<MatrixSource> sources = sources(files, output);
    MatrixSource left = sources.get(0);
    MatrixSource right =
        sources.size() == 2
            ? sources.get(1)
            : MatrixSource.random(left.columns() + "x" + left.rows(), seed + 1);
    if (left.columns() != right.rows()) {
      throw new BadInputException(
          "cannot multiply %s by %s: the first needs as many columns as the second has rows"
              .formatted(left.shape(), right.shape()));
    }
    requireHoldable("a row of the product", right.columns());
    int rows = (int) Math.min(most, left.rows());
    try (Device device = openDevice();
        MatrixJobs jobs = new MatrixJobs(device);
        Matrix a = left.load(device);
        Matrix b = right.load(device)) {
      long start = System.nanoTime();
      int step = jobs.panelRows(b.columns());
      for (int first = 0; first < rows; first += step) {
        try (Matrix panel = jobs.multiply(a.slice(first, Math.min(step, rows - first)), b)) {
          print(panel, output);
        }
      }
      summarise(rows + " rows of " + left.shape() + " by " + right.shape(), start, device, output);
    }
  }

  private static void print(Matrix matrix, Output output) {
    double[] values = matrix.values().toArray();
    for (int at = 0; at < values.length; at += matrix.columns()) {
      output.row(
          Arrays.stream(values, at, at + matrix.columns())
              .mapToObj(MatrixCommand::format)
              .toArray());
    }
  }
}
