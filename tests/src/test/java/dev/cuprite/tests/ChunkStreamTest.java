package dev.cuprite.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.cuprite.Chunk;
import dev.cuprite.ChunkStream;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.FileTransferException;
import dev.cuprite.Grid;
import dev.cuprite.Program;
import dev.cuprite.StreamOptions;
import dev.cuprite.junit.OnEachDevice;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@OnEachDevice
class ChunkStreamTest {
  private static final String SUM =
      """
      extern "C" __global__ void sum(const unsigned char* in, long long n, unsigned long long* total) {
        unsigned long long own = 0;
        for (long long i = threadIdx.x; i < n; i += blockDim.x) own += in[i];
        atomicAdd(total, own);
      }
      """;

  @TempDir Path folder;

  private static StreamOptions chunksOf(long bytes) {
    return StreamOptions.defaults().chunkBytes(bytes);
  }

  private Path file(String name, String text) throws Exception {
    Files.createDirectories(folder.resolve(name).getParent());
    return Files.writeString(folder.resolve(name), text);
  }

  private static List<String> texts(ChunkStream stream) {
    List<String> texts = new ArrayList<>();
    stream.forEach(
        chunk -> texts.add(new String(chunk.buffer().toArray(), StandardCharsets.UTF_8)));
    return texts;
  }

  private static List<String> texts(Device device, Path path, StreamOptions options) {
    try (ChunkStream stream = device.stream(path, options)) {
      return texts(stream);
    }
  }

  @Test
  void filesAndPipesAreCutAlike(Device device) throws Exception {
    String text = "ab\ncd\nlong record\n\nend";
    Map<StreamOptions, List<String>> cuts =
        Map.of(
            chunksOf(11), List.of("ab\ncd\nlong ", "record\n\nend"),
            chunksOf(10).overlap(2), List.of("ab\ncd\nlong", "ng record\n", "d\n\nend"),
            chunksOf(7).lines(), List.of("ab\ncd\n", "long record\n", "\nend"),
            chunksOf(4).records((byte) ' '), List.of("ab\ncd\nlong ", "record\n\nend"),
            chunksOf(4).wholeFiles().readAhead(0), List.of(text));
    for (var cut : cuts.entrySet()) {
      assertEquals(cut.getValue(), texts(device, file("text", text), cut.getKey()));
      Path pipe =
          FileRequestTest.pipe(folder.resolve("pipe"), text.getBytes(StandardCharsets.UTF_8));
      assertEquals(cut.getValue(), texts(device, pipe, cut.getKey()));
      Files.delete(pipe);
    }
    assertEquals(List.of(), texts(device, file("empty", ""), chunksOf(4)));
  }

  @Test
  void randomFoldersArriveWholeInOrderWithNoLineSplit(Device device) throws Exception {
    for (int seed = 0; seed < 20; seed++) {
      Random random = new Random(seed);
      Map<Path, String> expected = new TreeMap<>();
      for (int i = random.nextInt(30); i >= 0; i--) {
        StringBuilder text = new StringBuilder();
        random
            .ints(random.nextInt(300), 0, 20)
            .forEach(c -> text.append(c == 0 ? '\n' : (char) ('a' + c)));
        expected.put(
            file(seed + "/" + random.nextInt(3) + "/" + i, text.toString()), text.toString());
      }
      expected.values().removeIf(String::isEmpty);
      Map<Path, String> seen = new LinkedHashMap<>();
      try (ChunkStream stream =
          device.stream(folder.resolve("" + seed), chunksOf(1 + random.nextInt(600)).lines())) {
        for (Chunk chunk : stream) {
          for (Chunk.Part part : chunk.parts()) {
            String before = seen.getOrDefault(part.file(), "");
            assertEquals(before.length(), part.position());
            assertTrue(before.isEmpty() || before.endsWith("\n"), "seed " + seed);
            byte[] bytes = chunk.buffer().slice(part.offset(), part.length()).toArray();
            seen.put(part.file(), before + new String(bytes, StandardCharsets.UTF_8));
          }
        }
      }
      assertEquals(List.copyOf(expected.entrySet()), List.copyOf(seen.entrySet()), "seed " + seed);
    }
  }

  @Test
  void smallFilesShareAChunkAndProgressIsReported(Device device) throws Exception {
    List<Path> paths = List.of(file("c", "333"), file("a", "1"), file("b", "22"));
    List<String> progress = new ArrayList<>();
    StreamOptions options =
        chunksOf(4).onProgress((done, total) -> progress.add(done + "/" + total));
    try (ChunkStream stream = device.stream(paths, options)) {
      assertEquals(paths.stream().sorted().toList(), stream.files());
      assertEquals(List.of("1223", "33"), texts(stream));
    }
    assertEquals(List.of("4/6", "6/6"), progress);
  }

  @Test
  void seeksAndResets(Device device) throws Exception {
    file("a", "one\ntwo\n");
    file("b", "three\nfour\n");
    try (ChunkStream stream = device.stream(folder, chunksOf(6).lines())) {
      assertEquals(19, stream.length().orElseThrow());
      stream.next();
      long second = stream.position();
      stream.seek(9);
      assertEquals(List.of("four\n"), texts(stream));
      stream.seek(second);
      assertEquals(List.of("two\n", "three\n", "four\n"), texts(stream));
      stream.reset();
      assertEquals(4, texts(stream).size());
      assertThrows(IndexOutOfBoundsException.class, () -> stream.seek(20));
    }
    try (ChunkStream stream =
        device.stream(FileRequestTest.pipe(folder.resolve("pipe"), new byte[3]))) {
      assertThrows(IllegalStateException.class, stream::reset);
      assertEquals(1, texts(stream).size());
    }
  }

  @Test
  void slowKernelsKeepTheirChunksAndMemoryStaysFlat(Device device) throws Exception {
    int chunkBytes = 64 << 10;
    byte[] content = FileRequestTest.random(100 * chunkBytes);
    Path file = Files.write(folder.resolve("data"), content);
    try (Program program = device.compile(SUM);
        DeviceBuffer<long[]> total = device.allocate(ElementType.LONG, 1);
        ChunkStream stream = device.stream(file, chunksOf(chunkBytes))) {
      for (Chunk chunk : stream) {
        device
            .queue()
            .launch(
                program.kernel("sum"),
                Grid.of(1, 2),
                chunk.buffer(),
                chunk.buffer().length(),
                total);
      }
      long expected = 0;
      for (byte value : content) {
        expected += value & 0xff;
      }
      assertEquals(expected, total.toArray()[0]);
      assertTrue(device.memory().peakBytes() <= 6L * chunkBytes, device.memory().toString());
    }
  }

  @Test
  void aLimitWithRoomForOneChunkIsEnough(Device device) throws Exception {
    device.setMemoryLimit(1500);
    assertEquals(10, texts(device, file("data", "x".repeat(10_000)), chunksOf(1000)).size());
  }

  @Test
  void aMissingOrShrinkingFileNamesItself(Device device) throws Exception {
    Path missing = folder.resolve("missing");
    String message =
        assertThrows(FileTransferException.class, () -> device.stream(missing)).getMessage();
    assertTrue(message.contains(missing + ": No such file"), message);

    Path file = file("data", "x".repeat(100));
    try (ChunkStream stream = device.stream(file, chunksOf(10).readAhead(0))) {
      stream.next();
      Files.writeString(file, "x".repeat(15));
      message = assertThrows(FileTransferException.class, stream::next).getMessage();
      assertTrue(message.contains(file + ": it shrank"), message);
    }
  }

  @Test
  void aRecordPastTheLimitIsRefused(Device device) throws Exception {
    Path sparse = folder.resolve("sparse");
    try (RandomAccessFile file = new RandomAccessFile(sparse.toFile(), "rw")) {
      file.setLength((1L << 30) + 1);
    }
    try (ChunkStream stream = device.stream(sparse, StreamOptions.defaults().wholeFiles())) {
      assertTrue(
          assertThrows(FileTransferException.class, stream::next)
              .getMessage()
              .contains("1073741824"));
    }
  }

  @Test
  void aClosedStreamAndItsChunksThrow(Device device) throws Exception {
    ChunkStream stream = device.stream(file("data", "abcdef"), chunksOf(2));
    Chunk first = stream.next();
    Chunk second = stream.next();
    assertThrows(IllegalStateException.class, first.buffer()::toArray);
    stream.close();
    assertThrows(IllegalStateException.class, second.buffer()::toArray);
    assertThrows(IllegalStateException.class, stream::next);
  }
}
