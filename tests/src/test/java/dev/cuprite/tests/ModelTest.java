package dev.cuprite.tests;

import static dev.cuprite.ElementType.INT;
import static dev.cuprite.tests.Waiting.eventually;
import static dev.cuprite.tests.Waiting.inThread;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cuprite.HostBuffer;
import dev.cuprite.Program;
import dev.cuprite.Request;
import dev.cuprite.junit.Unchecked;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Random programs give the results of running their commands one after another. */
@Unchecked
class ModelTest extends DeviceCase {
  private static final int THREADS = 3;

  /** The longer buffers take the transfers' staged paths. */
  @ParameterizedTest
  @CsvSource({"64,60", "320000,4"})
  void randomProgramsMatchTheSequentialModel(int length, int programs) throws Exception {
    HostBuffer<int[]> pinned = own(device.allocateHost(INT, length));
    Program kernels = kernel("step").program();
    int count = Samples.AT_LENGTH ? 100 * programs : programs;
    for (long seed = Samples.SEED; seed < Samples.SEED + count; seed++) {
      RandomProgram program = new RandomProgram(kernels, pinned, seed);
      try (program) {
        run(program);
      } catch (AssertionError | RuntimeException | ExecutionException e) {
        throw new AssertionError("with -Dcuprite.seed=" + seed + ", in:\n" + program, e);
      }
    }
    assertThat(device.unclosedBytes()).isEqualTo(pinned.bytes());
    eventually("all memory is freed", () -> device.memory().usedBytes() == 0);
  }

  /** Threads take turns to call, which gives the calls an order, and poll between turns. */
  private static void run(RandomProgram program) throws Exception {
    Callable<Object> turns =
        () -> {
          for (int turn = 0; turn < 40; turn++) {
            Optional<Request> polled = program.advance();
            if (polled.isPresent()) {
              polled.get().waitStatus(Duration.ofNanos(turn % 4 * 20_000L));
            }
          }
          return null;
        };
    for (var thread : Stream.generate(() -> inThread(turns)).limit(THREADS).toList()) {
      thread.join();
    }
    program.finish();
  }
}
