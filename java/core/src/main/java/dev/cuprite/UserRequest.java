package dev.cuprite;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A request that Java code finishes: a gate for {@link CommandQueue#after}. If it is collected
 * while still open it fails, so that the work behind it does not wait for ever.
 */
public final class UserRequest extends Request {
  private final Completion gate;
  private final Cleaner.Cleanable abandonment;

  UserRequest(Completion gate) {
    super(gate);
    this.gate = gate;
    abandonment = NativeHandle.CLEANER.register(this, new Abandon(gate));
  }

  private record Abandon(Completion gate) implements Runnable {
    @Override
    public void run() {
      if (!gate.poll()) {
        resolve(
            gate,
            new CupriteException("a UserRequest was garbage-collected before anyone completed it"));
      }
    }
  }

  /** Lets the work that waits for this go ahead. It does nothing if this has finished already. */
  public void complete() {
    end(null);
  }

  /** Fails this and the work that waits for it. It does nothing if this has finished already. */
  public void fail(Throwable cause) {
    end(Objects.requireNonNull(cause));
  }

  private void end(@Nullable Throwable cause) {
    resolve(gate, cause);
    abandonment.clean();
    // Or its collection could fail it first.
    Reference.reachabilityFence(this);
  }

  private static void resolve(Completion gate, @Nullable Throwable cause) {
    Native.resolve(gate.device.handle(), gate.id, cause, cause == null ? null : cause.toString());
  }

  /** A listener must not keep an abandoned gate from being collected. */
  @Override
  Supplier<Request> subject() {
    WeakReference<Request> self = new WeakReference<>(this);
    Request standIn = new Request(gate);
    return () -> Objects.requireNonNullElse(self.get(), standIn);
  }
}
