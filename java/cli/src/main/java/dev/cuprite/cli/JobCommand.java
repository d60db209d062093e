package dev.cuprite.cli;

import dev.cuprite.Device;
import dev.cuprite.JobRun;
import dev.cuprite.Result;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A command that runs a MapReduce job and prints its rows. */
abstract class JobCommand extends Subcommand {
  /** The size, time and rate of the last job that was awaited. */
  private String speed = "";

  /** Called before the device is opened, so that a wrong name is reported at once and alone. */
  static void requireExisting(List<Path> paths) {
    for (Path path : paths) {
      if (Files.notExists(path)) {
        throw BadInputException.unreadable(path, new NoSuchFileException(path.toString()));
      }
    }
  }

  /** Waits for a job over files, showing its progress, and closes the run. */
  final <K, V> Result<K, V> await(JobRun<K, V> run, Output output) {
    try (run;
        Progress progress = output.progress(0)) {
      Result<K, V> result = run.result(progress::set);
      speed = progress.summary();
      return result;
    }
  }

  /** For people, such as {@code 3,043 distinct words; 173.6 kB in 0.002 s, 86.8 MB/s on CPU}. */
  final String summary(Result<?, ?> result, String rows, Device device) {
    return String.format(
        Locale.ROOT, "%,d %s; %s on %s", result.size(), rows, speed, device.name());
  }

  /** Prints counts, largest first and then by key: as rows, or on a terminal as bars. */
  static void printCounts(Result<String, Long> counts, long most, String heading, Output output) {
    BarChart chart = new BarChart(heading);
    try (Result<String, Long> rows = counts.largestFirst(most)) {
      for (Map.Entry<String, Long> row : rows) {
        if (output.isTerminal()) {
          chart.add(row.getKey(), row.getValue());
        } else {
          output.row(row.getKey(), row.getValue());
        }
      }
    }
    if (output.isTerminal()) {
      chart.print(output);
    }
  }
}
