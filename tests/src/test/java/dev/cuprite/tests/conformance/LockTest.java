package dev.cuprite.tests.conformance;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.cuprite.CompileOptions;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.Grid;
import dev.cuprite.Program;
import dev.cuprite.junit.OnEachDevice;
import dev.cuprite.junit.Unchecked;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@OnEachDevice
@Unchecked
final class LockTest {
  private static final int THREADS = 16_896;

  @ParameterizedTest
  @ValueSource(strings = {"with", "lock_and_unlock", "guard", "mixed_forms", "nested"})
  void noUpdateIsLost(String kernel, Device device) {
    for (int count : new int[] {1, 5, 4096}) {
      int[] expected = new int[count];
      IntStream.range(0, THREADS).forEach(thread -> expected[thread * 7 % count]++);
      assertArrayEquals(expected, run(device, kernel, Grid.of(THREADS / 128, 128), count, count));
    }
  }

  @Test
  void aBlockMutexGuardsSharedMemory(Device device) {
    assertArrayEquals(new int[] {200, 200, 200}, run(device, "block_scope", Grid.of(3, 100), 1, 3));
  }

  @Test
  void withReturnsWhatTheSectionReturns(Device device) {
    int[] tickets = run(device, "tickets", Grid.of(10, 50), 1, 501);
    Arrays.sort(tickets);
    assertArrayEquals(IntStream.rangeClosed(0, 500).toArray(), tickets);
  }

  @Test
  void tryLockFailsOnlyWhileHeld(Device device) {
    assertArrayEquals(new int[] {1, 0, 1}, run(device, "try_lock", Grid.of(1, 1), 1, 3));
  }

  @Test
  void waitersAreServedInTheOrderTheyCame(Device device) {
    int[] turns = run(device, "fairness", Grid.of(1, 256), 1, 9);
    assertArrayEquals(new int[] {8, 0, 1, 2, 3, 4, 5, 6, 7}, turns);
  }

  @Test
  void ticketsWrapAround(Device device) {
    long nearTheLastTicket = (1L << 32) - 100;
    try (Program program = device.compile(Sources.read("locks.cu"));
        DeviceBuffer<long[]> mutex = device.upload(new long[] {nearTheLastTicket});
        DeviceBuffer<int[]> total = device.allocate(ElementType.INT, 1)) {
      device.queue().launch(program.kernel("guard"), Grid.of(4, 64), mutex, total, 1);
      assertEquals(256, total.toArray()[0]);
      assertEquals(156, mutex.toArray()[0]);
    }
  }

  @Test
  void compilesWithNvrtc() {
    Conformance.assertNvrtcCompiles(Sources.read("locks.cu"), CompileOptions.defaults());
  }

  private static int[] run(Device device, String kernel, Grid grid, int count, int outputs) {
    try (Program program = device.compile(Sources.read("locks.cu"));
        DeviceBuffer<long[]> mutexes = device.mutexes(count + 1L);
        DeviceBuffer<int[]> totals = device.allocate(ElementType.INT, outputs)) {
      device.queue().launch(program.kernel(kernel), grid, mutexes, totals, count);
      return totals.toArray();
    }
  }
}
