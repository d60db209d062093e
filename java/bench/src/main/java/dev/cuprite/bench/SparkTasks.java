package dev.cuprite.bench;

import dev.cuprite.Codec;
import dev.cuprite.Device;
import dev.cuprite.Job;
import dev.cuprite.bench.Target.Needs;
import dev.cuprite.cli.TextJobs;
import dev.cuprite.cli.TextKernels;
import dev.cuprite.spark.task.Format;
import dev.cuprite.spark.task.JobWork;
import dev.cuprite.spark.task.Split;
import dev.cuprite.spark.task.Station;
import dev.cuprite.spark.task.Storage;
import dev.cuprite.spark.task.Task;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/**
 * A Spark task's word count, from cached files to the shuffle's blocks, beside the same job on one
 * machine, to columns on the heap.
 */
@SuppressWarnings("NullAway.Init")
@State(Scope.Benchmark)
public class SparkTasks {
  /** Spark's default. */
  private static final int PARTITIONS = 200;

  private static final int WARM_UPS = 6;

  /** The size of the split. It has a million distinct words at 1G, and fewer in proportion. */
  @Param({"32M", "1G"})
  public String size;

  private final JobWork<String, Long> work = new JobWork<>(SparkTasks::wordCount);
  private final int[] lowerCase = TextJobs.lowerCaseTable();
  private List<Path> files;
  private Station station;
  private TextJobs jobs;

  @Setup
  public void open() throws IOException {
    long bytes = Rig.parseSize(size);
    files = Corpus.of(bytes, (int) ((bytes * 1_000_000) >> 30), false).files();
    station = new Station(Rig.device());
    jobs = new TextJobs(Rig.device());
    // An executor runs many tasks, but a quick run's warm-up ends before the JIT has seen three.
    for (int i = 0; Rig.quick && Rig.device().isGpu() && i < WARM_UPS; i++) {
      task();
      alone();
    }
  }

  @TearDown
  public void close() {
    jobs.close();
  }

  @Benchmark
  @Target(
      value = "Spark task's word count, {size} / one machine",
      only = "size=1G",
      peer = "alone",
      speedup = 0.7,
      bytes = "size",
      needs = Needs.GPU)
  @Target(
      value = "Spark task's word count, {size} / one machine",
      only = "size=32M",
      peer = "alone",
      speedup = 0.7,
      bytes = "size",
      needs = Needs.NOTHING)
  public Object task() {
    return map(false);
  }

  @Benchmark
  @Target(
      value = "Spark task's word count, {size}, copied as from HDFS / one machine",
      only = "size=1G",
      peer = "alone",
      bytes = "size",
      slow = true,
      needs = Needs.GPU)
  public Object copied() {
    return map(true);
  }

  @Benchmark
  public Object alone() {
    return TextSearch.download(jobs.countWords(files));
  }

  private Object map(boolean remote) {
    List<String> names = files.stream().map(Path::toString).sorted().toList();
    Split split = new Split(0, 0, names, 0, Long.MAX_VALUE);
    JobWork.Shape shape = new JobWork.Shape(1, PARTITIONS);
    List<Object> blocks = new ArrayList<>();
    try (Task task = new Task(station, () -> false)) {
      work.map(task, new Disk(remote), Format.text(), split, shape, lowerCase)
          .forEachRemaining(blocks::add);
    }
    return blocks;
  }

  private static Job<String, Long> wordCount(Device device) {
    try (TextKernels kernels = TextKernels.load(device)) {
      return Job.of(kernels.program(), "WordCount", Codec.STRING, Codec.LONG);
    }
  }

  private record Disk(boolean remote) implements Storage {
    @Override
    public Optional<Path> local(String file) {
      return remote ? Optional.empty() : Optional.of(Path.of(file));
    }

    @Override
    public InputStream open(String file, long position) throws IOException {
      return Channels.newInputStream(Files.newByteChannel(Path.of(file)).position(position));
    }

    @Override
    public Path scratch() {
      return Path.of(System.getProperty("java.io.tmpdir"));
    }
  }
}
