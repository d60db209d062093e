package dev.cuprite;

import java.lang.ref.Reference;
import java.nio.Buffer;
import java.nio.ReadOnlyBufferException;
import java.util.Objects;

/**
 * Elements that commands can use, in device memory or in pinned host memory. Any thread may use or
 * close a buffer at any time; work that was submitted keeps the memory until it has finished.
 *
 * <p>The blocking calls wait only for earlier work on their own bytes. They throw if those bytes
 * were to be written by work that failed, and if the thread is interrupted while waiting.
 *
 * @param <A> the Java array that holds such elements
 */
public abstract sealed class TypedBuffer<A> implements AutoCloseable
    permits DeviceBuffer, HostBuffer {
  /** The longest array that every JVM can make. */
  private static final int LONGEST_ARRAY = Integer.MAX_VALUE - 8;

  final NativeHandle memory;

  /** In bytes, from the start of {@link #memory}. */
  final long offset;

  private final Device device;
  private final ElementType<A> type;
  private final long length;
  private final boolean ownsMemory;
  private volatile boolean closed;

  TypedBuffer(Device device, NativeHandle memory, ElementType<A> type, long length) {
    this.device = device;
    this.memory = memory;
    this.type = type;
    this.length = length;
    offset = 0;
    ownsMemory = true;
  }

  /** A view of {@code bytes} of the parent, from {@code start}, which is also in bytes. */
  TypedBuffer(TypedBuffer<?> parent, ElementType<A> type, long start, long bytes) {
    parent.requireOpen();
    device = parent.device;
    memory = parent.memory;
    this.type = type;
    length = bytes / type.bytes();
    offset = parent.offset + start;
    ownsMemory = false;
    if (offset % type.bytes() != 0 || bytes % type.bytes() != 0) {
      throw new IllegalArgumentException(
          bytes + " bytes at offset " + offset + " are not whole " + type + " elements");
    }
  }

  /** Returns the device that the buffer belongs to. */
  public final Device device() {
    return device;
  }

  /** Returns what the buffer holds. */
  public final ElementType<A> elementType() {
    return type;
  }

  /** Returns the number of elements. */
  public final long length() {
    return length;
  }

  /** Returns the size in bytes. */
  public final long bytes() {
    return length * type.bytes();
  }

  /**
   * Returns a view of some of the elements. It need not be closed, and closing it affects nothing
   * else; closing the buffer that was allocated closes all of its views.
   */
  public abstract TypedBuffer<A> slice(long offset, long length);

  /** Returns a view of the same bytes as another type. */
  public abstract <B> TypedBuffer<B> as(ElementType<B> other);

  /** Replaces the content with that of an array of the same length. */
  public final void copyFrom(A source) {
    requireLength(type.lengthOf(source));
    copyFrom(source, 0);
  }

  /** Replaces the content with {@link #length} elements of an array, from {@code start} on. */
  public final void copyFrom(A source, int start) {
    HostData host = HostData.ofArray(source, start, this);
    PendingReads.requireNone(source, start, length);
    transfer(true, host);
  }

  /**
   * Replaces the content with a NIO buffer's remaining elements, and leaves its position alone. A
   * ByteBuffer may hold any element type, in its own byte order.
   */
  public final void copyFrom(Buffer source) {
    HostData host = HostData.ofNio(source, this);
    if (source.hasArray()) {
      PendingReads.requireNone(
          source.array(), source.arrayOffset() + source.position(), source.remaining());
    }
    transfer(true, host);
  }

  /** Copies the content into an array of the same length. */
  public final void copyTo(A target) {
    requireLength(type.lengthOf(target));
    copyTo(target, 0);
  }

  /** Copies the content into an array, from {@code start} on. */
  public final void copyTo(A target, int start) {
    transfer(false, HostData.ofArray(target, start, this));
  }

  /** Copies the content over a NIO buffer's remaining elements, as {@link #copyFrom(Buffer)}. */
  public final void copyTo(Buffer target) {
    if (target.isReadOnly()) {
      throw new ReadOnlyBufferException();
    }
    transfer(false, HostData.ofNio(target, this));
  }

  /** Returns the content as a new array. */
  public final A toArray() {
    if (length > LONGEST_ARRAY) {
      throw new IllegalArgumentException(
          "an array holds at most "
              + LONGEST_ARRAY
              + " elements, and this buffer has "
              + length
              + "; copy it in slices");
    }
    A array = type.newArray((int) length);
    copyTo(array, 0);
    return array;
  }

  /** Accepts the content as it is, although work that was to write it failed or was cancelled. */
  public final void clearFailure() {
    try {
      Native.clearFailure(device.handle(), handle(), type.code, offset, bytes());
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /**
   * Returns where kernels find the first element, for tables of pointers and for {@link
   * CommandQueue#lend}. Work that reaches the buffer this way is not ordered for you.
   */
  public final long address() {
    try {
      return Native.address(handle()) + offset;
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** Frees the memory once submitted work has finished with it. This never waits. */
  @Override
  public final void close() {
    closed = true;
    if (ownsMemory) {
      memory.close();
    }
  }

  @Override
  public final String toString() {
    return getClass().getSimpleName() + "[" + length + " " + type + "]";
  }

  /** One that finds nothing once this view is closed. */
  final long handle() {
    return closed ? 0 : memory.value();
  }

  final void requireOpen() {
    if (closed || memory.isClosed() || device.isClosed()) {
      throw new IllegalStateException("the buffer is closed");
    }
  }

  /** Checks a slice's bounds, and returns its start in bytes. */
  final long sliceStart(long from, long count) {
    return Objects.checkFromIndexSize(from, count, length) * type.bytes();
  }

  final void requireLength(long other) {
    if (other != length) {
      throw new IllegalArgumentException(
          "the host has "
              + other
              + " elements and the buffer "
              + length
              + "; they must match, so take a slice");
    }
  }

  final void transfer(boolean upload, HostData host) {
    Tracing.Span span = Tracing.begin(Tracing.Kind.TRANSFER);
    long lease = transfer(upload, host, 0);
    if (lease != 0) {
      resume(upload, host, lease);
    }
    span.end(device, upload ? "upload" : "download", bytes());
  }

  private void resume(boolean upload, HostData host, long lease) {
    try {
      Parking.await(new Completion(device, lease, 0), Parking.FOREVER, "waiting for a buffer");
      transfer(upload, host, lease);
    } finally {
      // Harmless if the lease was used.
      Native.withdraw(device.handle(), lease);
      Reference.reachabilityFence(this);
    }
  }

  private long transfer(boolean upload, HostData host, long lease) {
    try {
      return Native.transfer(
          device.handle(),
          handle(),
          type.code,
          offset,
          bytes(),
          upload,
          host.object(),
          host.start(),
          Parking.patience(),
          lease);
    } finally {
      Reference.reachabilityFence(this);
    }
  }
}
