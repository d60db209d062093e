package dev.cuprite.tests.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.cuprite.CompileException;
import dev.cuprite.CompileOptions;
import dev.cuprite.CpuOptions;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.DeviceLostException;
import dev.cuprite.ElementType;
import dev.cuprite.Grid;
import dev.cuprite.Program;
import dev.cuprite.Request;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * What the CPU device says about wrong kernels. A fault costs the device, so each opens its own.
 */
final class DebuggerTest {
  private static final Grid GRID = Grid.of(4, 64).sharedBytes(64);
  private static final String PLACE = ", block (2, 0, 0), thread (5, 0, 0): ";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          write                  | 25         | write of 4 bytes at byte offset 100 of argument 2, which has 100 bytes
          write                  | -1         | write of 4 bytes at byte offset -4 of argument 2
          write                  | 1000000    | at byte offset 4000000 of argument 2
          read                   | 2000000000 | at byte offset 8000000000 of argument 1
          read                   | -268435456 | at byte offset -1073741824 of argument 1
          write_byte             | 100        | write of 1 byte at byte offset 100 of argument 2
          write_atomically       | 25         | write of 4 bytes at byte offset 100 of argument 2
          write_many             | 101        | write of 101 bytes at byte offset 0 of argument 2
          write_address          | 0          | illegal write at address 0x0
          write_address          | 3735928556 | illegal write at address 0xdeadbeec
          recurse                | 100000000  | stack overflow
          fail                   | 10         | assert(index < 10) failed at bugs.cu:
          spin_before_barrier    | 0          | barrier deadlock: it spins on shared memory
          trap                   | 0          | __trap()
          warp_waits_for_barrier | 0          | for thread (0, 0, 0), which waits at __syncthreads()
          """)
  void bothModesFind(String kernel, long index, String finding) {
    assertFault(false, kernel, GRID, index, "kernel " + kernel + PLACE, finding);
    assertFault(true, kernel, GRID, index, "kernel " + kernel + PLACE, finding);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          read          | 25 | read of 4 bytes at byte offset 100 of argument 1
          read          | -1 | read of 4 bytes at byte offset -4 of argument 1
          read_shifted  | 6  | misaligned access of 4 bytes at byte offset 6 of argument 1
          write_const   | 3  | byte offset 12 of argument 1, which is a pointer to const
          write_dynamic | 16 | byte offset 64 of dynamic shared memory, which has 64 bytes
          write_static  | 16 | byte offset 64 of a __shared__ variable, which has 64 bytes
          read_local    | -1 | index -1 into an array
          divide        | 0  | division by zero
          """)
  void checkedModeAlsoFinds(String kernel, long index, String finding) {
    assertFault(true, kernel, GRID, index, "kernel " + kernel + PLACE, finding);
  }

  @Test
  void checkedModeFindsThreadsAtDifferentBarriers() {
    assertFault(true, "two_barriers", GRID, 0, "block (2, 0, 0)", "deadlock", "thread (5, 0, 0)");
  }

  @Test
  void aGridSyncNeedsEveryBlockAndACooperativeLaunch() {
    assertFault(false, "skipped_grid_sync", GRID.cooperative(), 0, "barrier deadlock", "grid sync");
    assertFault(false, "skipped_grid_sync", GRID, 0, "needs a cooperative launch");
  }

  @Test
  void checkedModeKeepsAKernelInsideItsSlice() {
    try (Device device = Device.cpu(CpuOptions.defaults().checked(true));
        Program program = bugs(device);
        DeviceBuffer<int[]> whole = device.allocate(ElementType.INT, 100)) {
      Request request =
          device
              .queue()
              .launch(program.kernel("write"), GRID, whole.slice(0, 1), whole.slice(10, 5), 5L);
      assertContains(
          assertThrows(DeviceLostException.class, request::waitFor), "offset 20 of argument 2");
    }
  }

  @Test
  void divisionByZeroDoesNotFaultByDefault() throws InterruptedException {
    try (Device device = Device.cpu()) {
      assertTrue(launch(device, "divide", GRID, 0).waitStatus().isSuccess());
    }
  }

  @Test
  void aLongSpinThatEndsIsNoDeadlock() throws InterruptedException {
    try (Device device = Device.cpu()) {
      assertTrue(launch(device, "spin_before_barrier", GRID, 60_000_000).waitStatus().isSuccess());
    }
  }

  @Test
  void abortStopsAKernelThatNeverEnds() throws InterruptedException {
    try (Device device = Device.cpu()) {
      Request request = launch(device, "endless", GRID, 0);
      assertFalse(request.waitFor(Duration.ofMillis(50)));
      device.abort();
      assertFalse(request.waitStatus().isSuccess());
    }
  }

  @Test
  void launchBoundsAreEnforced() {
    try (Device device = Device.cpu();
        Program program =
            device.compile("template <int N> __global__ __launch_bounds__(N) void k() {}")) {
      assertEquals(96, program.kernel("k<96>").attributes().maxThreadsPerBlock());
      assertThrows(
          IllegalArgumentException.class,
          () -> device.queue().launch(program.kernel("k<96>"), Grid.of(1, 97)));
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          inline PTX   | __global__ void k(int* p) { asm volatile("mov.u32 %0, %%laneid;" : "=r"(*p)); }
          CUB          | #include <cub/block/block_reduce.cuh>
          Thrust       | #include <thrust/sort.h>
          libcu++      | #include <cuda/atomic>
          tensor core  | #include <mma.h>
          textures     | __global__ void k(float* p) { *p = tex2D<float>(0, 1.f, 1.f); }
          launches     | __global__ void k() { k<<<1, 1>>>(); }
          allows 49152 | __global__ void k(int* p) { __shared__ int s[12289]; s[*p] = 1; *p = s[7]; }
          """)
  void whatCannotRunIsRefusedByName(String name, String source) {
    try (Device device = Device.cpu()) {
      assertContains(assertThrows(CompileException.class, () -> device.compile(source)), name);
    }
  }

  private static Program bugs(Device device) {
    return device.compile(Sources.read("bugs.cu"), CompileOptions.defaults().withName("bugs.cu"));
  }

  private static Request launch(Device device, String kernel, Grid grid, long index) {
    try (Program program = bugs(device);
        DeviceBuffer<int[]> in = device.allocate(ElementType.INT, 25);
        DeviceBuffer<int[]> out = device.allocate(ElementType.INT, 25)) {
      return device.queue().launch(program.kernel(kernel), grid, in, out, index);
    }
  }

  private static void assertFault(
      boolean checked, String kernel, Grid grid, long index, String... parts) {
    try (Device device = Device.cpu(CpuOptions.defaults().checked(checked))) {
      Request request = launch(device, kernel, grid, index);
      assertContains(assertThrows(DeviceLostException.class, request::waitFor), parts);
      assertTrue(device.isLost());
    }
  }

  private static void assertContains(Exception thrown, String... parts) {
    for (String part : parts) {
      assertTrue(thrown.getMessage().contains(part), () -> "no \"" + part + "\" in: " + thrown);
    }
  }
}
