package dev.cuprite.spark.task;

import java.io.Serializable;
import java.util.UUID;

/**
 * A recipe with an identity that survives being sent to each task.
 *
 * @param <T> what it makes
 * @param id the same in all copies
 * @param recipe called by the first task on each device
 */
record Shared<T extends AutoCloseable>(UUID id, Recipe<T> recipe) implements Serializable {
  Shared(Recipe<T> recipe) {
    this(UUID.randomUUID(), recipe);
  }
}
