package dev.cuprite.tests;

import static dev.cuprite.ElementType.BYTE;
import static dev.cuprite.ElementType.INT;
import static dev.cuprite.ElementType.LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cuprite.Algorithms;
import dev.cuprite.CommandQueue;
import dev.cuprite.Commands;
import dev.cuprite.CompileException;
import dev.cuprite.CompileOptions;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.FileTransferException;
import dev.cuprite.Grid;
import dev.cuprite.Input;
import dev.cuprite.Kernel;
import dev.cuprite.StreamOptions;
import dev.cuprite.Struct;
import dev.cuprite.UserRequest;
import dev.cuprite.junit.RequiresCpu;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Goes just past each limit of docs/limits.md, in a JVM with a small heap whose peak memory is
 * checked at the end. The suite's timeout is the cap on time.
 */
class LimitsTest extends DeviceCase {
  private static final int KIB = 1 << 10;
  private static final int MIB = 1 << 20;
  private static final long GIB = 1 << 30;
  private static final CompileOptions OPTIONS = CompileOptions.defaults();

  @TempDir Path temp;

  private ChildJvm start(String method, String... options) throws IOException {
    List<String> all = new ArrayList<>(List.of("-Xmx512m", "-Dfolder=" + temp));
    all.addAll(List.of(options));
    return own(new ChildJvm(LimitsTest.class, method, deviceName(), all.toArray(String[]::new)));
  }

  @Test
  void eachIsRefusedByItsNumberAndTheDeviceGoesOn() throws Exception {
    for (ChildJvm child : List.of(start("programs"), start("commands"), start("data"))) {
      child.assertExits(0);
    }
  }

  @Test
  @RequiresCpu
  void theCacheKeepsToItsSize() throws Exception {
    start("cache", "-Dcuprite.cache.dir=" + temp, "-Dcuprite.kernelCacheMiB=1").assertExits(0);
  }

  @Test
  @RequiresCpu
  void theCpuDeviceHasOnlySoManyQueues() throws Exception {
    start("queues").assertExits(0);
  }

  static void programs(Device device) throws IOException {
    long before = peakBytes();
    String largest = " ".repeat(16 * MIB);
    refused(() -> device.compile(largest + " "), "16777216");
    refused(() -> device.compile("", OPTIONS.withHeader("h", largest + " ")), "16777216");
    refused(() -> device.compile("", OPTIONS.withDefine("A", "1".repeat(64 * KIB))), "64 KiB");
    String instance = "k<" + "1".repeat(4 * KIB - 2) + ">";
    refused(() -> device.compile("", OPTIONS.withInstance(instance)), "4096");
    refused(() -> device.load(sparse(GIB + 1)), "1 GiB");

    StringBuilder includes = new StringBuilder();
    for (int i = 0; i <= 8; i++) {
      Files.writeString(folder().resolve(i + ".h"), i < 8 ? largest : " ");
      includes.append("#include <").append(i).append(".h>\n");
    }
    refused(
        () -> device.compile(includes.toString(), OPTIONS.withIncludePath(folder())), "134217728");

    String parameters = "struct S { char c[32765]; }; __global__ void k(S s) {}";
    refused(() -> device.compile(parameters), CompileException.class, "32764");
    String shared =
        "__global__ void k(char* c) { __shared__ char s[49153]; s[c[0]] = 1; c[1] = s[c[2]]; }";
    refused(() -> device.compile(shared), CompileException.class, "shared");
    assertWorksWithin(device, before + GIB);
  }

  static void commands(Device device) throws Exception {
    long before = peakBytes();
    CommandQueue queue = device.queue();
    DeviceBuffer<int[]> x = device.allocate(INT, 1);
    Kernel nothing = device.compile(Kernels.SOURCE).kernel("nothing");
    Grid one = Grid.of(1, 1);
    refused(() -> queue.launch(nothing, Grid.of(1, 1025)), "1024");
    refused(() -> queue.launch(nothing, Grid.of(1, 65_536, 1, 1)), "65535");
    int shared = device.properties().maxSharedBytesPerBlock();
    refused(() -> queue.launch(nothing, one.sharedBytes(shared + 1)), "" + shared);

    refused(() -> Struct.of(Collections.nCopies(32 * KIB + 1, 0).toArray()), "32768");
    refused(() -> nested(34), "32 deep");
    Struct wide = Struct.of(Collections.nCopies(32 * KIB, 0).toArray());
    refused(() -> queue.batch(times(512, c -> c.launch(nothing, one, wide))), "too many");
    refused(() -> queue.batch(times(65_537, c -> c.fill(x, 1))), "65536");

    fillBehindAGate(device, 32_768, c -> c.fill(x, 1));
    fillBehindAGate(device, 16, times(65_536, c -> c.launch(nothing, one)));
    assertWorksWithin(device, before + GIB);
  }

  private static Struct nested(int levels) {
    return Struct.of(levels == 1 ? (Object) 0 : nested(levels - 1));
  }

  private static Consumer<Commands> times(int count, Consumer<Commands> command) {
    return commands -> Collections.nCopies(count, commands).forEach(command);
  }

  private static void fillBehindAGate(Device device, int requests, Consumer<Commands> work) {
    UserRequest gate = device.newUserRequest();
    CommandQueue queue = device.newQueue();
    for (int i = 0; i < requests; i++) {
      queue.after(gate).batch(work);
    }
    refused(() -> queue.batch(work), IllegalStateException.class, "full");
    gate.cancel();
    queue.close();
  }

  static void data(Device device) throws IOException {
    long before = peakBytes();
    StreamOptions options = StreamOptions.defaults();
    Path file = sparse(GIB + 1);
    refused(() -> device.stream(file, options.chunkBytes(GIB + 1)), "1073741824");
    refused(() -> options.readAhead(65), "64");
    refused(() -> Input.overlapping(List.of(file), MIB + 1), "1048576");
    try (DeviceBuffer<byte[]> bytes = device.allocate(BYTE, Integer.MAX_VALUE - 7)) {
      refused(bytes::toArray, "2147483639");
    }
    if (device.memory().freeBytes() > 9 * GIB) {
      try (DeviceBuffer<int[]> in = device.allocate(INT, 1);
          DeviceBuffer<long[]> counts = device.allocate(LONG, GIB + 1)) {
        refused(() -> Algorithms.histogram(device.queue(), in, 0, 1, counts), "1073741824");
      }
    }
    assertWorksWithin(device, before + 256 * MIB);
    // Only reading a line tells how long it is.
    refused(
        () -> device.stream(file, options.lines()).next(),
        FileTransferException.class,
        "1073741824");
    assertWorksWithin(device, before + GIB + 512 * MIB);
  }

  static void cache(Device device) throws IOException {
    device.compile("__global__ void first() {}");
    Path entry;
    try (var found = Files.walk(folder())) {
      entry = found.filter(path -> path.getParent().endsWith("kernels")).findAny().orElseThrow();
    }
    Path old = Files.write(entry.resolveSibling("old"), new byte[MIB - (int) Files.size(entry)]);
    Files.setLastModifiedTime(old, FileTime.fromMillis(0));
    device.compile("__global__ void second() {}");
    assertThat(old).doesNotExist();
    assertThat(entry).exists();
  }

  static void queues(Device device) throws IOException {
    long before = peakBytes();
    DeviceBuffer<int[]> x = device.allocate(INT, 1);
    List<CommandQueue> queues = new ArrayList<>();
    refused(
        () -> {
          while (queues.size() < 4096) {
            queues.add(device.newQueue());
            queues.get(queues.size() - 1).fill(x, 1).waitFor();
          }
        },
        IllegalStateException.class,
        "4095");
    assertThat(queues).hasSizeGreaterThan(4000).allSatisfy(CommandQueue::close);
    assertWorksWithin(device, before + 256 * MIB);
  }

  private static void refused(ThrowingCallable call, String limit) {
    refused(call, IllegalArgumentException.class, limit);
  }

  private static void refused(ThrowingCallable call, Class<?> type, String limit) {
    assertThatThrownBy(call).isInstanceOf(type).hasMessageContaining(limit);
  }

  private static void assertWorksWithin(Device device, long bytes) throws IOException {
    try (DeviceBuffer<int[]> x = device.upload(new int[] {7})) {
      assertThat(x.toArray()).containsExactly(7);
    }
    assertThat(peakBytes()).as("the process's peak memory").isLessThan(bytes);
  }

  /** Some sandboxes tell only the present size. */
  private static long peakBytes() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/status")).stream()
        .filter(line -> line.matches("Vm(HWM|RSS):.*"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) * KIB)
        .max()
        .orElseThrow();
  }

  private static Path folder() {
    return Path.of(System.getProperty("folder"));
  }

  private static Path sparse(long bytes) throws IOException {
    Path path = Files.createTempFile(folder(), "sparse", "");
    try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
      file.setLength(bytes);
    }
    return path;
  }
}
