package dev.cuprite.tests;

import static dev.cuprite.tests.Waiting.collectUntil;
import static dev.cuprite.tests.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cuprite.Device;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.logging.LogRecord;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** A {@link Storm} from many threads, in a JVM of its own for each collector. */
class StressTest extends DeviceCase {
  private static final int CALLS = Samples.AT_LENGTH ? 1_000_000 : 20_000;

  /** These keep spare threads for a few seconds, which only the long form waits out. */
  private static final Pattern POOLED = Pattern.compile("cuprite-(listene|worker|deadlin).*");

  private ChildJvm start(String collector) throws IOException {
    return own(new ChildJvm(StressTest.class, "stress", deviceName(), collector, "-Xmx1g"));
  }

  @Test
  void randomCallsFromManyThreadsCrashNothingAndLeaveNothing() throws Exception {
    for (ChildJvm child : List.of(start("-XX:+UseG1GC"), start("-XX:+UseZGC"))) {
      child.assertExits(0);
    }
  }

  static void stress(Device first) throws Exception {
    try (CapturedLog log = new CapturedLog()) {
      // The first use opens what the process keeps.
      storm(first, 4, 0, 400);
      List<String> threads = libraryThreads();
      long descriptors = descriptors();

      // Before JDK 21 the platform threads make all the calls.
      int virtual = Runtime.version().feature() >= 21 ? 10_000 : 0;
      storm(first.isGpu() ? Device.gpu() : Device.cpu(), 64, virtual, CALLS);

      collectUntil("descriptors are closed", () -> descriptors() <= descriptors);
      eventually("threads end", () -> libraryThreads().size() <= threads.size() + 2);
      eventually("helpers end", () -> ProcessHandle.current().children().findAny().isEmpty());
      assertThat(log.containing(""))
          .extracting(LogRecord::getMessage)
          .allMatch(line -> line.contains("leaked") || line.contains("nothing looked at"));
    }
  }

  private static void storm(Device device, int platform, int virtual, int calls) throws Exception {
    Storm storm = new Storm(device);
    List<Future<?>> callers = new ArrayList<>();
    for (int threads : virtual == 0 ? List.of(platform) : List.of(platform, virtual)) {
      ExecutorService executor =
          threads == platform ? Executors.newFixedThreadPool(platform) : Waiting.virtualThreads();
      int share = calls / (virtual == 0 ? 1 : 2) / threads;
      for (int i = 0; i < threads; i++) {
        // Neighbouring seeds would begin with the same call.
        long seed = new SplittableRandom(Samples.SEED << 32 | callers.size()).nextLong();
        callers.add(executor.submit(() -> call(storm, seed, share)));
      }
      executor.shutdown();
    }
    for (Future<?> caller : callers) {
      caller.get();
    }
    storm.end(calls);
    device.close();
  }

  private static Object call(Storm storm, long seed, int calls) {
    try {
      storm.makeCalls(seed, calls);
    } catch (InterruptedException | RuntimeException | AssertionError e) {
      new AssertionError("with -Dcuprite.seed=" + Samples.SEED, e).printStackTrace();
      System.exit(1);
    }
    return null;
  }

  private static long descriptors() {
    return new File("/proc/self/fd").list().length;
  }

  private static List<String> libraryThreads() {
    return Thread.getAllStackTraces().keySet().stream()
        .map(Thread::getName)
        .filter(name -> name.startsWith("cuprite"))
        .filter(name -> Samples.AT_LENGTH || !POOLED.matcher(name).matches())
        .toList();
  }
}
