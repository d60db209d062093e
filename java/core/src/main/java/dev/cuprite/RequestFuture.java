package dev.cuprite;

import java.util.concurrent.CompletableFuture;

/**
 * A future that is cancelled only if its work is, so that done always means the buffers are free.
 */
final class RequestFuture extends CompletableFuture<Status> {
  private final Completion run;

  private RequestFuture(Completion run) {
    this.run = run;
  }

  static RequestFuture of(Completion run) {
    RequestFuture future = new RequestFuture(run);
    if (run.poll()) {
      future.settle();
    } else {
      // Completing it runs the user's dependent stages.
      run.whenDone(() -> ListenerPool.execute(future::settle));
    }
    return future;
  }

  private void settle() {
    Status status = run.status();
    Throwable failure = status.failure();
    if (failure == null) {
      complete(status);
    } else {
      completeExceptionally(failure);
    }
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    if (!isDone() && (run.cancel() || run.poll())) {
      settle();
    }
    return isCancelled();
  }
}
