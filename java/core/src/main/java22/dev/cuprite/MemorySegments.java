package dev.cuprite;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/**
 * Blocking transfers between buffers and memory segments of any size, on JDK 22 and newer. Bytes
 * are copied as they are. If the segment's arena is closed meanwhile, the call throws {@link
 * IllegalStateException}.
 */
public final class MemorySegments {
  private MemorySegments() {}

  /** Replaces a buffer's content with that of a segment of the same size in bytes. */
  public static void copy(MemorySegment source, TypedBuffer<?> target) {
    target.transfer(true, host(source, target));
  }

  /** Copies a buffer's content over a segment of the same size in bytes. */
  public static void copy(TypedBuffer<?> source, MemorySegment target) {
    if (target.isReadOnly()) {
      throw new IllegalArgumentException("the segment is read-only");
    }
    source.transfer(false, host(target, source));
  }

  private static HostData host(MemorySegment segment, TypedBuffer<?> buffer) {
    if (segment.byteSize() != buffer.bytes()) {
      throw new IllegalArgumentException(
          "the segment has "
              + segment.byteSize()
              + " bytes and the buffer "
              + buffer.bytes()
              + "; they must match, so take a slice");
    }
    if (!segment.isAccessibleBy(Thread.currentThread())) {
      throw new WrongThreadException("the segment is confined to another thread");
    }
    if (!segment.scope().isAlive()) {
      throw new IllegalStateException("the segment's arena is closed");
    }
    segment.heapBase().ifPresent(array -> PendingReads.requireNone(array, 0, Integer.MAX_VALUE));
    return HostData.ofChunks(new Chunks(shareable(segment)), true);
  }

  /** Only this thread could close a confined arena, and it is here until the transfer has ended. */
  @SuppressWarnings("restricted")
  private static MemorySegment shareable(MemorySegment segment) {
    return segment.isAccessibleBy(Dispatcher.THREAD)
        ? segment
        : segment.reinterpret(Arena.global(), null);
  }

  private record Chunks(MemorySegment host) implements HostData.Chunks {
    @Override
    public void copy(ByteBuffer chunk, long offset, boolean toChunk) {
      MemorySegment pinned = MemorySegment.ofBuffer(chunk);
      if (toChunk) {
        MemorySegment.copy(host, offset, pinned, 0, pinned.byteSize());
      } else {
        MemorySegment.copy(pinned, 0, host, offset, pinned.byteSize());
      }
    }
  }
}
