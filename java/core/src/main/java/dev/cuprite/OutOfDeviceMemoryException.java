package dev.cuprite;

/** An allocation found no room. Nothing was changed, and the device is still usable. */
public final class OutOfDeviceMemoryException extends CupriteException {
  private static final long serialVersionUID = 1L;

  /** Creates an exception whose message says what failed and what to do. */
  public OutOfDeviceMemoryException(String message) {
    super(message);
  }
}
