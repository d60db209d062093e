package dev.cuprite.cli;

import dev.cuprite.Algorithms;
import dev.cuprite.Codec;
import dev.cuprite.CommandQueue;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.Grid;
import dev.cuprite.Input;
import dev.cuprite.Job;
import dev.cuprite.Result;
import java.nio.DoubleBuffer;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Lloyd's method from a k-means++ start. Kernels measure distances, and a job sums the clusters.
 */
public final class KMeans implements AutoCloseable {
  /** A centre, and how many points it is the mean of. */
  public record Cluster(List<Double> centre, int size) {}

  /** The clusters, largest first and then by centre, and whether the last round moved none. */
  public record Clustering(List<Cluster> clusters, int rounds, boolean settled) {}

  /** That of cluster_kernels.cu. */
  private static final int PIECE = 256;

  private final Device device;
  private final CommandQueue queue;
  private final ClusterKernels kernels;
  private final Job<Long, Double> clusterSums;

  /** Loads the precompiled kernels. */
  public KMeans(Device device) {
    this.device = device;
    queue = device.queue();
    kernels = ClusterKernels.load(device);
    clusterSums = Job.of(kernels.program(), "ClusterSums", Codec.LONG, Codec.DOUBLE);
  }

  /** Finds {@code k} clusters. One that loses all its points keeps its centre. */
  public Clustering cluster(Matrix points, int k, long seed, int mostRounds) {
    int rows = points.rows();
    int columns = points.columns();
    requirePoints(k, rows, "");
    Grid eachPoint = Grid.cover(rows);
    Input pieces = Input.range(0, (rows + PIECE - 1) / PIECE * (columns + 1L));
    try (Matrix byColumn = Matrix.zeros(device, columns, rows);
        Matrix centres = Matrix.zeros(device, k, columns);
        DeviceBuffer<int[]> labels = device.allocate(ElementType.INT, rows);
        DeviceBuffer<int[]> members = device.allocate(ElementType.INT, rows)) {
      kernels.transpose(queue, eachPoint, points.values(), rows, columns, byColumn.values());
      start(points, byColumn, seed, centres);
      double[] means = centres.values().toArray();
      for (int round = 1; ; round++) {
        kernels.assign(
            queue,
            eachPoint,
            byColumn.values(),
            rows,
            columns,
            centres.values(),
            k,
            labels,
            members);
        Algorithms.sortPairs(queue, labels, members);
        double[] before = means.clone();
        int[] sizes = new int[k];
        try (Result<Long, Double> sums =
            clusterSums.run(pieces, points.values(), labels, members, rows, columns)) {
          divide(sums, columns, means, sizes);
        }
        boolean settled = Arrays.equals(before, means);
        if (settled || round >= mostRounds) {
          return new Clustering(sorted(means, sizes, columns), round, settled);
        }
        centres.values().copyFrom(means);
      }
    }
  }

  private void start(Matrix points, Matrix byColumn, long seed, Matrix centres) {
    int rows = points.rows();
    int columns = points.columns();
    int k = centres.rows();
    try (DeviceBuffer<double[]> nearest = device.allocate(ElementType.DOUBLE, rows);
        DeviceBuffer<long[]> draws = device.allocate(ElementType.LONG, k)) {
      for (int round = 0; round < k; round++) {
        kernels.draw(
            queue, Grid.cover(rows), byColumn.values(), rows, columns, seed, round, nearest, draws);
      }
      requirePoints(k, Arrays.stream(draws.toArray()).filter(d -> d != 0).count(), "distinct ");
      Grid eachNumber = Grid.cover(centres.values().length());
      kernels.startCentres(queue, eachNumber, points.values(), k, columns, draws, centres.values());
    }
  }

  static void requirePoints(int k, long points, String kind) {
    if (k < 1 || k > points) {
      throw new BadInputException(
          "-k is " + k + ", and must be from 1 to the number of " + kind + "points, " + points);
    }
  }

  /** A cluster with points has a sum for each column and then its size; others have no rows. */
  private static void divide(Result<Long, Double> sums, int columns, double[] means, int[] sizes) {
    LongBuffer keys = sums.keys().data().asLongBuffer();
    DoubleBuffer values = sums.values().data().asDoubleBuffer();
    for (int first = 0; first < keys.limit(); first += columns + 1) {
      int cluster = (int) (keys.get(first) / (columns + 1));
      sizes[cluster] = (int) values.get(first + columns);
      for (int i = 0; i < columns; i++) {
        means[cluster * columns + i] = values.get(first + i) / sizes[cluster];
      }
    }
  }

  private static List<Cluster> sorted(double[] means, int[] sizes, int columns) {
    double[][] centres = new double[sizes.length][];
    Arrays.setAll(centres, c -> Arrays.copyOfRange(means, c * columns, (c + 1) * columns));
    return IntStream.range(0, sizes.length)
        .boxed()
        .sorted(
            Comparator.<Integer>comparingInt(c -> -sizes[c])
                .thenComparing(c -> centres[c], Arrays::compare))
        .map(c -> new Cluster(Arrays.stream(centres[c]).boxed().toList(), sizes[c]))
        .toList();
  }

  @Override
  public void close() {
    clusterSums.close();
    kernels.close();
  }
}
