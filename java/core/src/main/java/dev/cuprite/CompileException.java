package dev.cuprite;

/** Source did not compile, or an image did not load. The message holds the compiler's log. */
public final class CompileException extends CupriteException {
  private static final long serialVersionUID = 1L;

  /** Creates an exception whose message says what failed and what to do. */
  public CompileException(String message) {
    super(message);
  }
}
