package dev.cuprite.bench;

import static dev.cuprite.bench.Peer.check;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** A thread's own two streams and an event, for peers that call the {@link Driver} directly. */
@State(Scope.Thread)
public class DriverStreams {
  final MemorySegment out = Arena.ofAuto().allocate(JAVA_LONG);
  long first;
  long second;
  long event;

  @Setup
  public void open() {
    // The peers are made by one thread at a time.
    synchronized (DriverStreams.class) {
      Peer.named("ffm");
    }
    first = newStream();
    second = newStream();
    event = made(Driver.cuEventCreate(out, Driver.EVENT_DISABLE_TIMING));
  }

  long newStream() {
    return made(Driver.cuStreamCreate(out, Driver.STREAM_NON_BLOCKING));
  }

  /** Returns what a call has left in {@link #out}. */
  long made(int result) {
    check(result);
    return out.get(JAVA_LONG, 0);
  }

  /** Waits for the first stream, after a call that gave it work. */
  void await(int result) {
    check(result);
    check(Driver.cuStreamSynchronize(first));
  }

  @TearDown
  public void close() {
    check(Driver.cuStreamDestroy(first));
    check(Driver.cuStreamDestroy(second));
  }
}
