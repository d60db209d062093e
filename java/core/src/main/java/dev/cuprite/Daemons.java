package dev.cuprite;

/** Makes the library's threads, none of which keeps the JVM alive. */
final class Daemons {
  private Daemons() {}

  static Thread create(String role, Runnable task) {
    Thread thread = new Thread(null, task, "cuprite-".concat(role), 0, false);
    thread.setDaemon(true);
    thread.setContextClassLoader(Daemons.class.getClassLoader());
    return thread;
  }
}
