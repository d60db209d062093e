package dev.cuprite.spark.task;

import dev.cuprite.Device;
import java.io.Serializable;

/**
 * Compiles or loads a job or a program. It is sent to the executors, which call it once a device.
 *
 * @param <T> what it makes
 */
@FunctionalInterface
public interface Recipe<T extends AutoCloseable> extends Serializable {
  /** Returns a new object, which the caller keeps and in the end closes. */
  T make(Device device);
}
