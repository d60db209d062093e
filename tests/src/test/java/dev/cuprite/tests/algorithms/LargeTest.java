package dev.cuprite.tests.algorithms;

import static dev.cuprite.ElementType.BYTE;
import static dev.cuprite.ElementType.INT;
import static dev.cuprite.ElementType.LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cuprite.Algorithms;
import dev.cuprite.CommandQueue;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.Grid;
import dev.cuprite.Program;
import dev.cuprite.junit.OnEachDevice;

/** Lengths that do not fit an int, checked on the device. */
class LargeTest {
  private static final long LENGTH = (1L << 31) + 12_345;

  private static int at(DeviceBuffer<int[]> buffer, long index) {
    return buffer.slice(index, 1).toArray()[0];
  }

  private static final String COMPARE =
      """
      __global__ void compare(const int* values, long long n, int first, unsigned long long* bad) {
        long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
        if (i >= n || values[i] == int(first + i)) return;
        atomicAdd(bad, 1ull);
        atomicMax(bad + 1, (unsigned long long)(n - i));
        atomicMax(bad + 2, (unsigned long long)i);
      }
      """;

  /** Checks that every element is one more than the one before. */
  private static void countsUp(String what, DeviceBuffer<int[]> values, int first) {
    Device device = values.device();
    long n = values.length();
    try (Program program = device.compile(COMPARE);
        var bad = device.allocate(LONG, 3)) {
      device.queue().launch(program.kernel("compare"), Grid.cover(n), values, n, first, bad);
      long[] found = bad.toArray();
      long from = Math.min(n - found[1], n - 1);
      assertThat(found[0])
          .as("wrong elements in %s, from %d (%d) to %d", what, from, at(values, from), found[2])
          .isZero();
    }
  }

  @OnEachDevice
  void lengthsPastTwoToThe31(Device device) {
    assumeTrue(
        device.isGpu() || Boolean.getBoolean("cuprite.large"),
        "takes minutes on a CPU; set -Dcuprite.large=true");
    assumeTrue(device.memory().freeBytes() > 60L << 30, "needs 60 GiB of device memory");
    CommandQueue queue = device.queue();
    try (var in = device.allocate(INT, LENGTH);
        var out = device.allocate(INT, LENGTH);
        var one = device.allocate(INT, 1);
        var count = device.allocate(LONG, 1)) {
      queue.fill(in, 1);
      Algorithms.sum(queue, in, one);
      assertThat(at(one, 0)).isEqualTo((int) LENGTH);
      Algorithms.histogram(queue, in, 1, 2, count);
      assertThat(count.toArray()).containsExactly(LENGTH);
      try (var lengths = device.allocate(LONG, LENGTH)) {
        Algorithms.runLengths(queue, in, out, lengths, count);
        assertThat(lengths.slice(0, 2).toArray()).containsExactly(LENGTH, 0);
      }

      // Now each element is its index, so the last 12,345 are negative.
      Algorithms.exclusiveSum(queue, in, in);
      countsUp("the scan", in, 0);
      Algorithms.unique(queue, in, out, count);
      assertThat(count.toArray()).containsExactly(LENGTH);
      countsUp("unique's output", out, 0);
      countsUp("unique's input", in, 0);
      try (var lengths = device.allocate(LONG, LENGTH)) {
        queue.fill(out, 0);
        Algorithms.runLengths(queue, in, out, lengths, count);
        assertThat(count.toArray()).containsExactly(LENGTH);
        countsUp("runLengths' output", out, 0);
        countsUp("runLengths' input", in, 0);
      }
      Algorithms.bottomK(queue, in, one, count);
      assertThat(count.toArray()).containsExactly(1L << 31);
      countsUp("bottomK's input", in, 0);
      try (var flags = device.allocate(BYTE, LENGTH)) {
        queue.fill(flags.slice(1, LENGTH - 1), 1);
        Algorithms.select(queue, in, flags, out, count);
        assertThat(count.toArray()).containsExactly(LENGTH - 1);
        countsUp("select's output", out.slice(0, LENGTH - 1), 1);
        countsUp("select's input", in, 0);
      }
      Algorithms.sort(queue, in);
      countsUp("the sorted negatives", in.slice(0, 12_345), Integer.MIN_VALUE);
      countsUp("the sorted rest", in.slice(12_345, 1L << 31), 0);

      Algorithms.fillUniform(queue, in, 7, 0);
      Algorithms.fillUniform(queue, one, 7, LENGTH - 1);
      assertThat(at(in, LENGTH - 1)).isEqualTo(at(one, 0));
    }
  }
}
