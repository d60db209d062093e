package dev.cuprite.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cuprite.Codec;
import dev.cuprite.Device;
import dev.cuprite.Result;
import dev.cuprite.cli.WebJobs.Link;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "links",
    description = "List the links of HTML pages, and the files that have each.")
final class LinksCommand extends JobCommand {
  @Parameters(paramLabel = "PATH", arity = "1..*", description = "Files, folders or pipes.")
  private List<Path> paths = List.of();

  @Mixin private Top top = new Top();

  @Override
  void run(Output output) {
    long most = top.or(Long.MAX_VALUE);
    requireExisting(paths);
    try (Device device = openDevice();
        WebJobs jobs = new WebJobs(device);
        Result<Link, Codec.None> links = await(jobs.findLinks(paths), output)) {
      print(links, most, output);
      if (output.isTerminal()) {
        output.line(summary(links, "links", device));
      }
    }
  }

  /** The job knows files by number, so each link's are put in the order of their names here. */
  private static void print(Result<Link, Codec.None> links, long most, Output output) {
    List<byte[]> names = links.files().stream().map(name -> name.getBytes(UTF_8)).toList();
    Comparator<byte[]> byBytes = Arrays::compareUnsigned;
    NavigableSet<byte[]> files = new TreeSet<>(byBytes);
    String target = "";
    long left = most;
    for (Map.Entry<Link, Codec.None> row : links) {
      if (!row.getKey().target().equals(target)) {
        left -= drain(target, files, left, output);
        target = row.getKey().target();
      }
      if (left == 0) {
        return;
      }
      files.add(names.get(row.getKey().file()));
    }
    drain(target, files, left, output);
  }

  private static long drain(String target, NavigableSet<byte[]> files, long most, Output output) {
    long rows = Math.min(most, files.size());
    files.stream().limit(rows).forEach(file -> output.row(target, new String(file, UTF_8)));
    files.clear();
    return rows;
  }
}
