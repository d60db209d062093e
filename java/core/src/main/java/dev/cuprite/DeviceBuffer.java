package dev.cuprite;

/**
 * Elements in a device's memory. Close it when done: one that is collected instead is freed and
 * reported as a leak.
 *
 * @param <A> the Java array that holds such elements
 */
public final class DeviceBuffer<A> extends TypedBuffer<A> {
  DeviceBuffer(Device device, NativeHandle memory, ElementType<A> type, long length) {
    super(device, memory, type, length);
  }

  private DeviceBuffer(TypedBuffer<?> parent, ElementType<A> type, long start, long bytes) {
    super(parent, type, start, bytes);
  }

  @Override
  public DeviceBuffer<A> slice(long offset, long length) {
    return new DeviceBuffer<>(
        this, elementType(), sliceStart(offset, length), length * elementType().bytes());
  }

  @Override
  public <B> DeviceBuffer<B> as(ElementType<B> other) {
    return new DeviceBuffer<>(this, other, 0, bytes());
  }
}
