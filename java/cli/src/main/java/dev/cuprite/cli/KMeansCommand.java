package dev.cuprite.cli;

import dev.cuprite.Device;
import dev.cuprite.cli.KMeans.Cluster;
import dev.cuprite.cli.KMeans.Clustering;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "kmeans", description = "Cluster points, and list each cluster's centre and size.")
final class KMeansCommand extends MatrixCommand {
  @Parameters(paramLabel = "POINTS", arity = "0..1", description = "CSV or TSV, a point a row.")
  private @Nullable Path file;

  @Option(names = "-k", paramLabel = "K", required = true, description = "The number of clusters.")
  private int k;

  @Option(
      names = "--iterations",
      paramLabel = "N",
      description = "The most rounds; 300 by default.")
  private int iterations = 300;

  @Override
  void run(Output output) {
    long most = top.or(Long.MAX_VALUE);
    if (iterations < 1) {
      throw new BadInputException("--iterations is " + iterations + ", and must be 1 or more");
    }
    MatrixSource source = source(file, output);
    KMeans.requirePoints(k, source.rows(), "");
    requireHoldable("the centres", (long) k * source.columns());
    try (Device device = openDevice();
        KMeans kMeans = new KMeans(device);
        Matrix points = source.load(device)) {
      long start = System.nanoTime();
      Clustering found = kMeans.cluster(points, k, seed, iterations);
      if (output.isTerminal()) {
        output.line("each cluster's centre, then its size");
      }
      found.clusters().stream().limit(most).forEach(cluster -> output.row(cells(cluster)));
      if (!found.settled()) {
        output.error("the centres still moved in round " + iterations + "; raise --iterations");
      }
      summarise(
          found.rounds() + " rounds over " + source.rows() + " points", start, device, output);
    }
  }

  private static Object[] cells(Cluster cluster) {
    Stream<String> centre = cluster.centre().stream().map(MatrixCommand::format);
    return Stream.concat(centre, Stream.of(cluster.size())).toArray();
  }
}
