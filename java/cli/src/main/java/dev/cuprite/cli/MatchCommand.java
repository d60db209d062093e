package dev.cuprite.cli;

import dev.cuprite.Device;
import dev.cuprite.Result;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "match",
    description = "List the file and byte offset of each occurrence of a text.")
final class MatchCommand extends JobCommand {
  @Parameters(index = "0", paramLabel = "TEXT", description = "What to find, exactly as it is.")
  private String text = "";

  @Parameters(
      index = "1..*",
      paramLabel = "PATH",
      arity = "1..*",
      description = "Files, folders or pipes.")
  private List<Path> paths = List.of();

  @Mixin private Top top = new Top();

  @Override
  void run(Output output) {
    long most = top.or(Long.MAX_VALUE);
    if (text.isEmpty()) {
      throw new BadInputException("TEXT is empty; give at least one character to find");
    }
    // What the JVM makes of an argument's bytes that the locale has no character for.
    if (text.contains("\uFFFD")) {
      throw new BadInputException("TEXT is not valid in this locale; set LC_ALL=C.UTF-8");
    }
    requireExisting(paths);
    try (Device device = openDevice();
        TextJobs jobs = new TextJobs(device);
        Result<Integer, Long> matches = await(jobs.match(text, paths), output)) {
      List<String> files = matches.files();
      matches.stream()
          .limit(most)
          .forEach(match -> output.row(files.get(match.getKey()), match.getValue()));
      if (output.isTerminal()) {
        output.line(summary(matches, "matches", device));
      }
    }
  }
}
