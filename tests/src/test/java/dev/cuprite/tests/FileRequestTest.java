package dev.cuprite.tests;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.cuprite.CommandQueue;
import dev.cuprite.CupriteException;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.FileTransferException;
import dev.cuprite.HostBuffer;
import dev.cuprite.Request;
import dev.cuprite.junit.OnEachDevice;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@OnEachDevice
class FileRequestTest {
  @TempDir Path folder;

  static byte[] random(int length) {
    byte[] bytes = new byte[length];
    new Random(length).nextBytes(bytes);
    return bytes;
  }

  /** Makes a named pipe, which another thread feeds once it is opened. */
  static Path pipe(Path path, byte[] content) throws Exception {
    assertEquals(0, new ProcessBuilder("mkfifo", path.toString()).start().waitFor());
    Thread feeder =
        new Thread(
            () -> {
              try {
                Files.write(path, content);
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              }
            });
    feeder.setDaemon(true);
    feeder.start();
    return path;
  }

  private static String failure(Request request) {
    return assertThrows(FileTransferException.class, request::waitFor).getMessage();
  }

  @Test
  void readsAtAPosition(Device device) throws Exception {
    byte[] content = random(9_000_001);
    Path file = Files.write(folder.resolve("naïve 名"), content);
    for (int length : new int[] {0, 1, 4097, 8_999_994}) {
      try (DeviceBuffer<byte[]> buffer = device.allocate(ElementType.BYTE, length)) {
        Request read = device.queue().readFile(file, 7, buffer);
        assertArrayEquals(Arrays.copyOfRange(content, 7, 7 + length), buffer.toArray());
        assertEquals(length, read.waitStatus().count());
      }
    }
  }

  @Test
  void aShortFileFailsAFullReadAndEndsAPartialOne(Device device) throws Exception {
    Path file = Files.write(folder.resolve("short"), new byte[] {1, 2, 3});
    try (DeviceBuffer<byte[]> buffer = device.upload(new byte[] {9, 9, 9, 9})) {
      assertEquals(2, device.queue().readFileUpTo(file, 1, buffer).waitStatus().count());
      assertEquals(0, device.queue().readFileUpTo(file, 99, buffer).waitStatus().count());
      assertArrayEquals(new byte[] {2, 3, 9, 9}, buffer.toArray());

      assertTrue(
          failure(device.queue().readFile(file, 0, buffer)).contains(file + ": it has 3 bytes"));
      device.queue().readFileUpTo(file, 0, buffer).waitFor();
      assertArrayEquals(new byte[] {1, 2, 3}, buffer.slice(0, 3).toArray());
      assertThrows(CupriteException.class, buffer::toArray, "the last byte was never replaced");
    }
  }

  @Test
  void readsPipesAndGeneratedFiles(Device device) throws Exception {
    byte[] content = random(9_000_000);
    try (DeviceBuffer<byte[]> buffer = device.allocate(ElementType.BYTE, content.length)) {
      Request read = device.queue().readFileUpTo(pipe(folder.resolve("pipe"), content), 5, buffer);
      long count = read.waitStatus().count();
      assertArrayEquals(
          Arrays.copyOfRange(content, 5, content.length), buffer.slice(0, count).toArray());

      Path version = Path.of("/proc/version");
      count = device.queue().readFileUpTo(version, 0, buffer).waitStatus().count();
      assertArrayEquals(Files.readAllBytes(version), buffer.slice(0, count).toArray());
    }
  }

  @Test
  void writesAppendsAndReadsBackInQueueOrder(Device device) throws Exception {
    Path file = folder.resolve("out");
    int[] values = new Random(1).ints(1_500_001).toArray();
    CommandQueue queue = device.queue();
    try (DeviceBuffer<int[]> all = device.upload(values);
        HostBuffer<int[]> back = device.allocateHost(ElementType.INT, 2L * values.length)) {
      queue.writeFile(all, file);
      queue.appendFile(all, file);
      Request patch = queue.writeFile(all.slice(0, 1_000_000), file, 8);
      queue.readFile(file, 0, back);

      int[] expected = Arrays.copyOf(values, 2 * values.length);
      System.arraycopy(values, 0, expected, values.length, values.length);
      System.arraycopy(values, 0, expected, 2, 1_000_000);
      assertArrayEquals(expected, back.toArray());
      assertEquals(4_000_000, patch.waitStatus().count());
      assertEquals(
          IntBuffer.wrap(expected),
          ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.nativeOrder()).asIntBuffer());
    }
  }

  @Test
  void replacingKeepsLinksAndPermissionsAndLeavesNothingElse(Device device) throws Exception {
    Path file = Files.write(folder.resolve("real"), random(100));
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r-----"));
    Path link = Files.createSymbolicLink(folder.resolve("link"), Path.of("real"));
    try (DeviceBuffer<byte[]> buffer = device.upload(new byte[] {1, 2})) {
      device.queue().writeFile(buffer, link).waitFor();
    }
    assertArrayEquals(new byte[] {1, 2}, Files.readAllBytes(file));
    assertTrue(Files.isSymbolicLink(link));
    assertEquals("rw-r-----", PosixFilePermissions.toString(Files.getPosixFilePermissions(file)));
    try (var entries = Files.list(folder)) {
      assertEquals(List.of(link, file), entries.sorted().toList());
    }
  }

  @Test
  void aReaderSeesTheOldContentOrTheNewAndNothingBetween(Device device) throws Exception {
    byte[] old = random(1000);
    byte[] fresh = random(16 << 20);
    Path file = Files.write(folder.resolve("data"), old);
    try (DeviceBuffer<byte[]> buffer = device.upload(fresh)) {
      Request write = device.queue().writeFile(buffer, file);
      do {
        byte[] seen = Files.readAllBytes(file);
        assertTrue(Arrays.equals(seen, old) || Arrays.equals(seen, fresh));
      } while (!write.test());
    }
    assertArrayEquals(fresh, Files.readAllBytes(file));
  }

  @Test
  void bytesOfFailedWorkNeverReachAFile(Device device) throws Exception {
    Path file = Files.write(folder.resolve("data"), new byte[] {7});
    try (DeviceBuffer<byte[]> buffer = device.allocate(ElementType.BYTE, 10)) {
      device.queue().readFile(folder.resolve("missing"), 0, buffer);
      Request write = device.queue().writeFile(buffer, file);
      assertTrue(
          assertThrows(CupriteException.class, write::waitFor).getMessage().contains("missing"));
    }
    assertArrayEquals(new byte[] {7}, Files.readAllBytes(file));
  }

  @Test
  void failuresNameThePathAndTheCause(Device device) {
    CommandQueue queue = device.queue();
    Path missing = folder.resolve("no/such");
    try (DeviceBuffer<byte[]> buffer = device.allocate(ElementType.BYTE, 10)) {
      assertTrue(failure(queue.writeFile(buffer, missing)).contains(missing + ": No such file"));
      assertTrue(failure(queue.writeFile(buffer, folder)).contains(folder + ": Is a directory"));
      assertTrue(
          failure(queue.appendFile(buffer, Path.of("/dev/full"))).contains("/dev/full: No space"));
      assertTrue(failure(queue.readFile(missing, 0, buffer)).contains(missing + ": No such file"));
      assertTrue(failure(queue.readFile(folder, 0, buffer)).contains("it is a folder"));
      assertThrows(IllegalArgumentException.class, () -> queue.readFile(missing, -1, buffer));
      assertThrows(IllegalArgumentException.class, () -> queue.writeFile(buffer, missing, -1));
      Path inRuntimeImage = FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules");
      assertThrows(IllegalArgumentException.class, () -> queue.readFile(inRuntimeImage, 0, buffer));
    }
  }
}
