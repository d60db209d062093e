package dev.cuprite.spark;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.explode;
import static org.apache.spark.sql.functions.lower;
import static org.apache.spark.sql.functions.split;

import dev.cuprite.cli.TextJobs;
import dev.cuprite.spark.task.Fixtures;
import dev.cuprite.spark.task.Format;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;

/**
 * Word count beside plain Spark SQL, on the same two executors. Each argument is a size in MiB and
 * a number of distinct words, as in {@code 256:100000}.
 */
final class Comparison {
  private static final List<String> USUAL = List.of("64:10000", "256:10000", "256:100000");

  private final Cluster cluster;
  private final Path file;
  private final int[] lowerCase = TextJobs.lowerCaseTable();
  private final SparkJob<String, Long> job =
      SparkJob.of(Fixtures::wordCount, Encoders.STRING(), Encoders.LONG());

  private Comparison(Cluster cluster, Path file) {
    this.cluster = cluster;
    this.file = file;
  }

  public static void main(String[] arguments) throws IOException, TimeoutException {
    Path file = Files.createTempFile("cuprite-words", ".txt");
    try (Cluster cluster = new Cluster(new SparkConf().set("spark.cuprite.device", "any"))) {
      Comparison comparison = new Comparison(cluster, file);
      comparison.write(16, 10_000);
      for (int warming = 0; warming < 2; warming++) {
        digest(comparison.cuprite());
        digest(comparison.plain());
      }
      System.out.printf(
          "%5s %9s  %-8s %8s %15s %15s%n",
          "MiB", "words", "", "seconds", "executors' CPU", "shuffled bytes");
      for (String size : arguments.length == 0 ? USUAL : List.of(arguments)) {
        String[] numbers = size.split(":", 2);
        comparison.compare(Integer.parseInt(numbers[0]), Integer.parseInt(numbers[1]));
      }
    } finally {
      Files.delete(file);
    }
  }

  private void compare(int mebibytes, int words) throws IOException, TimeoutException {
    write(mebibytes, words);
    Row ours = measure(mebibytes, words, "Cuprite", this::cuprite);
    Row theirs = measure(mebibytes, words, "Spark", this::plain);
    if (!ours.equals(theirs)) {
      throw new IllegalStateException("Cuprite counted " + ours + ", and Spark " + theirs);
    }
  }

  private Row measure(int mebibytes, int words, String name, Supplier<Dataset<Row>> counts)
      throws TimeoutException {
    Row[] digest = new Row[1];
    long start = System.nanoTime();
    double cpu = executorSeconds();
    long shuffled = cluster.shuffledBy(() -> digest[0] = digest(counts.get()));
    double seconds = (double) (System.nanoTime() - start) / 1e9;
    System.out.printf(
        "%5d %9d  %-8s %8.2f %15.2f %15d%n",
        mebibytes, words, name, seconds, executorSeconds() - cpu, shuffled);
    return digest[0];
  }

  private Dataset<Row> cuprite() {
    return job.run(cluster.spark, Format.text(), List.of(file.toString()), lowerCase).toDF();
  }

  private Dataset<Row> plain() {
    return cluster
        .spark
        .read()
        .text(file.toString())
        .select(explode(split(lower(col("value")), "[^\\p{L}\\p{M}\\p{N}]+")).as("key"))
        .where("key != ''")
        .groupBy("key")
        .count()
        .toDF("key", "value");
  }

  private static Row digest(Dataset<Row> counts) {
    return counts.selectExpr("count(*)", "sum(value)", "bit_xor(xxhash64(key, value))").head();
  }

  /** With the CPU device's helper processes. */
  private static double executorSeconds() {
    return ProcessHandle.current()
        .descendants()
        .mapToDouble(
            p -> (double) p.info().totalCpuDuration().orElse(Duration.ZERO).toMillis() / 1e3)
        .sum();
  }

  /** Words with Zipf's frequencies, a dozen to a line. */
  private void write(int mebibytes, int words) throws IOException {
    SplittableRandom random = new SplittableRandom(1);
    try (Writer out = Files.newBufferedWriter(file)) {
      for (long left = (long) mebibytes << 20, i = 1; left > 0; i++) {
        long rank = (long) Math.pow(words + 1.0, random.nextDouble());
        String word = Long.toString(rank * 7919, 36) + (i % 12 == 0 ? ".\n" : " ");
        out.write(word);
        left -= word.length();
      }
    }
  }
}
