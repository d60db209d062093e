package dev.cuprite.cli;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.AccessMode;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Ends a command with one line on standard error and exit code 2. */
final class BadInputException extends RuntimeException {
  BadInputException(String message) {
    super(message);
  }

  /** Does not open the file, as that would cost a named pipe its writer. */
  static void requireReadable(Path file) {
    try {
      file.getFileSystem().provider().checkAccess(file, AccessMode.READ);
    } catch (IOException e) {
      throw unreadable(file, e);
    }
    if (Files.isDirectory(file)) {
      throw new BadInputException("cannot read " + file + ": Is a directory");
    }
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
