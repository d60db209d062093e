package dev.cuprite.tests;

import static dev.cuprite.ElementType.BFLOAT16;
import static dev.cuprite.ElementType.BYTE;
import static dev.cuprite.ElementType.DOUBLE;
import static dev.cuprite.ElementType.FLOAT;
import static dev.cuprite.ElementType.HALF;
import static dev.cuprite.ElementType.INT;
import static dev.cuprite.ElementType.LONG;
import static dev.cuprite.ElementType.SHORT;
import static dev.cuprite.tests.Waiting.inThread;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.Grid;
import dev.cuprite.HostBuffer;
import dev.cuprite.Status;
import dev.cuprite.TypedBuffer;
import java.lang.reflect.Array;
import java.math.BigInteger;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executors;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Allocating, slicing, filling and copying. */
class BufferTest extends DeviceCase {
  @ParameterizedTest
  @MethodSource("dev.cuprite.tests.Samples#types")
  <A> void isZeroedEvenWhenItsMemoryIsReused(ElementType<A> type) {
    for (int length : new int[] {0, 1, 1001, 300_001}) {
      device.upload(type, Samples.noise(type, length, 0)).close();
      device.memory();
      try (DeviceBuffer<A> buffer = device.allocate(type, length)) {
        assertThat(buffer.length()).isEqualTo(length);
        assertThat(buffer.bytes()).isEqualTo((long) length * type.bytes());
        Samples.assertSame(buffer.toArray(), Samples.zeroed(type, length), "device memory");
      }
    }
    try (HostBuffer<A> used = device.allocateHost(type, 1001)) {
      used.copyFrom(Samples.noise(type, 1001, 0));
    }
    Samples.assertSame(
        own(device.allocateHost(type, 1001)).toArray(), Samples.zeroed(type, 1001), "pinned");
  }

  @Test
  void slicesShareTheirParentsElements() {
    DeviceBuffer<int[]> whole = ints(0, 1, 2, 3, 4, 5);
    DeviceBuffer<int[]> inner = whole.slice(1, 4).slice(1, 2);
    inner.copyFrom(new int[] {8, 9});
    assertThat(whole.toArray()).containsExactly(0, 1, 8, 9, 4, 5);
    assertThat(inner.address()).isEqualTo(whole.address() + 8);
    assertThat(whole.slice(6, 0).toArray()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"-1,1", "0,-1", "0,5", "4,1", "5,0", "1,9223372036854775807"})
  void refusesASliceOutsideItsParent(long offset, long length) {
    DeviceBuffer<int[]> part = zeros(100).slice(10, 4);
    assertThatIndexOutOfBoundsException().isThrownBy(() -> part.slice(offset, length));
  }

  @Test
  void closingASliceAffectsNothingElse() {
    DeviceBuffer<int[]> whole = ints(1, 2, 3);
    DeviceBuffer<int[]> slice = whole.slice(0, 2);
    DeviceBuffer<int[]> inner = slice.slice(1, 1);
    slice.close();
    assertThatIllegalStateException().isThrownBy(slice::toArray);
    assertThat(whole.toArray()).containsExactly(1, 2, 3);
    assertThat(inner.toArray()).containsExactly(2);
  }

  @Test
  void aClosedBufferRefusesEveryUseEvenOnceItsPlaceIsTaken() {
    DeviceBuffer<int[]> closed = ints(1);
    DeviceBuffer<int[]> view = closed.slice(0, 1);
    closed.close();
    DeviceBuffer<int[]> successor = ints(7);
    closed.close();
    for (DeviceBuffer<int[]> stale : List.of(closed, view)) {
      List<ThrowingCallable> uses =
          List.of(
              stale::toArray,
              stale::address,
              stale::clearFailure,
              () -> stale.slice(0, 1),
              () -> stale.copyFrom(new int[1]),
              () -> queue.fill(stale, 1),
              () -> queue.write(new int[1], stale),
              () -> queue.read(stale, new int[1]),
              () -> queue.copy(stale, successor),
              () -> queue.copy(successor, stale),
              () -> step(queue, stale, 1));
      for (ThrowingCallable use : uses) {
        assertThatIllegalStateException().isThrownBy(use).withMessageContaining("closed");
      }
    }
    assertThat(successor.toArray()).containsExactly(7);
  }

  @Test
  void viewsTheSameBytesAsAnotherType() {
    DeviceBuffer<int[]> bits = ints(Float.floatToIntBits(1.5f), 0x04030201, 0);
    assertThat(bits.slice(0, 1).as(FLOAT).toArray()).containsExactly(1.5f);
    assertThat(bits.as(BYTE).slice(5, 2).toArray()).containsExactly(2, 3);
    assertThatIllegalArgumentException().isThrownBy(() -> bits.as(LONG));
    assertThatIllegalArgumentException().isThrownBy(() -> bits.slice(1, 2).as(LONG));
  }

  @Test
  void fillsExactlyItsSlice() throws InterruptedException {
    assertFills(BYTE, (byte) -3, (byte) -3);
    assertFills(SHORT, (short) 0x1234, (short) 0x1234);
    assertFills(INT, 0x12345678, 0x12345678);
    assertFills(LONG, 0x0123456789abcdefL, 0x0123456789abcdefL);
    assertFills(LONG, -1, -1L);
    assertFills(LONG, 7, 7L);
    assertFills(FLOAT, -0f, -0f);
    assertFills(DOUBLE, Math.PI, Math.PI);
    assertFills(HALF, 1.5f, (short) 0x3e00);
    assertFills(BFLOAT16, 1.5f, (short) 0x3fc0);
  }

  private <A> void assertFills(ElementType<A> type, Number value, Object element)
      throws InterruptedException {
    for (int count : new int[] {0, 1, 3, 70_001}) {
      A expected = Samples.zeroed(type, count + 3);
      for (int i = 1; i <= count; i++) {
        Array.set(expected, i, element);
      }
      try (DeviceBuffer<A> onDevice = device.allocate(type, count + 3);
          HostBuffer<A> pinned = device.allocateHost(type, count + 3)) {
        for (TypedBuffer<A> buffer : List.of(onDevice, pinned)) {
          Status status = queue.fill(buffer.slice(1, count), value).waitStatus();
          assertThat(status.count()).isEqualTo((long) count * type.bytes());
          Samples.assertSame(buffer.toArray(), expected, buffer.toString());
        }
      }
    }
  }

  @Test
  void refusesAFillThatWouldLoseSomething() {
    DeviceBuffer<int[]> buffer = ints(5);
    for (Number value : List.<Number>of(1L << 40, 0.5, 1f, BigInteger.TEN)) {
      assertThatIllegalArgumentException().isThrownBy(() -> queue.fill(buffer, value));
    }
    assertThat(buffer.toArray()).containsExactly(5);
  }

  @ParameterizedTest
  @CsvSource({"0,1", "1,0", "3,3", "0,100000", "50001,7"})
  void copiesAsArraycopyDoes(int from, int to) {
    int[] expected = Samples.noise(INT, 200_000, 0);
    DeviceBuffer<int[]> buffer = ints(expected);
    queue.copy(buffer.slice(from, 100_000), buffer.slice(to, 100_000));
    System.arraycopy(expected, from, expected, to, 100_000);
    Samples.assertSame(buffer.toArray(), expected, "the buffer");
  }

  @Test
  void refusesACopyBetweenDifferentShapes() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> queue.copy(zeros(3), zeros(4)))
        .withMessageContainingAll("3", "4");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> queue.copy(zeros(2).as(HALF), zeros(2).as(SHORT)));
  }

  @Test
  void pinnedMemoryIsSharedByTheHostCopiesAndKernels() throws InterruptedException {
    HostBuffer<int[]> pinned = own(device.allocateHost(INT, 4));
    IntBuffer host = pinned.asByteBuffer().asIntBuffer().put(0, new int[] {1, 2, 0, 0});
    DeviceBuffer<int[]> buffer = zeros(2);
    queue.copy(pinned.slice(0, 2), buffer);
    step(queue, buffer, 1);
    queue.copy(buffer, pinned.slice(2, 2));
    step(queue, pinned, 0).waitFor();
    assertThat(host).isEqualTo(IntBuffer.wrap(new int[] {3, 6, 12, 21}));
    assertThat(pinned.slice(3, 1).asByteBuffer().getInt()).isEqualTo(21);
  }

  @Test
  void aByteBufferOutlivesItsBufferAndItsDevice() {
    HostBuffer<int[]> pinned = device.allocateHost(INT, 1 << 18);
    IntBuffer view = pinned.asByteBuffer().asIntBuffer().put(99, 7);
    pinned.close();
    queue.fill(own(device.allocateHost(INT, 1 << 18)), 1);
    device.trim();
    device.close();
    System.gc();
    assertThat(view.put(100, 8).get(99)).isEqualTo(7);
  }

  @Test
  void reachesPastFourGibibytes() {
    long length = (1L << 32) + 64;
    assumeTrue(device.memory().freeBytes() > length, "the device has no room for 4 GiB");
    DeviceBuffer<byte[]> buffer = own(device.allocate(BYTE, length));
    for (long edge : new long[] {1L << 31, 1L << 32}) {
      buffer.slice(edge - 2, 4).copyFrom(new byte[] {1, 2, 3, 4});
      queue.launch(kernel("poke"), Grid.of(1, 1), buffer, edge + 1);
      queue.fill(buffer.slice(edge + 2, 1), 9);
      queue.copy(buffer.slice(edge - 1, 2), buffer.slice(edge + 3, 2));
      assertThat(buffer.slice(edge - 3, 9).toArray()).containsExactly(0, 1, 2, 3, 5, 9, 2, 3, 0);
    }
    assertThat(buffer.slice(0, 8).toArray()).containsOnly(0);
    assertThatIllegalArgumentException()
        .isThrownBy(buffer::toArray)
        .withMessageContaining("slices");
  }

  @Test
  void fillsLaunchesAndTransfersGibibytesAtOnce() {
    assumeTrue(device.isGpu() || Samples.AT_LENGTH, "slow on the CPU device; -Dcuprite.long=true");
    int length = (1 << 30) + 3;
    DeviceBuffer<int[]> buffer = zeros(length);
    queue.fill(buffer.as(BYTE), 1);
    step(queue, buffer, 2);
    int expected = Kernels.stepped(0x01010101, 2);
    assertThat(buffer.slice(0, 1).toArray()).containsExactly(expected);
    DeviceBuffer<int[]> upper = buffer.slice((1 << 29) - 1, (1 << 29) + 4);
    int[] array = upper.toArray();
    assertThat(Arrays.stream(array).parallel().allMatch(value -> value == expected)).isTrue();
    array[array.length - 1] = 5;
    upper.copyFrom(array);
    assertThat(buffer.slice(length - 2, 2).toArray()).containsExactly(expected, 5);
  }

  @ParameterizedTest
  @ValueSource(longs = {-1, Long.MIN_VALUE, 1L << 61, (1L << 61) + 1, Long.MAX_VALUE})
  void refusesALengthWhoseBytesDoNotFitALong(long length) {
    assertThatIllegalArgumentException().isThrownBy(() -> device.allocate(LONG, length));
    assertThatIllegalArgumentException().isThrownBy(() -> device.allocateHost(LONG, length));
  }

  @Test
  void eachStepMayBeOnAThreadOfItsOwn() throws Exception {
    DeviceBuffer<int[]> buffer = inThread(() -> device.upload(new int[] {2})).join();
    inThread(() -> step(queue, buffer, 1)).join();
    assertThat(inThread(buffer::toArray).join()).containsExactly(7);
    inThread(Executors.callable(buffer::close)).join();
    assertThat(device.memory().usedBytes()).isZero();
  }
}
