package dev.cuprite.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cuprite.Device;
import dev.cuprite.Grid;
import dev.cuprite.Kernel;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The process behind the CPU device, seen from outside a JVM of its own. */
class HelperProcessTest {
  private static final int KILLED = 128 + 9;
  private static final int STATE = 0;
  private static final int GROUP = 2;

  @Test
  void itEndsWhenTheJvmIsKilledDuringAnEndlessKernel() throws Exception {
    String printed = ChildJvm.run(HelperProcessTest.class, "dieDuringAKernel", "cpu", KILLED);
    long helper = Long.parseLong(printed.replaceAll("(?s).*helper (\\d+).*", "$1"));
    Waiting.eventually("the helper has ended", () -> hasEnded(helper));
  }

  @Test
  void itOutlivesTheThreadThatOpenedItIgnoresCtrlCAndPrints() throws Exception {
    assertThat(ChildJvm.run(HelperProcessTest.class, "print", "cpu", 0))
        .containsSubsequence("thread 0 has 0.50 of text", "thread 1 has 1.50 of text", "finished");
  }

  @Test
  void itKeepsNoneOfTheJvmsFilesOpen(@TempDir Path temp) throws IOException {
    Path file = temp.toRealPath().resolve("open");
    try (FileOutputStream open = new FileOutputStream(file.toFile());
        Device device = Device.cpu()) {
      assertThat(openFiles(ProcessHandle.current())).contains(file);
      assertThat(ProcessHandle.current().children())
          .isNotEmpty()
          .noneMatch(child -> openFiles(child).contains(file));
    }
  }

  private static List<Path> openFiles(ProcessHandle process) {
    List<Path> files = new ArrayList<>();
    File[] links = new File("/proc/" + process.pid() + "/fd").listFiles();
    for (File link : Objects.requireNonNullElse(links, new File[0])) {
      try {
        files.add(Files.readSymbolicLink(link.toPath()));
      } catch (IOException closed) {
        // It was closed after the listing.
      }
    }
    return files;
  }

  static void dieDuringAKernel(Device device) throws Exception {
    Kernel endless = device.compile("__global__ void k() { for (;;) clock(); }").kernel("k");
    device.queue().launch(endless, Grid.of(4, 32));
    System.out.println("helper " + helper().pid());
    new ProcessBuilder("sh", "-c", "kill -9 " + ProcessHandle.current().pid()).start();
    device.queue().finish();
  }

  static void print(Device unused) throws Exception {
    FutureTask<Device> opening = new FutureTask<>(Device::cpu);
    Thread opener = new Thread(opening);
    opener.start();
    opener.join();
    Device device = opening.get();
    // A terminal sends Ctrl-C to the JVM's process group.
    assertThat(status(helper().pid())[GROUP])
        .isNotEqualTo(status(ProcessHandle.current().pid())[GROUP]);
    String source =
        """
        __global__ void k() { printf("thread %d has %.2f of %s\\n", threadIdx.x, threadIdx.x + .5f, "text"); }
        """;
    device.queue().launch(device.compile(source).kernel("k"), Grid.of(1, 2)).waitFor();
    System.out.println("finished");
  }

  private static ProcessHandle helper() {
    return ProcessHandle.current().children().findFirst().orElseThrow();
  }

  /** In a container, nothing may collect an orphan that has ended. */
  private static boolean hasEnded(long pid) {
    try {
      return status(pid)[STATE].equals("Z");
    } catch (IOException gone) {
      return true;
    }
  }

  /** The fields after the command's name. */
  private static String[] status(long pid) throws IOException {
    String line = Files.readString(Path.of("/proc/" + pid + "/stat"));
    return line.substring(line.lastIndexOf(')') + 2).split(" ", -1);
  }
}
