package dev.cuprite.bench;

import java.util.Arrays;
import java.util.PriorityQueue;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * The matrix commands in Java on all cores, blocked for the cache, with inner loops that the JIT
 * turns into vector instructions. Every side is a multiple of the blocks'.
 */
final class ParallelAlgebra {
  private static final int BLOCK_ROWS = 32;
  private static final int STRIP = 1024;
  private static final int PARTS = 64;

  private ParallelAlgebra() {}

  private interface Cells {
    double at(int row, int column);
  }

  private record Pair(int i, int j, double cosine) {}

  static double[] multiply(double[] a, double[] b, int side) {
    double[][][] strips = strips(side, side, (k, j) -> b[k * side + j]);
    double[] product = new double[side * side];
    parallel(side / BLOCK_ROWS)
        .forEach(
            block -> {
              double[][] sums = new double[BLOCK_ROWS][STRIP];
              for (int strip = 0; strip < strips.length; strip++) {
                multiplyBlock(a, block * BLOCK_ROWS, strips[strip], sums);
                for (int i = 0; i < BLOCK_ROWS; i++) {
                  int at = (block * BLOCK_ROWS + i) * side + strip * STRIP;
                  System.arraycopy(sums[i], 0, product, at, STRIP);
                }
              }
            });
    return product;
  }

  /** Returns the greatest cosines, greatest first. */
  static double[] mostSimilar(double[] matrix, int columns, int most) {
    int rows = matrix.length / columns;
    double[] units = new double[matrix.length];
    parallel(rows)
        .forEach(
            row -> {
              int from = row * columns;
              double length =
                  Math.sqrt(Arrays.stream(matrix, from, from + columns).map(x -> x * x).sum());
              for (int at = from; at < from + columns; at++) {
                units[at] = matrix[at] / length;
              }
            });
    double[][][] strips = strips(columns, rows, (k, j) -> units[j * columns + k]);
    return parallel(PARTS)
        .boxed()
        .flatMap(part -> bestOfPart(units, strips, part, most).stream())
        .sorted((a, b) -> Double.compare(b.cosine, a.cosine))
        .limit(most)
        .mapToDouble(Pair::cosine)
        .toArray();
  }

  /** A part has every so many blocks, as the later ones have less to do. */
  private static PriorityQueue<Pair> bestOfPart(
      double[] units, double[][][] strips, int part, int most) {
    PriorityQueue<Pair> best = new PriorityQueue<>((a, b) -> Double.compare(a.cosine, b.cosine));
    double threshold = -2;
    double[][] sums = new double[BLOCK_ROWS][STRIP];
    for (int strip = 0; strip < strips.length; strip++) {
      for (int top = part * BLOCK_ROWS; top < (strip + 1) * STRIP; top += PARTS * BLOCK_ROWS) {
        multiplyBlock(units, top, strips[strip], sums);
        for (int i = 0; i < BLOCK_ROWS; i++) {
          for (int j = Math.max(0, top + i + 1 - strip * STRIP); j < STRIP; j++) {
            if (sums[i][j] > threshold) {
              best.add(new Pair(top + i, strip * STRIP + j, sums[i][j]));
              threshold = best.size() > most ? best.remove().cosine : threshold;
            }
          }
        }
      }
    }
    return best;
  }

  /** Returns the centres, a column of them at a time, after k-means++ and so many rounds. */
  static double[][] cluster(double[] points, int columns, int k, int rounds) {
    int rows = points.length / columns;
    double[][] centres = startCentres(points, columns, k);
    for (int round = 0; round < rounds; round++) {
      double[][][] parts =
          parallel(PARTS)
              .mapToObj(part -> sumClusters(points, part * (rows / PARTS), rows / PARTS, centres))
              .toArray(double[][][]::new);
      for (int c = 0; c < k; c++) {
        double[] sums = new double[columns + 1];
        for (double[][] part : parts) {
          double[] ofPart = part[c];
          Arrays.setAll(sums, i -> sums[i] + ofPart[i]);
        }
        for (int i = 0; i < columns && sums[columns] > 0; i++) {
          centres[i][c] = sums[i] / sums[columns];
        }
      }
    }
    return centres;
  }

  private static double[][] startCentres(double[] points, int columns, int k) {
    int rows = points.length / columns;
    SplittableRandom random = new SplittableRandom(1);
    double[][] centres = new double[columns][k];
    double[] nearest = new double[rows];
    Arrays.fill(nearest, Double.MAX_VALUE);
    int drawn = random.nextInt(rows);
    for (int c = 0; c < k; c++) {
      double[] centre = Arrays.copyOfRange(points, drawn * columns, (drawn + 1) * columns);
      for (int i = 0; i < columns; i++) {
        centres[i][c] = centre[i];
      }
      double[] weights =
          parallel(PARTS)
              .mapToDouble(
                  part -> approach(points, part * (rows / PARTS), rows / PARTS, centre, nearest))
              .toArray();
      double left = random.nextDouble() * Arrays.stream(weights).sum();
      int part = 0;
      while (part < PARTS - 1 && left >= weights[part]) {
        left -= weights[part++];
      }
      drawn = part * (rows / PARTS);
      while (drawn < rows - 1 && left >= nearest[drawn]) {
        left -= nearest[drawn++];
      }
    }
    return centres;
  }

  private static double approach(
      double[] points, int first, int count, double[] centre, double[] nearest) {
    double total = 0;
    for (int row = first; row < first + count; row++) {
      double square = 0;
      for (int i = 0; i < centre.length; i++) {
        double gap = points[row * centre.length + i] - centre[i];
        square += gap * gap;
      }
      nearest[row] = Math.min(nearest[row], square);
      total += nearest[row];
    }
    return total;
  }

  private static double[][] sumClusters(double[] points, int first, int count, double[][] centres) {
    int columns = centres.length;
    double[] squares = new double[centres[0].length];
    double[][] sums = new double[squares.length][columns + 1];
    for (int at = first * columns; at < (first + count) * columns; at += columns) {
      Arrays.fill(squares, 0);
      for (int i = 0; i < columns; i += 2) {
        addSquares(squares, points[at + i], centres[i], points[at + i + 1], centres[i + 1]);
      }
      int label = 0;
      for (int c = 1; c < squares.length; c++) {
        label = squares[c] < squares[label] ? c : label;
      }
      for (int i = 0; i < columns; i++) {
        sums[label][i] += points[at + i];
      }
      sums[label][columns]++;
    }
    return sums;
  }

  private static void addSquares(double[] squares, double x, double[] xs, double y, double[] ys) {
    for (int c = 0; c < squares.length; c++) {
      squares[c] += (x - xs[c]) * (x - xs[c]) + (y - ys[c]) * (y - ys[c]);
    }
  }

  private static double[][][] strips(int depth, int columns, Cells cells) {
    double[][][] strips = new double[columns / STRIP][depth][STRIP];
    parallel(strips.length * depth)
        .forEach(
            i ->
                Arrays.setAll(
                    strips[i / depth][i % depth], j -> cells.at(i % depth, i / depth * STRIP + j)));
    return strips;
  }

  private static void multiplyBlock(double[] a, int top, double[][] strip, double[][] sums) {
    for (double[] row : sums) {
      Arrays.fill(row, 0);
    }
    for (int k = 0; k < strip.length; k += 4) {
      for (int i = 0; i < BLOCK_ROWS; i++) {
        addFourRows(sums[i], a, (top + i) * strip.length + k, strip, k);
      }
    }
  }

  private static void addFourRows(double[] sums, double[] a, int at, double[][] strip, int k) {
    double a0 = a[at];
    double a1 = a[at + 1];
    double a2 = a[at + 2];
    double a3 = a[at + 3];
    double[] b0 = strip[k];
    double[] b1 = strip[k + 1];
    double[] b2 = strip[k + 2];
    double[] b3 = strip[k + 3];
    for (int j = 0; j < sums.length; j++) {
      sums[j] =
          Math.fma(
              a3, b3[j], Math.fma(a2, b2[j], Math.fma(a1, b1[j], Math.fma(a0, b0[j], sums[j]))));
    }
  }

  private static IntStream parallel(int count) {
    return IntStream.range(0, count).parallel();
  }
}
