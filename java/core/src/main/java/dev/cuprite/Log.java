package dev.cuprite;

import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import org.jspecify.annotations.Nullable;

/**
 * The {@code dev.cuprite} logger. Finding it takes tens of milliseconds, so that waits for a use.
 */
final class Log {
  private static final class Holder {
    static final Logger LOGGER = System.getLogger("dev.cuprite");
  }

  private Log() {}

  static void write(Level level, String message, @Nullable Throwable cause) {
    Holder.LOGGER.log(level, message, cause);
  }

  /** Passes on what the Rust side has logged. */
  static synchronized void drainNative() {
    for (String record : Native.takeLog()) {
      Level level =
          switch (record.charAt(0)) {
            case 'E' -> Level.ERROR;
            case 'W' -> Level.WARNING;
            case 'I' -> Level.INFO;
            default -> Level.DEBUG;
          };
      write(level, record.substring(1), null);
    }
  }
}
