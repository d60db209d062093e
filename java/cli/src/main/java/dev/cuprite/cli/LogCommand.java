package dev.cuprite.cli;

import dev.cuprite.Codec;
import dev.cuprite.Device;
import dev.cuprite.Result;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** A command that counts something for each URL of access logs. */
abstract class LogCommand extends JobCommand {
  @Command(name = "page-rank", description = "List the ten most requested URLs of access logs.")
  static final class PageRank extends LogCommand {
    PageRank() {
      super(10);
    }

    @Override
    Result<String, Long> count(WebJobs jobs, List<Path> logs, Output output) {
      return reportSkipped(await(jobs.countRequests(logs), output), output);
    }
  }

  @Command(name = "page-views", description = "Count each URL's distinct clients in access logs.")
  static final class PageViews extends LogCommand {
    PageViews() {
      super(Long.MAX_VALUE);
    }

    @Override
    Result<String, Long> count(WebJobs jobs, List<Path> logs, Output output) {
      try (Result<byte[], Codec.None> visits = await(jobs.findVisits(logs), output)) {
        return jobs.countClients(reportSkipped(visits, output));
      }
    }
  }

  @Parameters(
      paramLabel = "LOG",
      arity = "1..*",
      description = "Files, folders or pipes in the common or combined log format.")
  private List<Path> logs = List.of();

  @Mixin private Top top = new Top();

  private final long usualRows;

  private LogCommand(long usualRows) {
    this.usualRows = usualRows;
  }

  abstract Result<String, Long> count(WebJobs jobs, List<Path> logs, Output output);

  @Override
  final void run(Output output) {
    long most = top.or(usualRows);
    requireExisting(logs);
    try (Device device = openDevice();
        WebJobs jobs = new WebJobs(device);
        Result<String, Long> counts = count(jobs, logs, output)) {
      printCounts(counts, most, "URL", output);
      if (output.isTerminal()) {
        output.line(summary(counts, "URLs", device));
      }
    }
  }

  private static <K, V> Result<K, V> reportSkipped(Result<K, V> result, Output output) {
    long skipped = result.counter(WebJobs.SKIPPED_LINES);
    if (skipped > 0) {
      output.error(
          "skipped "
              + skipped
              + (skipped == 1 ? " line" : " lines")
              + " with no request in the common or combined log format");
    }
    return result;
  }
}
