package dev.cuprite;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * The host's end of a transfer, as the runtime takes it.
 *
 * @param object an array, or a {@link Chunks}
 * @param start where in the array, or else {@link #ANY_THREAD} or {@link #CALLER_ONLY}
 */
record HostData(Object object, int start) {
  static final int ANY_THREAD = -1;
  static final int CALLER_ONLY = -2;

  /** From here on, Java's bulk copy gains more over JNI's than a call back into Java costs. */
  private static final long BULK_BYTES = 32 << 10;

  /** Copies between the host's data and pinned memory, a part at a time. */
  interface Chunks {
    /** Fills or takes all of {@code chunk}, which is valid only during the call. */
    void copy(ByteBuffer chunk, long offset, boolean toChunk);
  }

  static HostData ofChunks(Chunks chunks, boolean anyThread) {
    return new HostData(chunks, anyThread ? ANY_THREAD : CALLER_ONLY);
  }

  /** As much of the array, from {@code start}, as the buffer holds. */
  static HostData ofArray(Object array, int start, TypedBuffer<?> buffer) {
    Objects.checkFromIndexSize(start, buffer.length(), buffer.elementType().lengthOf(array));
    if (buffer.bytes() < BULK_BYTES) {
      return new HostData(array, start);
    }
    return ofChunks(NioChunks.ofArray(array, start, buffer.elementType()), true);
  }

  /** The remaining elements of {@code host}, which must be as many as the buffer holds. */
  static HostData ofNio(Buffer host, TypedBuffer<?> buffer) {
    NioChunks chunks = NioChunks.of(host, buffer.elementType());
    buffer.requireLength(chunks.length());
    chunks.requireAccessible();
    return ofChunks(chunks, buffer.bytes() >= BULK_BYTES && !NioChunks.isConfined(host));
  }
}
