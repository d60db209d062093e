package dev.cuprite;

import jdk.jfr.FlightRecorder;

/**
 * Starts Flight Recorder events. Until a recording has been made it loads none of their classes.
 */
final class Tracing {
  /** An event in progress. */
  interface Span {
    /** Commits it, with the values of its kind's two fields. */
    void end(Device device, String subject, long amount);
  }

  enum Kind {
    COMPILE,
    ALLOCATE,
    TRANSFER,
    LAUNCH,
    WAIT
  }

  private static final boolean AVAILABLE = isAvailable();

  private static final Span OFF =
      new Span() {
        @Override
        public void end(Device device, String subject, long amount) {}
      };

  private Tracing() {}

  private static boolean isAvailable() {
    Module recorder = ModuleLayer.boot().findModule("jdk.jfr").orElse(null);
    return recorder != null && Tracing.class.getModule().canRead(recorder);
  }

  static Span begin(Kind kind) {
    Span span = AVAILABLE && FlightRecorder.isInitialized() ? FlightEvents.begin(kind) : null;
    return span == null ? OFF : span;
  }
}
