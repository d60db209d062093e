package dev.cuprite;

/** The threads that a launch runs. Its limits are checked at the launch. */
public final class Grid {
  /** Threads to cover if {@link #covers}, and blocks otherwise. */
  final long x;

  final long y;
  final long z;
  final int threadsX;
  final int threadsY;
  final int threadsZ;
  final boolean covers;
  final int sharedBytes;
  final boolean cooperative;

  private Grid(
      long x,
      long y,
      long z,
      int threadsX,
      int threadsY,
      int threadsZ,
      boolean covers,
      int sharedBytes,
      boolean cooperative) {
    this.x = x;
    this.y = y;
    this.z = z;
    this.threadsX = threadsX;
    this.threadsY = threadsY;
    this.threadsZ = threadsZ;
    this.covers = covers;
    this.sharedBytes = sharedBytes;
    this.cooperative = cooperative;
    if ((x | y | z | sharedBytes) < 0 || threadsX < 1 || threadsY < 1 || threadsZ < 1) {
      throw new IllegalArgumentException(this + " has a negative size, or a block with no threads");
    }
  }

  /**
   * Returns a grid of at least this many threads, in blocks that suit the kernel: the kernel must
   * ignore those past the end. With 0 nothing runs.
   */
  public static Grid cover(long threads) {
    return cover(threads, 1, 1);
  }

  /** Returns a 2-D grid of at least this many threads along each axis. */
  public static Grid cover(long x, long y) {
    return cover(x, y, 1);
  }

  /** Returns a 3-D grid of at least this many threads along each axis. */
  public static Grid cover(long x, long y, long z) {
    return new Grid(x, y, z, 1, 1, 1, true, 0, false);
  }

  /** Returns a grid of exactly this shape. With 0 blocks nothing runs. */
  public static Grid of(int blocks, int threadsPerBlock) {
    return of(blocks, 1, 1, threadsPerBlock, 1, 1);
  }

  /** Returns a 2-D grid of exactly this shape. */
  public static Grid of(int blocksX, int blocksY, int threadsX, int threadsY) {
    return of(blocksX, blocksY, 1, threadsX, threadsY, 1);
  }

  /** Returns a 3-D grid of exactly this shape. */
  public static Grid of(
      int blocksX, int blocksY, int blocksZ, int threadsX, int threadsY, int threadsZ) {
    return new Grid(blocksX, blocksY, blocksZ, threadsX, threadsY, threadsZ, false, 0, false);
  }

  /** Returns this grid with {@code extern __shared__} memory for each block, also past 48 KiB. */
  public Grid sharedBytes(int bytes) {
    return new Grid(x, y, z, threadsX, threadsY, threadsZ, covers, bytes, cooperative);
  }

  /** Returns this grid with all of its blocks running at once, so that they can synchronise. */
  public Grid cooperative() {
    return new Grid(x, y, z, threadsX, threadsY, threadsZ, covers, sharedBytes, true);
  }

  @Override
  public String toString() {
    String size = x + "x" + y + "x" + z;
    return "Grid["
        + (covers
            ? "cover " + size
            : size + " blocks of " + threadsX + "x" + threadsY + "x" + threadsZ)
        + (sharedBytes == 0 ? "" : ", " + sharedBytes + " shared bytes")
        + (cooperative ? ", cooperative" : "")
        + "]";
  }
}
