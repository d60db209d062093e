package dev.cuprite.cli;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Ends a command with one line on standard error and exit code 2. */
final class BadInputException extends RuntimeException {
  BadInputException(String message) {
    super(message);
  }

  static BadInputException unreadable(Path file, IOException cause) {
    String reason = cause instanceof FileSystemException e ? e.getReason() : cause.getMessage();
    if (cause instanceof NoSuchFileException) {
      reason = "No such file";
    } else if (cause instanceof AccessDeniedException) {
      reason = "Permission denied";
    }
    return new BadInputException("cannot read " + file + ": " + reason);
  }
}
