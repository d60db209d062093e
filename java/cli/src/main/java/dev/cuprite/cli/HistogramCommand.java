package dev.cuprite.cli;

import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "histogram", description = "Count how often each byte value occurs in a file.")
final class HistogramCommand extends Subcommand {
  @Parameters(
      paramLabel = "FILE",
      description = "A file of any size, a pipe, or - for standard input.")
  @SuppressWarnings("NullAway.Init") // Set by picocli.
  private Path file;

  @Override
  void run(Output output) {
    Histogram histogram = Histogram.of(file, this::openDevice, output);
    BarChart chart = new BarChart("byte");
    for (int value = 0; value < Histogram.VALUES; value++) {
      long count = histogram.count(value);
      if (count == 0) {
        continue;
      }
      if (output.isTerminal()) {
        chart.add(
            String.format("%3s %s", value, value > ' ' && value <= '~' ? (char) value : ' '),
            count);
      } else {
        output.row(value, count);
      }
    }
    if (output.isTerminal()) {
      chart.print(output);
      output.line(histogram.summary());
    }
  }
}
