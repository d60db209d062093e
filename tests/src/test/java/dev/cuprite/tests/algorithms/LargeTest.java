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
import dev.cuprite.junit.OnEachDevice;

/** Lengths that do not fit an int, checked on the device. */
class LargeTest {
  private static final long LENGTH = (1L << 31) + 12_345;

  private static int at(DeviceBuffer<int[]> buffer, long index) {
    return buffer.slice(index, 1).toArray()[0];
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
      assertThat(at(in, LENGTH - 1)).isEqualTo((int) (LENGTH - 1));
      Algorithms.unique(queue, in, out, count);
      assertThat(count.toArray()).containsExactly(LENGTH);
      assertThat(at(out, LENGTH - 1)).isEqualTo((int) (LENGTH - 1));
      Algorithms.bottomK(queue, in, one, count);
      assertThat(count.toArray()).containsExactly(1L << 31);
      try (var flags = device.allocate(BYTE, LENGTH)) {
        queue.fill(flags.slice(1, LENGTH - 1), 1);
        Algorithms.select(queue, in, flags, out, count);
        assertThat(count.toArray()).containsExactly(LENGTH - 1);
        assertThat(at(out, LENGTH - 2)).isEqualTo((int) (LENGTH - 1));
      }
      Algorithms.sort(queue, in);
      assertThat(in.slice(12_344, 2).toArray()).containsExactly((int) (LENGTH - 1), 0);
      assertThat(at(in, LENGTH - 1)).isEqualTo(Integer.MAX_VALUE);

      Algorithms.fillUniform(queue, in, 7, 0);
      Algorithms.fillUniform(queue, one, 7, LENGTH - 1);
      assertThat(at(in, LENGTH - 1)).isEqualTo(at(one, 0));
    }
  }
}
