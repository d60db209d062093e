package dev.cuprite.bench;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.HostBuffer;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** Files to and from the device. The peer calls the driver through java.lang.foreign. */
@SuppressWarnings("NullAway.Init")
public class FileTransfers {
  /** The peers' unit of reading and copying. */
  private static final int PIECE = 16 << 20;

  private static final int SMALL_FILES = 20_000;
  private static final int SMALL_BYTES = 16 << 10;

  private static @Nullable Path folder;

  /** Returns a file or folder in the page cache, made by {@code maker} on the first call. */
  private static Path cached(String name, Maker maker) throws IOException {
    if (folder == null) {
      folder = Files.createTempDirectory("cuprite-bench");
      folder.toFile().deleteOnExit();
    }
    Path path = folder.resolve(name);
    if (!Files.exists(path)) {
      path.toFile().deleteOnExit();
      maker.make(path);
    }
    return path;
  }

  private interface Maker {
    void make(Path path) throws IOException;
  }

  private static void writeRandom(Path file, long bytes) throws IOException {
    ByteBuffer piece = ByteBuffer.allocateDirect((int) Math.min(PIECE, bytes));
    piece.asFloatBuffer().put(Rig.floats(piece.capacity() / Float.BYTES));
    try (FileChannel channel = FileChannel.open(file, CREATE, WRITE)) {
      while (channel.position() < bytes) {
        channel.write(piece.clear());
      }
    }
  }

  /** A buffer on the device, and the memory that the peer copies through. */
  @State(Scope.Benchmark)
  public static class Ends {
    @Param({"256M", "4G"})
    public String size;

    DeviceBuffer<byte[]> buffer;
    HostBuffer<byte[]> slots;
    ByteBuffer pageable;

    @Setup
    public void open() {
      buffer = Rig.device().allocate(ElementType.BYTE, Rig.parseSize(size));
      Rig.device().queue().fill(buffer, 0x5a);
      Rig.device().queue().finish();
      slots = Rig.device().allocateHost(ElementType.BYTE, 2 * PIECE);
      pageable = ByteBuffer.allocateDirect(PIECE);
      Peer.named("ffm");
    }

    Path input() throws IOException {
      return cached(size, file -> writeRandom(file, buffer.bytes()));
    }

    static Path output(String name) throws IOException {
      return cached(name, Files::createFile);
    }

    @TearDown
    public void close() {
      buffer.close();
      slots.close();
    }
  }

  @State(Scope.Benchmark)
  public static class Input {
    Path file;

    @Setup
    public void open(Ends ends) throws IOException {
      file = ends.input();
    }
  }

  @State(Scope.Benchmark)
  public static class Folder {
    Path path;

    @Setup
    public void open() throws IOException {
      byte[] content = new byte[SMALL_BYTES];
      ByteBuffer.wrap(content).asFloatBuffer().put(Rig.floats(SMALL_BYTES / Float.BYTES));
      path =
          cached(
              "small",
              made -> {
                Files.createDirectory(made);
                for (int i = 0; i < SMALL_FILES; i++) {
                  Files.write(made.resolve("file" + i), content).toFile().deleteOnExit();
                }
              });
    }
  }

  @Benchmark
  @Target(
      value = "file of {size} to the device",
      only = "size=4G",
      peer = "peerReadThenCopy",
      speedup = 10,
      bytes = "size",
      slow = true,
      needs = Target.Needs.GPU)
  @Target(
      value = "file of {size} to the device, beside a pipeline",
      only = "size=4G",
      peer = "peerPipeline",
      speedup = 3,
      bytes = "size",
      slow = true,
      needs = Target.Needs.GPU)
  @Target(
      value = "file of {size} to the device, beside pinned",
      only = "size=4G",
      peer = "peerPinned",
      speedup = 0.7,
      bytes = "size",
      slow = true,
      needs = Target.Needs.GPU)
  public void read(Ends ends, Input input) throws InterruptedException {
    Rig.device().queue().readFile(input.file, 0, ends.buffer).waitFor();
  }

  @Benchmark
  @Target(
      value = "file of {size} as a stream, beside pinned",
      only = "size=4G",
      peer = "peerPinned",
      speedup = 0.7,
      bytes = "size",
      slow = true,
      needs = Target.Needs.GPU)
  public void stream(Input input) {
    TextSearch.stream(List.of(input.file));
  }

  @Benchmark
  public void peerReadThenCopy(Ends ends, Input input) throws IOException {
    readThenCopy(input.file, ends.pageable, ends.buffer.address());
    Peer.check(Driver.cuStreamSynchronize(0));
  }

  /** Returns the address after the file's bytes. */
  private static long readThenCopy(Path file, ByteBuffer through, long target) throws IOException {
    try (FileChannel channel = FileChannel.open(file)) {
      long end = target + channel.size();
      for (long at = target; at < end; at += through.limit()) {
        channel.read(through.clear());
        Peer.check(
            Driver.cuMemcpyHtoD(at, MemorySegment.ofBuffer(through.flip()), through.limit()));
      }
      return end;
    }
  }

  /** Reads into one pinned slot while the bus drains the other. Small slots stay in the cache. */
  @Benchmark
  public void peerPipeline(Ends ends, Input input, Slot slot) throws IOException {
    int bytes = (int) Rig.parseSize(slot.slot);
    ByteBuffer slots = ends.slots.asByteBuffer();
    long host = ends.slots.address();
    long device = ends.buffer.address();
    try (FileChannel channel = FileChannel.open(input.file)) {
      int side = 0;
      for (long at = 0; at < ends.buffer.bytes(); side ^= 1) {
        int read = channel.read(slots.slice(side * bytes, bytes));
        Peer.check(Driver.cuStreamSynchronize(0));
        Peer.check(Driver.cuMemcpyAsync(device + at, host + (long) side * bytes, read, 0));
        at += read;
      }
    }
    Peer.check(Driver.cuStreamSynchronize(0));
  }

  @State(Scope.Benchmark)
  public static class Slot {
    @Param({"1M", "8M"})
    public String slot;
  }

  @Benchmark
  public void peerPinned(Ends ends) {
    long host = ends.slots.address();
    long device = ends.buffer.address();
    for (long at = 0; at < ends.buffer.bytes(); at += ends.slots.bytes()) {
      Peer.check(Driver.cuMemcpyAsync(device + at, host, ends.slots.bytes(), 0));
    }
    Peer.check(Driver.cuStreamSynchronize(0));
  }

  @Benchmark
  @Target(
      value = "{size} from the device to a file, replaced and forced",
      only = "size=256M",
      peer = "peerWrite",
      speedup = 1,
      bytes = "size",
      slow = true,
      needs = Target.Needs.GPU)
  public void write(Ends ends) throws IOException, InterruptedException {
    Rig.device().queue().writeFile(ends.buffer, Ends.output("ours")).waitFor();
  }

  @Benchmark
  public void peerWrite(Ends ends) throws IOException {
    Path file = Ends.output("theirs");
    Path temporary = file.resolveSibling("temporary");
    try (FileChannel channel = FileChannel.open(temporary, CREATE, WRITE)) {
      for (long at = 0; at < ends.buffer.bytes(); at += PIECE) {
        Peer.check(
            Driver.cuMemcpyDtoH(
                MemorySegment.ofBuffer(ends.pageable.clear()), ends.buffer.address() + at, PIECE));
        channel.write(ends.pageable);
      }
      channel.force(true);
    }
    Files.move(temporary, file, ATOMIC_MOVE);
    try (FileChannel parent = FileChannel.open(file.getParent())) {
      parent.force(true);
    }
  }

  @Benchmark
  @Target(
      value = "20,000 files of 16 KiB to the device",
      peer = "peerSmallFiles",
      speedup = 3,
      slow = true,
      needs = Target.Needs.GPU)
  public void smallFiles(Folder files) {
    TextSearch.stream(List.of(files.path));
  }

  @Benchmark
  public void peerSmallFiles(Folder files) throws IOException {
    Peer peer = Peer.named("ffm");
    ByteBuffer through = ByteBuffer.allocateDirect(SMALL_BYTES);
    long start = peer.allocate((long) SMALL_FILES * SMALL_BYTES);
    long at = start;
    try (Stream<Path> listed = Files.list(files.path)) {
      for (Path file : listed.sorted().toList()) {
        at = readThenCopy(file, through, at);
      }
    }
    peer.free(start);
  }
}
