package dev.cuprite;

/** A file could not be read or written. The message gives its path and the cause. */
public final class FileTransferException extends CupriteException {
  private static final long serialVersionUID = 1L;

  /** Creates an exception whose message says what failed and what to do. */
  public FileTransferException(String message) {
    super(message);
  }
}
