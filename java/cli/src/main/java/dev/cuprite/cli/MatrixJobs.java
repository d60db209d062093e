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

/**
 * Matrix products and cosine similarity, ready to run on a device. A product is a tiled kernel: a
 * job with a call of {@code map} for each cell would load every number again for each use.
 */
public final class MatrixJobs implements AutoCloseable {
  /** Receives two rows' numbers and their cosine. */
  @FunctionalInterface
  public interface PairListener {
    /** Called with {@code i < j}. */
    void accept(int i, int j, double cosine);
  }

  // Those of matrix_kernels.cu.
  private static final int TILE = 128;
  private static final int THREADS = 256;
  private static final int STRETCH = 64;

  private static final int PAGE_ROWS = 1 << 16;

  private final Device device;
  private final CommandQueue queue;
  private final MatrixKernels kernels;
  private final Job<Long, Double> similarPairs;
  private final int panelCells;

  /** Loads the precompiled kernels. */
  public MatrixJobs(Device device) {
    this(device, device.isGpu() ? 1 << 24 : 1 << 21);
  }

  MatrixJobs(Device device, int panelCells) {
    this.device = device;
    this.panelCells = panelCells;
    queue = device.queue();
    kernels = MatrixKernels.load(device);
    similarPairs = Job.of(kernels.program(), "SimilarPairs", Codec.LONG, Codec.DOUBLE);
  }

  /** Returns the product, which the caller closes. */
  public Matrix multiply(Matrix a, Matrix b) {
    if (a.columns() != b.rows()) {
      throw new IllegalArgumentException(a.columns() + " columns meet " + b.rows() + " rows");
    }
    return product(a, b, false);
  }

  /**
   * Gives the listener the most similar pairs of rows, best first and then by their numbers. The
   * cosines are made a panel of rows at a time, and only those that can still be among the best are
   * kept.
   *
   * @return how many rows are all zeros; their cosines count as 0
   */
  public int mostSimilar(Matrix matrix, long most, PairListener listener) {
    int rows = matrix.rows();
    long wanted = Math.min(most, pairs(rows));
    long room = Math.min(pairs(rows), 2 * wanted + panelCells);
    try (Matrix units = Matrix.zeros(device, rows, matrix.columns());
        DeviceBuffer<int[]> zeroRows = device.allocate(ElementType.INT, 1);
        Ranking best = new Ranking(wanted, room)) {
      kernels.normalise(
          queue,
          Grid.cover(rows),
          matrix.values(),
          rows,
          matrix.columns(),
          units.values(),
          zeroRows);
      for (int first = 0, height; first < rows - 1 && wanted > 0; first += height) {
        int width = rows - first;
        // A panel lower than a tile wastes work, so a wide one may take more memory.
        height =
            Math.min(width, Math.max(panelRows(width), Math.min(TILE, 8 * panelCells / width)));
        try (Matrix panel = product(units.slice(first, height), units.slice(first, width), true)) {
          offer(panel, first, best);
        }
      }
      best.report(listener);
      return zeroRows.toArray()[0];
    }
  }

  /** In steps, so that the pairs of one always have room. */
  private void offer(Matrix panel, int first, Ranking best) {
    long cells = panel.values().length();
    long stretches = (cells + STRETCH - 1) / STRETCH;
    for (long from = 0, step = panelCells / STRETCH; from < stretches; from += step) {
      Input part = Input.range(from, Math.min(from + step, stretches));
      try (Result<Long, Double> found =
          similarPairs.run(part, panel.values(), cells, panel.columns(), first, best.threshold)) {
        best.add(found);
      }
    }
  }

  static long pairs(int rows) {
    return (long) rows * (rows - 1) / 2;
  }

  /** How many rows of a product to make at a time: whole tiles, if those fit. */
  int panelRows(int columns) {
    int rows = Math.max(1, panelCells / columns);
    return rows < TILE ? rows : rows / TILE * TILE;
  }

  private Matrix product(Matrix a, Matrix b, boolean transposed) {
    int columns = transposed ? b.rows() : b.columns();
    int tiles = Math.multiplyExact((a.rows() + TILE - 1) / TILE, (columns + TILE - 1) / TILE);
    Matrix product = Matrix.zeros(device, a.rows(), columns);
    kernels.multiply(
        queue,
        Grid.of(tiles, THREADS),
        a.values(),
        b.values(),
        transposed,
        a.rows(),
        a.columns(),
        columns,
        product.values());
    return product;
  }

  @Override
  public void close() {
    similarPairs.close();
    kernels.close();
  }

  /**
   * The best pairs so far. They arrive in order and the sort is stable, so the earlier wins a tie.
   */
  private final class Ranking implements AutoCloseable {
    private final long wanted;
    private final DeviceBuffer<long[]> pairs;
    private final DeviceBuffer<double[]> cosines;
    private long size;
    private double threshold = Double.NEGATIVE_INFINITY;

    Ranking(long wanted, long room) {
      this.wanted = wanted;
      pairs = device.allocate(ElementType.LONG, room);
      cosines = device.allocate(ElementType.DOUBLE, room);
    }

    void add(Result<Long, Double> found) {
      if (found.size() == 0) {
        return;
      }
      try (DeviceBuffer<long[]> keys = found.keyBuffer(ElementType.LONG);
          DeviceBuffer<double[]> values = found.valueBuffer(ElementType.DOUBLE)) {
        queue.copy(keys, pairs.slice(size, found.size()));
        queue.copy(values, cosines.slice(size, found.size()));
      }
      size += found.size();
      if (size >= 2 * wanted) {
        prune();
        threshold = cosines.slice(wanted - 1, 1).toArray()[0];
      }
    }

    void report(PairListener listener) {
      prune();
      for (long first = 0; first < size; first += PAGE_ROWS) {
        long count = Math.min(PAGE_ROWS, size - first);
        long[] keys = pairs.slice(first, count).toArray();
        double[] values = cosines.slice(first, count).toArray();
        for (int row = 0; row < count; row++) {
          listener.accept((int) (keys[row] >> 32), (int) keys[row], values[row]);
        }
      }
    }

    private void prune() {
      Algorithms.sortPairsDescending(queue, cosines.slice(0, size), pairs.slice(0, size));
      size = Math.min(size, wanted);
    }

    @Override
    public void close() {
      pairs.close();
      cosines.close();
    }
  }
}
