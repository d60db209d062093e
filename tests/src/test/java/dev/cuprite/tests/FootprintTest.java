package dev.cuprite.tests;

import static dev.cuprite.ElementType.INT;
import static dev.cuprite.tests.Waiting.parked;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cuprite.CommandQueue;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.Grid;
import dev.cuprite.Kernel;
import dev.cuprite.Request;
import dev.cuprite.UserRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Memory and processor time, measured in a JVM that does nothing else. */
class FootprintTest extends DeviceCase {
  private static final int ROUND = 10_000;
  private static final Duration WINDOW = Duration.ofMillis(500);

  private ChildJvm start(String scenario) throws IOException {
    // A heap that is all resident from the start leaves any growth to native memory.
    String[] options = {"-Xms48m", "-Xmx48m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC"};
    return own(new ChildJvm(FootprintTest.class, scenario, deviceName(), options));
  }

  @Test
  void requestsLeaveMemoryFlatAndWaitingUsesLittleProcessorTime() throws Exception {
    for (ChildJvm child : List.of(start("waitAndIdle"), start("makeRequests"))) {
      child.assertExits(0);
    }
  }

  static void makeRequests(Device device) throws Exception {
    Kernel step = device.compile(Kernels.SOURCE).kernel("step");
    DeviceBuffer<int[]> x = device.allocate(INT, 2);
    int rounds = device.isGpu() || Samples.AT_LENGTH ? 100 : 8;
    long before = 0;
    for (int round = -3; round < rounds; round++) {
      before = round == 0 ? residentBytes() : before;
      makeRound(device, step, x);
    }
    // A request that left anything behind would leave more than this.
    long allowed = Math.max(4 << 20, 16L * ROUND * rounds);
    assertThat(residentBytes() - before).as("growth in bytes").isLessThan(allowed);
  }

  /** Requests that are waited for, heard, dropped, held and cancelled. */
  private static void makeRound(Device device, Kernel step, DeviceBuffer<int[]> x)
      throws InterruptedException {
    CommandQueue queue = device.queue();
    UserRequest shut = device.newUserRequest();
    for (int i = 0; i < ROUND; i++) {
      if (i % 10 == 0) {
        assertThat(queue.after(shut).fill(x.slice(1, 1), i).cancel()).isTrue();
        continue;
      }
      Request request = queue.launch(step, Grid.of(1, 1), 1, x.slice(0, 1), i);
      if (i % 500 == 499) {
        request.waitFor();
      } else if (i % 3 == 0) {
        request.onComplete((finished, status) -> {});
      }
    }
    shut.complete();
    System.gc();
  }

  private static long residentBytes() throws IOException {
    return 4096 * Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ", -1)[1]);
  }

  static void waitAndIdle(Device device) throws Exception {
    DeviceCase on = new DeviceCase() {};
    on.adopt(device);
    Hold hold = on.hold(device.queue());
    var waiter = parked(hold.request()::waitStatus);
    // On the CPU device, the helper is what runs the kernel.
    assertThat(quietestShare(List.of(ProcessHandle.current()), 0.05))
        .as("waiting")
        .isLessThan(0.05);
    hold.assertRunning();
    hold.release();
    waiter.join();
    List<ProcessHandle> all =
        Stream.concat(Stream.of(ProcessHandle.current()), ProcessHandle.current().children())
            .toList();
    assertThat(quietestShare(all, 0.025)).as("idle").isLessThan(0.025);
  }

  /** Of one core. The JIT compiler may be busy in a window, so up to three are tried. */
  private static double quietestShare(List<ProcessHandle> processes, double enough)
      throws InterruptedException {
    Supplier<Duration> used =
        () ->
            processes.stream()
                .map(process -> process.info().totalCpuDuration().orElseThrow())
                .reduce(Duration.ZERO, Duration::plus);
    double least = Double.MAX_VALUE;
    for (int window = 0; window < 3 && least >= enough; window++) {
      Duration before = used.get();
      Thread.sleep(WINDOW.toMillis());
      least = Math.min(least, (double) used.get().minus(before).toNanos() / WINDOW.toNanos());
    }
    return least;
  }
}
