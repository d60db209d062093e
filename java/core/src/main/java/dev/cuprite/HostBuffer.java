package dev.cuprite;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Elements in pinned host memory, which {@link CommandQueue#copy} moves at the bus's full speed
 * with no thread's help, and which kernels can take as an argument.
 *
 * @param <A> the Java array that holds such elements
 */
public final class HostBuffer<A> extends TypedBuffer<A> {
  HostBuffer(Device device, NativeHandle memory, ElementType<A> type, long length) {
    super(device, memory, type, length);
  }

  private HostBuffer(TypedBuffer<?> parent, ElementType<A> type, long start, long bytes) {
    super(parent, type, start, bytes);
  }

  @Override
  public HostBuffer<A> slice(long offset, long length) {
    return new HostBuffer<>(
        this, elementType(), sliceStart(offset, length), length * elementType().bytes());
  }

  @Override
  public <B> HostBuffer<B> as(ElementType<B> other) {
    return new HostBuffer<>(this, other, 0, bytes());
  }

  /**
   * Returns the memory itself, in the native byte order. Access through it is not ordered for you:
   * wait for the requests that use the buffer. The memory stays until the ByteBuffer has been
   * collected, even if this is closed.
   */
  public ByteBuffer asByteBuffer() {
    if (bytes() > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          "a ByteBuffer holds under 2 GiB, and this buffer has "
              + bytes()
              + " bytes; take a slice");
    }
    NativeHandle retained = new NativeHandle(Native.retain(handle()));
    Reference.reachabilityFence(this);
    ByteBuffer bytes = Native.byteBuffer(retained.value(), offset, (int) bytes());
    NativeHandle.CLEANER.register(bytes, retained::close);
    return bytes.order(ByteOrder.nativeOrder());
  }
}
