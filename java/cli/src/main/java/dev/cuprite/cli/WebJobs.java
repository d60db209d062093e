package dev.cuprite.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cuprite.Codec;
import dev.cuprite.Device;
import dev.cuprite.Input;
import dev.cuprite.Job;
import dev.cuprite.JobRun;
import dev.cuprite.Result;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;

/** The jobs over access logs and web pages, ready to run on a device. */
public final class WebJobs implements AutoCloseable {
  /** The counter of a job over logs that has the lines which were no request. */
  public static final int SKIPPED_LINES = 0;

  /** A link, and the number of a file that has it. */
  public record Link(String target, int file) {
    private static final int TAIL = 1 + Integer.BYTES;

    private static Link read(ByteBuffer cell) {
      byte[] target = new byte[cell.remaining() - TAIL];
      cell.get(target).get();
      return new Link(new String(target, UTF_8), cell.getInt());
    }

    private byte[] bytes() {
      byte[] text = target.getBytes(UTF_8);
      ByteBuffer cell = ByteBuffer.allocate(text.length + TAIL);
      return cell.put(text).put((byte) 0).putInt(Integer.reverseBytes(file)).array();
    }
  }

  private final Job<String, Long> pageRank;
  private final Job<byte[], Codec.None> visits;
  private final Job<String, Long> pageViews;
  private final Job<Link, Codec.None> links;

  /** Loads the precompiled jobs. */
  public WebJobs(Device device) {
    try (WebKernels kernels = WebKernels.load(device)) {
      pageRank = Job.of(kernels.program(), "PageRank", Codec.STRING, Codec.LONG);
      visits = Job.of(kernels.program(), "Visits", Codec.BYTES, Codec.NONE);
      pageViews = Job.of(kernels.program(), "PageViews", Codec.STRING, Codec.LONG);
      links =
          Job.of(kernels.program(), "Links", Codec.variable(Link::read, Link::bytes), Codec.NONE);
    }
  }

  /** Counts the requests for each URL. */
  public JobRun<String, Long> countRequests(List<Path> logs) {
    return pageRank.start(Input.lines(logs));
  }

  /** Finds the distinct pairs of a client and a URL, for {@link #countClients}. */
  public JobRun<byte[], Codec.None> findVisits(List<Path> logs) {
    return visits.start(Input.lines(logs));
  }

  /** Counts the clients of each URL. */
  public Result<String, Long> countClients(Result<byte[], Codec.None> visits) {
    return pageViews.run(Input.of(visits));
  }

  /** Finds each file's distinct links, in the order of the links' bytes. */
  public JobRun<Link, Codec.None> findLinks(List<Path> pages) {
    return links.start(Input.wholeFiles(pages));
  }

  @Override
  public void close() {
    pageRank.close();
    visits.close();
    pageViews.close();
    links.close();
  }
}
