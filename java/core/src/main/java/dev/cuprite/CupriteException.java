package dev.cuprite;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A failure of a device, a compiler or the machine, as opposed to a misuse of the API. */
public class CupriteException extends RuntimeException implements RequestFailure {
  private static final long serialVersionUID = 1L;

  private transient @Nullable List<Status> statuses;

  /** Creates an exception whose message says what failed and what to do. */
  public CupriteException(String message) {
    super(message);
  }

  /** Creates an exception with the failure that led to it. */
  public CupriteException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }

  @Override
  public final List<Status> statuses() {
    return statuses == null ? List.of() : statuses;
  }

  final CupriteException with(List<Status> all) {
    statuses = all;
    return this;
  }
}
