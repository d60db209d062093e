package dev.cuprite.cli;


import dev.cuprite.CommandQueue;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.Grid;
import dev.cuprite.HostBuffer;
import dev.cuprite.Request;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Supplier;

/** How often each byte value occurs in a file, as counted by a kernel. */
final class Histogram {
  static final int VALUES = 256;

  /** What one block counts: enough to outweigh clearing and adding up its 32 KiB of counters. */
  static final int TILE_BYTES = 128 << 10;

  /** Enough tiles to occupy a large GPU, and little enough to pin in a few milliseconds. */
  static final int CHUNK_BYTES = 16 << 20;

  /** This and {@link #TILE_BYTES} are those of byte_counts.cu. */
  private static final int THREADS = 64;

  private final long[] counts;
  private final String summary;

  private Histogram(long[] counts, String summary) {
    this.counts = counts;
    this.summary = summary;
  }

  /** Opens the file before the device, so that a wrong name is reported at once and alone. */
  static Histogram of(Path file, Supplier<Device> devices, Output output)
      throws InterruptedException {
    if (Files.isDirectory(file)) {
      throw BadInputException.unreadable(file, new IOException("Is a directory"));
    }
    try (FileChannel in = FileChannel.open(file);
        Device device = devices.get();
        ByteCounts kernels = ByteCounts.load(device);
        DeviceBuffer<long[]> totals = device.allocate(ElementType.LONG, VALUES);
        DeviceBuffer<byte[]> chunk = device.allocate(ElementType.BYTE, CHUNK_BYTES);
        HostBuffer<byte[]> staging = device.allocateHost(ElementType.BYTE, 2L * CHUNK_BYTES);
        Progress progress = output.progress(Files.size(file))) {
      countAll(in, kernels, staging, chunk, totals, progress);
      return new Histogram(totals.toArray(), progress.summary() + " on " + device.name());
    } catch (IOException e) {
      throw BadInputException.unreadable(file, e);
    }
  }

  long count(int value) {
    return counts[value];
  }

  /** The size, time, rate and device, for people. */
  String summary() {
    return summary;
  }

  /** Reads into one half of the staging buffer while the device takes the other. */
  private static void countAll(
      FileChannel in,
      ByteCounts kernels,
      HostBuffer<byte[]> staging,
      DeviceBuffer<byte[]> chunk,
      DeviceBuffer<long[]> totals,
      Progress progress)
      throws IOException, InterruptedException {
    CommandQueue queue = chunk.device().queue();
    ByteBuffer bytes = staging.asByteBuffer();
    Request[] uploads = new Request[2];
    for (int half = 0, length = CHUNK_BYTES; length == CHUNK_BYTES; half ^= 1) {
      if (uploads[half] != null) {
        uploads[half].waitFor();
      }
      int start = half * CHUNK_BYTES;
      length = fill(bytes.slice(start, CHUNK_BYTES), in);
      if (length > 0) {
        uploads[half] = queue.copy(staging.slice(start, length), chunk.slice(0, length));
        Grid grid = Grid.of((length + TILE_BYTES - 1) / TILE_BYTES, THREADS);
        kernels.histogram(queue, grid, chunk, length, totals);
        progress.add(length);
      }
    }
  }

  /** Reads until the target is full or the input ends; a pipe gives a little at a time. */
  private static int fill(ByteBuffer target, FileChannel in) throws IOException {
    while (target.hasRemaining() && in.read(target) >= 0) {}
    return target.position();
  }
}
