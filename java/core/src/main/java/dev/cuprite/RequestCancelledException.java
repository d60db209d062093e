package dev.cuprite;

import java.util.List;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;

/** A request was cancelled, or depended on one that was. */
public final class RequestCancelledException extends CancellationException
    implements RequestFailure {
  private static final long serialVersionUID = 1L;

  private final transient @Nullable List<Status> statuses;

  RequestCancelledException(String message, List<Status> statuses) {
    super(message);
    this.statuses = statuses;
  }

  @Override
  public List<Status> statuses() {
    return statuses == null ? List.of() : statuses;
  }
}
