package dev.cuprite.bench;

import dev.cuprite.bench.Target.Needs;
import dev.cuprite.cli.KMeans;
import dev.cuprite.cli.Matrix;
import dev.cuprite.cli.MatrixJobs;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** The matrix commands, in doubles, from arrays on the Java heap until the result is there too. */
@SuppressWarnings("NullAway.Init")
@State(Scope.Benchmark)
public class Matrices {
  private static final int SIDE = 5120;
  private static final int DOCUMENTS = 24_576;
  private static final int FEATURES = 256;
  private static final int BEST = 100;
  private static final int POINTS = 1 << 20;
  private static final int COORDINATES = 32;
  private static final int CLUSTERS = 256;
  private static final int ROUNDS = 10;

  /** A peer takes seconds, so it warms up on this much: a square of the smallest side. */
  private static final int WARM_SIDE = 1024;

  private static final Map<Integer, double[]> INPUTS = new HashMap<>();

  private double[] left;
  private double[] right;
  private double[] vectors;
  private double[] cloud;
  private double[] small;
  private MatrixJobs jobs;
  private KMeans kMeans;

  @Setup
  public void open() {
    left = random(1, SIDE * SIDE);
    right = random(2, SIDE * SIDE);
    vectors = random(3, DOCUMENTS * FEATURES);
    cloud = random(4, POINTS * COORDINATES);
    small = random(5, WARM_SIDE * WARM_SIDE);
    jobs = new MatrixJobs(Rig.device());
    kMeans = new KMeans(Rig.device());
  }

  @TearDown
  public void close() {
    jobs.close();
    kMeans.close();
  }

  @Benchmark
  @Target(
      value = "matmul, 5120 square / parallel Java",
      peer = "javaMatmul",
      speedup = 10,
      slow = true,
      needs = Needs.GPU)
  public double[] matmul() {
    try (Matrix a = Matrix.upload(Rig.device(), left, SIDE);
        Matrix b = Matrix.upload(Rig.device(), right, SIDE);
        Matrix product = jobs.multiply(a, b)) {
      return product.values().toArray();
    }
  }

  @Benchmark
  @Target(
      value = "similarity, 24576x256, top 100 / parallel Java",
      peer = "javaSimilarity",
      speedup = 10,
      slow = true,
      needs = Needs.GPU)
  public double[] similarity() {
    DoubleStream.Builder cosines = DoubleStream.builder();
    try (Matrix matrix = Matrix.upload(Rig.device(), vectors, FEATURES)) {
      jobs.mostSimilar(matrix, BEST, (i, j, cosine) -> cosines.add(cosine));
    }
    return cosines.build().toArray();
  }

  @Benchmark
  @Target(
      value = "kmeans, 1Mx32, k 256, 10 rounds / parallel Java",
      peer = "javaKmeans",
      speedup = 10,
      slow = true,
      needs = Needs.GPU)
  public Object kmeans() {
    try (Matrix points = Matrix.upload(Rig.device(), cloud, COORDINATES)) {
      KMeans.Clustering found = kMeans.cluster(points, CLUSTERS, 1, ROUNDS);
      if (found.rounds() != ROUNDS) {
        throw new IllegalStateException("we did only " + found.rounds() + " rounds");
      }
      return found;
    }
  }

  @Benchmark
  public void javaMatmul(Stopwatch watch) {
    if (!watch.isMeasuring()) {
      ParallelAlgebra.multiply(small, small, WARM_SIDE);
      return;
    }
    long start = System.nanoTime();
    double[] product = ParallelAlgebra.multiply(left, right, SIDE);
    watch.stop(start);
    requireClose(matmul(), product);
  }

  @Benchmark
  public void javaSimilarity(Stopwatch watch) {
    if (!watch.isMeasuring()) {
      ParallelAlgebra.mostSimilar(small, FEATURES, BEST);
      return;
    }
    long start = System.nanoTime();
    double[] cosines = ParallelAlgebra.mostSimilar(vectors, FEATURES, BEST);
    watch.stop(start);
    requireClose(similarity(), cosines);
  }

  @Benchmark
  public Object javaKmeans(Stopwatch watch) {
    long start = System.nanoTime();
    double[][] centres =
        ParallelAlgebra.cluster(watch.isMeasuring() ? cloud : small, COORDINATES, CLUSTERS, ROUNDS);
    watch.stop(start);
    return centres;
  }

  private static double[] random(int seed, int length) {
    return INPUTS.computeIfAbsent(
        seed,
        unused -> {
          double[] values = new double[length];
          Arrays.parallelSetAll(
              values, i -> new SplittableRandom(((long) seed << 32) + i).nextDouble());
          return values;
        });
  }

  private static void requireClose(double[] ours, double[] theirs) {
    if (!IntStream.range(0, theirs.length)
        .parallel()
        .allMatch(i -> Math.abs(ours[i] - theirs[i]) < 1e-9)) {
      throw new IllegalStateException("our result differs from Java's");
    }
  }
}
