package dev.cuprite;

/** The device can run nothing more. A CPU device can be opened again; a GPU needs a new process. */
public final class DeviceLostException extends CupriteException {
  private static final long serialVersionUID = 1L;

  /** Creates an exception whose message says what failed and what to do. */
  public DeviceLostException(String message) {
    super(message);
  }

  DeviceLostException(String message, Throwable cause) {
    super(message, cause);
  }
}
