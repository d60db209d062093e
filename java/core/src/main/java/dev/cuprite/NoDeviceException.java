package dev.cuprite;

/** There is no such device here. The message says which layer is missing and what to do. */
public final class NoDeviceException extends CupriteException {
  private static final long serialVersionUID = 1L;

  /** Creates an exception whose message says what failed and what to do. */
  public NoDeviceException(String message) {
    super(message);
  }
}
