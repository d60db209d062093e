package dev.cuprite;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/** Copies with NIO's bulk calls, which are the JVM's fastest and never pin an array. */
final class NioChunks implements HostData.Chunks {
  /** A view of our own, from index 0, so that the user's position and limit are left alone. */
  private final Buffer host;

  private final ElementType<?> type;

  private NioChunks(Buffer host, ElementType<?> type) {
    this.host = host;
    this.type = type;
  }

  static NioChunks ofArray(Object array, int start, ElementType<?> type) {
    Buffer whole;
    if (array instanceof byte[] bytes) {
      whole = ByteBuffer.wrap(bytes);
    } else if (array instanceof short[] shorts) {
      whole = ShortBuffer.wrap(shorts);
    } else if (array instanceof int[] ints) {
      whole = IntBuffer.wrap(ints);
    } else if (array instanceof long[] longs) {
      whole = LongBuffer.wrap(longs);
    } else if (array instanceof float[] floats) {
      whole = FloatBuffer.wrap(floats);
    } else {
      whole = DoubleBuffer.wrap((double[]) array);
    }
    return new NioChunks(whole.position(start).slice(), type);
  }

  /**
   * A ByteBuffer may hold any type, in its own byte order; any other buffer must be of the type.
   */
  static NioChunks of(Buffer host, ElementType<?> type) {
    if (host instanceof ByteBuffer bytes) {
      if (bytes.remaining() % type.bytes() != 0) {
        throw new IllegalArgumentException(
            bytes.remaining() + " bytes are not a whole number of " + type + " elements");
      }
      return new NioChunks(view(bytes.slice().order(bytes.order()), type), type);
    }
    Class<?> array = type.arrayClass;
    if ((host instanceof ShortBuffer && array == short[].class)
        || (host instanceof IntBuffer && array == int[].class)
        || (host instanceof LongBuffer && array == long[].class)
        || (host instanceof FloatBuffer && array == float[].class)
        || (host instanceof DoubleBuffer && array == double[].class)) {
      return new NioChunks(host.slice(), type);
    }
    throw new IllegalArgumentException(
        "a buffer of "
            + type
            + " needs a ByteBuffer or a NIO buffer of that type, not a "
            + host.getClass().getSimpleName());
  }

  private static Buffer view(ByteBuffer bytes, ElementType<?> type) {
    Class<?> array = type.arrayClass;
    return switch (type.bytes()) {
      case 1 -> bytes;
      case 2 -> bytes.asShortBuffer();
      case 4 -> array == int[].class ? bytes.asIntBuffer() : bytes.asFloatBuffer();
      default -> array == long[].class ? bytes.asLongBuffer() : bytes.asDoubleBuffer();
    };
  }

  /** Whether it belongs to a confined Arena, which only the calling thread may use. */
  static boolean isConfined(Buffer host) {
    Class<?> segment = Class.forName(Buffer.class.getModule(), "java.lang.foreign.MemorySegment");
    if (segment == null || !host.isDirect()) {
      return false;
    }
    try {
      Object whole = segment.getMethod("ofBuffer", Buffer.class).invoke(null, host);
      return !(Boolean)
          segment.getMethod("isAccessibleBy", Thread.class).invoke(whole, Dispatcher.THREAD);
    } catch (ReflectiveOperationException previewApi) {
      return true;
    }
  }

  int length() {
    return host.capacity();
  }

  /** Throws for a closed arena or another thread's, before a transfer can spoil its target. */
  void requireAccessible() {
    if (host.isDirect() && length() > 0) {
      copy(ByteBuffer.allocate(type.bytes()), 0, true);
    }
  }

  @Override
  public void copy(ByteBuffer chunk, long offset, boolean toChunk) {
    Buffer pinned = view(chunk.order(ByteOrder.nativeOrder()), type);
    int index = (int) (offset / type.bytes());
    if (toChunk) {
      copy(host, index, pinned, 0, pinned.capacity());
    } else {
      copy(pinned, 0, host, index, pinned.capacity());
    }
  }

  private static void copy(Buffer source, int from, Buffer target, int to, int count) {
    if (target instanceof ByteBuffer bytes) {
      bytes.put(to, (ByteBuffer) source, from, count);
    } else if (target instanceof ShortBuffer shorts) {
      shorts.put(to, (ShortBuffer) source, from, count);
    } else if (target instanceof IntBuffer ints) {
      ints.put(to, (IntBuffer) source, from, count);
    } else if (target instanceof LongBuffer longs) {
      longs.put(to, (LongBuffer) source, from, count);
    } else if (target instanceof FloatBuffer floats) {
      floats.put(to, (FloatBuffer) source, from, count);
    } else {
      ((DoubleBuffer) target).put(to, (DoubleBuffer) source, from, count);
    }
  }
}
