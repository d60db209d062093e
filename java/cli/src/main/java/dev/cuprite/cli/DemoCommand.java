package dev.cuprite.cli;

import dev.cuprite.Device;
import dev.cuprite.Probe;
import dev.cuprite.Result;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import picocli.CommandLine.Command;

@Command(
    name = "demo",
    description = "Probe this machine, then count the bytes and words of the JDK's class library.")
final class DemoCommand extends JobCommand {
  private static final int VALUES_A_BAR = 16;
  private static final int TOP_WORDS = 10;

  @Override
  void run(Output output) {
    Path file = Path.of(System.getProperty("java.home"), "lib", "modules");
    output.line(Probe.run().toString().stripTrailing());
    output.line("\nCounting the bytes of " + file + "\n");
    output.flush();

    Histogram histogram = Histogram.of(file, this::openDevice, output);
    BarChart chart = new BarChart("bytes");
    for (int first = 0; first < Histogram.VALUES; first += VALUES_A_BAR) {
      int last = first + VALUES_A_BAR - 1;
      long count = IntStream.rangeClosed(first, last).mapToLong(histogram::count).sum();
      chart.add(String.format("%02x-%02x", first, last), count);
    }
    chart.print(output);
    output.line("\n" + histogram.summary());

    output.line("\nCounting its words, with MapReduce\n");
    output.flush();
    try (Device device = openDevice();
        TextJobs jobs = new TextJobs(device);
        Result<String, Long> counts = await(jobs.countWords(List.of(file)), output)) {
      BarChart words = new BarChart("word");
      counts.top(TOP_WORDS).forEach(word -> words.add(word.getKey(), word.getValue()));
      words.print(output);
      output.line("\n" + summary(counts, "distinct words", device));
    }
  }
}
