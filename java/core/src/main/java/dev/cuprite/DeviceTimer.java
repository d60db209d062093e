package dev.cuprite;

import java.time.Duration;

/**
 * Times a stretch of a queue's work by the device's clock, idle gaps included. It works on any
 * queue, and only {@link #elapsed} waits.
 */
public final class DeviceTimer implements AutoCloseable {
  private final CommandQueue queue;

  /** The clock at the start and at the stop. */
  private final DeviceBuffer<long[]> readings;

  private volatile boolean stopped;

  private DeviceTimer(CommandQueue queue, DeviceBuffer<long[]> readings) {
    this.queue = queue;
    this.readings = readings;
  }

  /** Starts a timer once the work given to the queue so far has finished. */
  public static DeviceTimer start(CommandQueue queue) {
    DeviceTimer timer = new DeviceTimer(queue, queue.device().allocate(ElementType.LONG, 2));
    try {
      timer.read(0);
      return timer;
    } catch (RuntimeException | Error e) {
      timer.close();
      throw e;
    }
  }

  /** Returns how long the device takes over what {@code work} gives to the queue. */
  public static Duration time(CommandQueue queue, Runnable work) {
    try (DeviceTimer timer = start(queue)) {
      work.run();
      timer.stop();
      return timer.elapsed();
    }
  }

  /** Stops once the work given to the queue so far has finished. A later call moves the stop. */
  public Request stop() {
    Request request = read(1);
    stopped = true;
    return request;
  }

  /**
   * Waits for the stop, and returns the time since the start.
   *
   * @throws IllegalStateException if {@link #stop} has not been called
   */
  public Duration elapsed() {
    if (!stopped) {
      throw new IllegalStateException("the timer is still running; call stop() first");
    }
    long[] nanos = readings.toArray();
    return Duration.ofNanos(nanos[1] - nanos[0]);
  }

  @Override
  public void close() {
    readings.close();
  }

  private Request read(int index) {
    return Algorithms.submit(queue, Algorithms.Code.CLOCK, 0, readings.slice(index, 1));
  }
}
