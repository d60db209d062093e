package dev.cuprite.tests;

import static dev.cuprite.tests.Waiting.eventually;

import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/** Takes what Cuprite logs, until it is closed. */
final class CapturedLog extends Handler implements AutoCloseable {
  private final Logger logger = Logger.getLogger("dev.cuprite");
  private final Queue<LogRecord> records = new ConcurrentLinkedQueue<>();

  CapturedLog() {
    logger.addHandler(this);
    logger.setUseParentHandlers(false);
  }

  List<LogRecord> containing(String text) {
    return records.stream().filter(record -> record.getMessage().contains(text)).toList();
  }

  LogRecord await(String text) throws InterruptedException {
    eventually("the log has " + text, () -> !containing(text).isEmpty());
    return containing(text).get(0);
  }

  @Override
  public void publish(LogRecord record) {
    records.add(record);
  }

  @Override
  public void flush() {}

  @Override
  public void close() {
    logger.removeHandler(this);
    logger.setUseParentHandlers(true);
  }
}
