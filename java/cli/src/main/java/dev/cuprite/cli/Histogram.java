package dev.cuprite.cli;

import dev.cuprite.Chunk;
import dev.cuprite.ChunkStream;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.Grid;
import java.nio.file.Path;
import java.util.function.Supplier;

/** How often each byte value occurs in a file, as counted by a kernel. */
final class Histogram {
  static final int VALUES = 256;

  /** What one block counts: enough to outweigh clearing and adding up its 32 KiB of counters. */
  static final int TILE_BYTES = 128 << 10;

  /** This and {@link #TILE_BYTES} are those of byte_counts.cu. */
  private static final int THREADS = 64;

  private final long[] counts;
  private final String summary;

  private Histogram(long[] counts, String summary) {
    this.counts = counts;
    this.summary = summary;
  }

  /**
   * Checks the file before it opens the device, so that a wrong name is reported at once and alone.
   */
  static Histogram of(Path file, Supplier<Device> devices, Output output) {
    BadInputException.requireReadable(file);
    try (Device device = devices.get();
        ByteCounts kernels = ByteCounts.load(device);
        DeviceBuffer<long[]> totals = device.allocate(ElementType.LONG, VALUES);
        ChunkStream chunks = device.stream(file);
        Progress progress = output.progress(chunks.length().orElse(0))) {
      for (Chunk chunk : chunks) {
        int length = Math.toIntExact(chunk.buffer().length());
        Grid grid = Grid.of((length + TILE_BYTES - 1) / TILE_BYTES, THREADS);
        kernels.histogram(device.queue(), grid, chunk.buffer(), length, totals);
        progress.add(length);
      }
      return new Histogram(totals.toArray(), progress.summary() + " on " + device.name());
    }
  }

  long count(int value) {
    return counts[value];
  }

  /** The size, time, rate and device, for people. */
  String summary() {
    return summary;
  }
}
