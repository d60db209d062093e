package dev.cuprite.tests;

import static dev.cuprite.ElementType.INT;
import static dev.cuprite.ElementType.SHORT;
import static dev.cuprite.tests.Waiting.collectUntil;
import static dev.cuprite.tests.Waiting.inThread;
import static dev.cuprite.tests.Waiting.parked;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cuprite.CommandQueue;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.HostBuffer;
import dev.cuprite.Request;
import dev.cuprite.TypedBuffer;
import dev.cuprite.UserRequest;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Moving data between Java and a buffer, by every path. */
class TransferTest extends DeviceCase {
  /** The sizes at which a transfer changes its path, block, chunk or number of threads. */
  private static final int[] THRESHOLDS = {4 << 10, 32 << 10, 128 << 10, 512 << 10, 1 << 20};

  private static int[] lengths(ElementType<?> type) {
    IntStream around =
        Arrays.stream(THRESHOLDS)
            .map(bytes -> bytes / type.bytes())
            .flatMap(length -> IntStream.of(length - 1, length, length + 1));
    return IntStream.concat(IntStream.of(0, 1, 7, (2 << 20) / type.bytes() + 5), around).toArray();
  }

  @ParameterizedTest
  @MethodSource("dev.cuprite.tests.Samples#types")
  <A> void movesPartsOfArraysToAndFromSlices(ElementType<A> type) throws InterruptedException {
    for (int length : lengths(type)) {
      try (DeviceBuffer<A> buffer = device.allocate(type, length + 2)) {
        assertMoves(buffer);
      }
    }
  }

  @Test
  void movesThemToAndFromPinnedMemory() throws InterruptedException {
    HostBuffer<short[]> pinned = own(device.allocateHost(SHORT, 2 << 20));
    for (int length : lengths(SHORT)) {
      queue.fill(pinned, 0);
      assertMoves(pinned.slice(0, length + 2));
    }
  }

  @Test
  void movesMoreThanAllTheSlotsHold() throws InterruptedException {
    assertMoves(zeros(device.isGpu() ? 18_000_017 : 5_000_011));
    assertThat(device.memory().stagingBytes()).isBetween(1L, 256L << 20);
  }

  /** The upper bound tells only on a host with more than two cores. */
  @Test
  void pinsLittleUntilMuchHasBeenMoved() {
    int[] values = Samples.noise(INT, 6 << 20, 0);
    Samples.assertSame(ints(values).toArray(), values, "copy");
    assertThat(device.memory().stagingBytes()).isBetween(1L, 20L << 20);
  }

  /** Uses all but the ends of a zeroed buffer, which must stay zero. */
  private <A> void assertMoves(TypedBuffer<A> padded) throws InterruptedException {
    ElementType<A> type = padded.elementType();
    int length = (int) padded.length() - 2;
    TypedBuffer<A> middle = padded.slice(1, length);
    for (String way : List.of("blocking", "queued", "held")) {
      A source = Samples.noise(type, length + 3, way.length());
      A expected = Samples.zeroed(type, length + 2);
      System.arraycopy(source, 3, expected, 1, length);
      A target = Samples.zeroed(type, length + 2);
      if (way.equals("blocking")) {
        middle.copyFrom(source, 3);
        middle.copyTo(target, 1);
      } else {
        UserRequest gate = gate();
        CommandQueue view = way.equals("held") ? queue.after(gate) : queue;
        Request write = view.write(source, 3, middle);
        // A write has taken the content by now.
        System.arraycopy(target, 0, source, 1, length + 2);
        Request read = view.read(middle, target, 1);
        gate.complete();
        assertThat(read.waitStatus().count()).isEqualTo(middle.bytes());
        assertThat(write.waitStatus().count()).isEqualTo(middle.bytes());
      }
      Samples.assertSame(target, expected, way + " read of " + middle);
      Samples.assertSame(padded.toArray(), expected, way + " write of " + middle);
    }
  }

  @Test
  void uploadsEachKindOfArray() {
    assertThat(own(device.upload(new byte[] {-1})).toArray()).containsExactly(-1);
    assertThat(own(device.upload(new short[] {-2})).toArray()).containsExactly(-2);
    assertThat(own(device.upload(new long[] {-3})).toArray()).containsExactly(-3);
    assertThat(own(device.upload(new float[] {4})).toArray()).containsExactly(4);
    assertThat(own(device.upload(new double[] {5})).toArray()).containsExactly(5);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 3, 8191, 8193, 300_001})
  void movesTheRemainderOfAnyNioBuffer(int length) {
    int bytes = 4 * length + 3;
    List<Supplier<ByteBuffer>> kinds =
        List.of(
            () -> ByteBuffer.allocate(bytes).order(ByteOrder.BIG_ENDIAN),
            () -> ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN),
            () -> ByteBuffer.allocateDirect(bytes).order(ByteOrder.BIG_ENDIAN),
            () -> ByteBuffer.allocateDirect(bytes).order(ByteOrder.LITTLE_ENDIAN));
    int[] values = Samples.noise(INT, length, 0);
    DeviceBuffer<int[]> buffer = zeros(length);
    for (Supplier<ByteBuffer> kind : kinds) {
      for (boolean asInts : new boolean[] {false, true}) {
        ByteBuffer source = kind.get().position(3);
        ByteBuffer target = kind.get().position(3);
        source.asIntBuffer().put(values);
        queue.fill(buffer, 0);
        buffer.copyFrom(asInts ? source.asIntBuffer().asReadOnlyBuffer() : source);
        Samples.assertSame(buffer.toArray(), values, source.toString());
        buffer.copyTo(asInts ? target.asIntBuffer() : target);
        assertThat(List.of(source.position(), target.position())).containsOnly(3);
        assertThat(target.clear()).isEqualTo(source.clear());
      }
    }
  }

  @Test
  @SuppressWarnings({"unchecked", "rawtypes"})
  void refusesHostDataThatDoesNotFit() {
    DeviceBuffer<int[]> buffer = ints(1, 2);
    DeviceBuffer raw = buffer;
    List<ThrowingCallable> misfits =
        List.of(
            () -> buffer.copyFrom(new int[3]),
            () -> buffer.copyTo(new int[1]),
            () -> queue.write(new int[1], buffer),
            () -> queue.read(buffer, new int[3]),
            () -> buffer.copyFrom(IntBuffer.allocate(3)),
            () -> buffer.copyFrom(ByteBuffer.allocate(9)),
            () -> buffer.copyFrom(FloatBuffer.allocate(2)),
            () -> buffer.copyTo(CharBuffer.allocate(2)),
            () -> raw.copyFrom(new byte[2]),
            () -> raw.copyTo(new Object[2]),
            () -> queue.read(raw, "ab"));
    misfits.forEach(misfit -> assertThatIllegalArgumentException().isThrownBy(misfit));
    assertThatIndexOutOfBoundsException().isThrownBy(() -> buffer.copyFrom(new int[3], 2));
    assertThatIndexOutOfBoundsException().isThrownBy(() -> queue.read(buffer, new int[3], -1));
    assertThatNullPointerException().isThrownBy(() -> buffer.copyFrom((int[]) null));
    assertThatThrownBy(() -> buffer.copyTo(IntBuffer.allocate(2).asReadOnlyBuffer()))
        .isInstanceOf(ReadOnlyBufferException.class);
    assertThat(buffer.toArray()).containsExactly(1, 2);
  }

  @Test
  void refusesToWriteFromAnArrayThatAReadIsStillToFill() throws InterruptedException {
    int[] array = {0, 0, 5, 6};
    DeviceBuffer<int[]> target = zeros(2);
    UserRequest gate = gate();
    Request read = queue.after(gate).read(ints(1, 2), array, 0);
    assertThatIllegalStateException().isThrownBy(() -> queue.write(array, 1, target));
    assertThatIllegalStateException().isThrownBy(() -> device.upload(array));
    assertThatIllegalStateException()
        .isThrownBy(() -> target.copyFrom(IntBuffer.wrap(array, 1, 2)));
    target.copyFrom(array, 2);
    gate.complete();
    read.waitFor();
    queue.write(array, 1, target);
    assertThat(target.toArray()).containsExactly(2, 5);
  }

  @Test
  void manySmallTransfersHeldAtOnceOutlastTheirPinnedBlocks() throws InterruptedException {
    int length = 20_000;
    DeviceBuffer<int[]> buffer = zeros(length);
    UserRequest gate = gate();
    int[] source = new int[length];
    int[][] targets = new int[100][length];
    for (int i = 0; i < targets.length; i++) {
      Arrays.fill(source, i);
      queue.after(gate).write(source, buffer);
      queue.read(buffer, targets[i]);
    }
    gate.complete();
    queue.finish();
    for (int i = 0; i < targets.length; i++) {
      Arrays.fill(source, i);
      Samples.assertSame(targets[i], source, "read " + i);
    }
  }

  @Test
  void stagingStaysBoundedUnderManyThreads() throws Exception {
    List<Waiting.Running<Object>> threads = new ArrayList<>();
    for (int thread = 0; thread < 40; thread++) {
      int[] values = Samples.noise(INT, 600_000 >> (thread % 4), thread);
      threads.add(
          inThread(
              Executors.callable(
                  () -> Samples.assertSame(ints(values).toArray(), values, "copy"))));
    }
    for (Waiting.Running<Object> thread : threads) {
      thread.join();
    }
    assertThat(device.memory().stagingBytes()).isLessThan(256L << 20);
  }

  @Test
  void collectionGoesOnWhileAHeapCopyWaitsBehindAKernel() throws Exception {
    DeviceBuffer<int[]> buffer = zeros(1 << 20);
    Hold hold = hold(queue, ints(6), buffer);
    int[] queued = new int[1 << 20];
    Request read = queue.read(buffer, queued);
    Waiting.Running<int[]> blocking = parked(buffer::toArray);
    WeakReference<Object> garbage = new WeakReference<>(new byte[1 << 20]);
    collectUntil("garbage is collected", () -> garbage.refersTo(null));
    hold.assertRunning();
    hold.release();
    read.waitFor();
    assertThat(queued[0]).isEqualTo(7);
    Samples.assertSame(blocking.join(), queued, "the blocking read");
  }

  @Test
  void bothEndsOfACopyMayBeClosedInFlight() throws InterruptedException {
    int[] values = Samples.noise(INT, 100_000, 0);
    DeviceBuffer<int[]> source = ints(values);
    DeviceBuffer<int[]> target = zeros(values.length);
    HostBuffer<int[]> result = own(device.allocateHost(INT, values.length));
    CommandQueue other = device.newQueue();
    Hold hold = hold(queue);
    queue.copy(source, target);
    queue.copy(target, result);
    source.close();
    target.close();
    List<DeviceBuffer<int[]>> reused = List.of(zeros(values.length), zeros(values.length));
    reused.forEach(buffer -> other.fill(buffer, 9));
    other.finish();
    hold.release();
    Samples.assertSame(result.toArray(), values, "the copy");
    reused.forEach(
        buffer -> assertThat(Arrays.stream(buffer.toArray()).distinct()).containsOnly(9));
  }

  @Test
  void anArrayIsStreamedInPlaceInManyParts() {
    int[] array = IntStream.range(0, 10_000).toArray();
    DeviceBuffer<int[]> part = zeros(5);
    UserRequest gate = gate();
    for (int at = 0; at < array.length; at += 5) {
      queue.after(gate).write(array, at, part);
      step(queue, part, 1);
      queue.read(part, array, at);
    }
    for (int at : new int[] {0, 4999, 9999}) {
      assertThatIllegalStateException().isThrownBy(() -> queue.write(array, at, part.slice(0, 1)));
    }
    gate.complete();
    queue.finish();
    int[] expected = IntStream.range(0, 10_000).map(i -> Kernels.stepped(i, 1)).toArray();
    Samples.assertSame(ints(array).toArray(), expected, "the array");
  }
}
