package dev.cuprite.spark.task;

import dev.cuprite.Device;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** A device and the code compiled for it, shared by the tasks of a process. */
public final class Station {
  /** A driver that makes a job for each of its batches must not fill the card with code. */
  static final int MOST_KEPT = 64;

  private static final Map<String, Station> OPEN = new HashMap<>();

  final Device device;

  /** The least recently used comes first. */
  private final Map<UUID, Entry> entries = new LinkedHashMap<>(MOST_KEPT, 0.75f, true);

  /** Uses a device that stays the caller's to close. */
  public Station(Device device) {
    this.device = device;
  }

  /** Returns the process's station for a name that {@link Device#open} takes. */
  public static synchronized Station named(String name) {
    Station station = OPEN.get(name);
    // Only the CPU device can be opened again.
    if (station != null && station.device.isLost() && !station.device.isGpu()) {
      OPEN.remove(name);
      station.device.close();
    }
    return OPEN.computeIfAbsent(name, unused -> new Station(Device.open(name)));
  }

  /** The entry is kept at least until it is closed. */
  synchronized Entry borrow(UUID id) {
    Entry borrowed = entries.computeIfAbsent(id, unused -> new Entry());
    borrowed.users++;
    for (Iterator<Entry> all = entries.values().iterator();
        entries.size() > MOST_KEPT && all.hasNext(); ) {
      Entry entry = all.next();
      if (entry.users == 0) {
        all.remove();
        Task.release(entry.made);
      }
    }
    return borrowed;
  }

  final class Entry implements AutoCloseable {
    private final ReentrantLock making = new ReentrantLock();
    private @Nullable AutoCloseable made;
    private int users;

    /** Tasks that want the same thing wait for the first; others go on. */
    @SuppressWarnings("unchecked") // An id belongs to one recipe.
    <T extends AutoCloseable> T get(Recipe<T> recipe) {
      making.lock();
      try {
        if (made == null) {
          made = recipe.make(device);
        }
        return (T) made;
      } finally {
        making.unlock();
      }
    }

    @Override
    public void close() {
      synchronized (Station.this) {
        users--;
      }
    }
  }
}
