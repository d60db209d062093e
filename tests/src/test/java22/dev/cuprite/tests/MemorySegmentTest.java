package dev.cuprite.tests;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.MemorySegments;
import dev.cuprite.UserRequest;
import dev.cuprite.junit.OnEachDevice;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

@OnEachDevice
class MemorySegmentTest {
  @Test
  void movesMoreThanTwoGibibytesOfAConfinedArena(Device device) {
    long length = (1L << 28) + 3;
    long stride = 100_003;
    try (Arena arena = Arena.ofConfined();
        DeviceBuffer<long[]> buffer = device.allocate(ElementType.LONG, length)) {
      MemorySegment segment = arena.allocate(ValueLayout.JAVA_LONG, length);
      for (long i = length - 1; i >= 0; i -= stride) {
        segment.setAtIndex(ValueLayout.JAVA_LONG, i, i);
      }
      MemorySegments.copy(segment, buffer);
      assertEquals(length - 1, buffer.slice(length - 1, 1).toArray()[0]);
      segment.fill((byte) 1);
      MemorySegments.copy(buffer, segment);
      for (long i = length - 1; i >= 0; i -= stride) {
        assertEquals(i, segment.getAtIndex(ValueLayout.JAVA_LONG, i));
      }
    }
  }

  @Test
  void movesHeapSegmentsAndConfinedByteBuffers(Device device) {
    int[] values = new Random(1).ints(1_000_001).toArray();
    try (Arena arena = Arena.ofConfined();
        DeviceBuffer<int[]> buffer = device.allocate(ElementType.INT, values.length)) {
      MemorySegments.copy(MemorySegment.ofArray(values), buffer);
      ByteBuffer confined = arena.allocate(buffer.bytes()).asByteBuffer();
      buffer.copyTo(confined);
      assertEquals(IntBuffer.wrap(values), confined.asIntBuffer());
    }
  }

  @Test
  void anArenaThatClosesDuringTheCallMakesItThrow(Device device) throws Exception {
    Arena arena = Arena.ofShared();
    MemorySegment segment = arena.allocate(4 << 20);
    try (DeviceBuffer<byte[]> buffer = device.allocate(ElementType.BYTE, segment.byteSize())) {
      UserRequest gate = device.newUserRequest();
      device.queue().after(gate).fill(buffer, 1);
      Thread caller = Thread.currentThread();
      CompletableFuture<Void> closer =
          CompletableFuture.runAsync(
              () -> {
                while (caller.getState() != Thread.State.WAITING) {
                  Thread.onSpinWait();
                }
                arena.close();
                gate.complete();
              });
      assertThrows(IllegalStateException.class, () -> MemorySegments.copy(buffer, segment));
      closer.get();
      assertEquals(1, buffer.toArray()[0]);
    }
  }

  @Test
  void aByteBufferOutOfReachLeavesTheTargetAsItWas(Device device) {
    try (DeviceBuffer<byte[]> buffer = device.allocate(ElementType.BYTE, 2 << 20)) {
      Arena arena = Arena.ofConfined();
      ByteBuffer source = arena.allocate(buffer.bytes()).fill((byte) 1).asByteBuffer();
      CompletableFuture.runAsync(
              () -> assertThrows(WrongThreadException.class, () -> buffer.copyFrom(source)))
          .join();
      arena.close();
      assertThrows(IllegalStateException.class, () -> buffer.copyFrom(source));
      assertArrayEquals(new byte[2 << 20], buffer.toArray());
    }
  }

  @Test
  void refusesTheWrongSegment(Device device) {
    try (DeviceBuffer<byte[]> buffer = device.allocate(ElementType.BYTE, 8)) {
      Arena arena = Arena.ofConfined();
      MemorySegment segment = arena.allocate(8);
      assertThrows(
          IllegalArgumentException.class, () -> MemorySegments.copy(segment.asSlice(1), buffer));
      assertThrows(
          IllegalArgumentException.class, () -> MemorySegments.copy(buffer, segment.asReadOnly()));
      CompletableFuture.runAsync(
              () ->
                  assertThrows(
                      WrongThreadException.class, () -> MemorySegments.copy(segment, buffer)))
          .join();
      arena.close();
      assertThrows(IllegalStateException.class, () -> MemorySegments.copy(segment, buffer));
      assertArrayEquals(new byte[8], buffer.toArray());
    }
  }
}
