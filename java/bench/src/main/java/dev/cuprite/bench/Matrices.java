package dev.cuprite.bench;

import dev.cuprite.bench.Target.Needs;
import dev.cuprite.cli.KMeans;
import dev.cuprite.cli.Matrix;
import dev.cuprite.cli.MatrixJobs;
import java.util.Arrays;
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
  private static final int DOCUMENTS = 32_768;
  private static final int FEATURES = 256;
  private static final int BEST = 100;
  private static final int POINTS = 1 << 20;
  private static final int COORDINATES = 32;
  private static final int CLUSTERS = 256;
  private static final int ROUNDS = 15;

  /** Made when a benchmark first uses one. */
  private static final class Inputs {
    static final double[] LEFT = random(0, SIDE * SIDE);
    static final double[] RIGHT = random(1, SIDE * SIDE);
    static final double[] VECTORS = random(2, DOCUMENTS * FEATURES);
    static final double[] CLOUD = random(3, POINTS * COORDINATES);

    private static double[] random(int first, int length) {
      float[] floats = Rig.floats(1 << 26);
      double[] values = new double[length];
      Arrays.parallelSetAll(values, i -> floats[first + i]);
      return values;
    }
  }

  private MatrixJobs jobs;
  private KMeans kMeans;

  @Setup
  public void open() {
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
    try (Matrix a = Matrix.upload(Rig.device(), Inputs.LEFT, SIDE);
        Matrix b = Matrix.upload(Rig.device(), Inputs.RIGHT, SIDE);
        Matrix product = jobs.multiply(a, b)) {
      return product.values().toArray();
    }
  }

  @Benchmark
  @Target(
      value = "similarity, 32768x256, top 100 / parallel Java",
      peer = "javaSimilarity",
      speedup = 10,
      slow = true,
      needs = Needs.GPU)
  public double[] similarity() {
    DoubleStream.Builder cosines = DoubleStream.builder();
    try (Matrix vectors = Matrix.upload(Rig.device(), Inputs.VECTORS, FEATURES)) {
      jobs.mostSimilar(vectors, BEST, (i, j, cosine) -> cosines.add(cosine));
    }
    return cosines.build().toArray();
  }

  @Benchmark
  @Target(
      value = "kmeans, 1Mx32, k 256, 15 rounds / parallel Java",
      peer = "javaKmeans",
      speedup = 10,
      slow = true,
      needs = Needs.GPU)
  public Object kmeans() {
    try (Matrix points = Matrix.upload(Rig.device(), Inputs.CLOUD, COORDINATES)) {
      KMeans.Clustering found = kMeans.cluster(points, CLUSTERS, 1, ROUNDS);
      if (found.rounds() != ROUNDS) {
        throw new IllegalStateException("we did only " + found.rounds() + " rounds");
      }
      return found;
    }
  }

  @Benchmark
  public void javaMatmul(Stopwatch watch) {
    long start = System.nanoTime();
    double[] product = ParallelAlgebra.multiply(Inputs.LEFT, Inputs.RIGHT, SIDE);
    watch.stop(start);
    requireClose(matmul(), product);
  }

  @Benchmark
  public void javaSimilarity(Stopwatch watch) {
    long start = System.nanoTime();
    double[] cosines = ParallelAlgebra.mostSimilar(Inputs.VECTORS, FEATURES, BEST);
    watch.stop(start);
    requireClose(similarity(), cosines);
  }

  @Benchmark
  public Object javaKmeans() {
    return ParallelAlgebra.cluster(Inputs.CLOUD, COORDINATES, CLUSTERS, ROUNDS);
  }

  private static void requireClose(double[] ours, double[] theirs) {
    if (!IntStream.range(0, theirs.length)
        .parallel()
        .allMatch(i -> Math.abs(ours[i] - theirs[i]) < 1e-9)) {
      throw new IllegalStateException("our result differs from Java's");
    }
  }
}
