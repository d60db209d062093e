package dev.cuprite.bench;

import dev.cuprite.bench.Target.Needs;
import dev.cuprite.cli.WebJobs;
import dev.cuprite.cli.WebJobs.Link;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** The links of cached pages, until all are sorted on the Java heap. */
@SuppressWarnings("NullAway.Init")
@State(Scope.Benchmark)
public class SurveyLinks {
  private static final String MANY_PAGES = "100M";
  private static final String ONE_PAGE = "16M";
  private static final Map<String, List<Path>> WRITTEN = new HashMap<>();

  @Param({MANY_PAGES, ONE_PAGE})
  public String size;

  private List<Path> pages;
  private WebJobs jobs;
  private @Nullable List<?> found;

  @Setup
  public void open() throws IOException {
    List<Path> written = WRITTEN.get(size);
    if (written == null) {
      written = WebPages.write(Rig.parseSize(size), size.equals(ONE_PAGE) ? 1 : 2048);
      // Links carry a file's place in the order of the names.
      written = written.stream().sorted().toList();
      WRITTEN.put(size, written);
    }
    pages = written;
    jobs = new WebJobs(Rig.device());
  }

  /** Checks the last answer, since a run of its own could take seconds. */
  @TearDown
  public void close() {
    jobs.close();
    if (found != null) {
      List<Link> theirs = onStreams();
      if (found.size() != theirs.size() || !new HashSet<>(found).containsAll(theirs)) {
        throw new IllegalStateException(
            "our " + found.size() + " links are not Java's " + theirs.size());
      }
    }
  }

  @Benchmark
  @Target(
      value = "links, 2,048 pages of 50K / parallel Java",
      only = "size=" + MANY_PAGES,
      peer = "onStreams",
      bytes = "size",
      needs = Needs.NOTHING)
  @Target(
      value = "links, one page of {size} / parallel Java",
      only = "size=" + ONE_PAGE,
      peer = "onStreams",
      bytes = "size",
      needs = Needs.NOTHING)
  public void links() {
    found = TextSearch.download(jobs.findLinks(pages)).getFirst();
  }

  @Benchmark
  public List<Link> onStreams() {
    return LinkScanner.find(pages);
  }
}
