package dev.cuprite.bench;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.cuprite.Codec;
import dev.cuprite.JobRun;
import dev.cuprite.Result;
import dev.cuprite.bench.Target.Needs;
import dev.cuprite.cli.WebJobs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** Page rank and page views, from cached logs until the command's rows are on the Java heap. */
@SuppressWarnings("NullAway.Init")
@State(Scope.Benchmark)
public class LogAnalysis {
  private static final Map<String, AccessLogs> WRITTEN = new HashMap<>();
  private static WebJobs jobs;

  @Param({"1M", "8G"})
  public String size;

  private AccessLogs logs;

  @Setup
  public void open() throws IOException {
    if (WRITTEN.isEmpty()) {
      jobs = new WebJobs(Rig.device());
    }
    AccessLogs written = WRITTEN.get(size);
    if (written == null) {
      written = AccessLogs.write(Rig.parseSize(size));
      check(written);
      WRITTEN.put(size, written);
    }
    logs = written;
  }

  @Benchmark
  @Target(
      value = "page-rank, {size}, warm / Java streams",
      only = "size=1M",
      peer = "rankOnStreams",
      speedup = 1,
      needs = Needs.NOTHING)
  @Target(
      value = "page-rank, {size} / file to device",
      only = "size=8G",
      peer = "upload",
      speedup = 0.4,
      bytes = "size",
      slow = true,
      needs = Needs.GPU)
  public Object rank() {
    try (JobRun<String, Long> run = jobs.countRequests(logs.files());
        Result<String, Long> counts = run.result()) {
      return counts.top(10);
    }
  }

  @Benchmark
  @Target(
      value = "page-views, {size}, warm / Java streams",
      only = "size=1M",
      peer = "viewsOnStreams",
      speedup = 1,
      needs = Needs.NOTHING)
  @Target(
      value = "page-views, {size} / file to device",
      only = "size=8G",
      peer = "upload",
      speedup = 0.4,
      bytes = "size",
      slow = true,
      needs = Needs.GPU)
  @Target(
      value = "page-views, {size} / a tenth of it",
      only = "size=8G",
      peer = "viewsOfATenth",
      speedup = 1 / 11.0,
      slow = true,
      needs = Needs.GPU)
  public Object views() {
    return views(logs.files());
  }

  @Benchmark
  public Object viewsOfATenth() {
    return views(logs.tenth());
  }

  @Benchmark
  public void upload() {
    TextSearch.stream(logs.files());
  }

  @Benchmark
  public Object rankOnStreams() throws IOException {
    try (Stream<String[]> requests = fields()) {
      return largestFirst(requests.map(fields -> fields[6])).limit(10).toList();
    }
  }

  @Benchmark
  public Object viewsOnStreams() throws IOException {
    record Visit(String client, String url) {}
    try (Stream<String[]> requests = fields()) {
      Stream<Visit> visits = requests.map(fields -> new Visit(fields[0], fields[6]));
      return largestFirst(visits.unordered().distinct().map(Visit::url)).toList();
    }
  }

  @SuppressWarnings("StreamResourceLeak") // The caller closes it.
  private Stream<String[]> fields() throws IOException {
    return Files.lines(logs.files().getFirst()).parallel().map(line -> line.split(" ", 8));
  }

  private static Stream<Map.Entry<String, Long>> largestFirst(Stream<String> urls) {
    return urls.collect(groupingBy(url -> url, counting())).entrySet().stream()
        .sorted(
            Map.Entry.<String, Long>comparingByValue().reversed().thenComparing(Map.Entry::getKey));
  }

  private static Object views(List<Path> files) {
    try (JobRun<byte[], Codec.None> run = jobs.findVisits(files);
        Result<byte[], Codec.None> visits = run.result();
        Result<String, Long> counts = jobs.countClients(visits);
        Result<String, Long> rows = counts.largestFirst(counts.size())) {
      return List.of(rows.keys(), rows.values());
    }
  }

  private static void check(AccessLogs logs) {
    try (JobRun<String, Long> run = jobs.countRequests(logs.files());
        Result<String, Long> counts = run.result()) {
      long counted = counts.values().stream().mapToLong(Long::longValue).sum();
      if (counted != logs.requests()) {
        throw new IllegalStateException("we counted " + counted + " of " + logs.requests());
      }
    }
  }
}
