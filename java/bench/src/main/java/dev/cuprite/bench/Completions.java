package dev.cuprite.bench;

import dev.cuprite.Request;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** The ways to hear that work has finished: listeners, tests and waits over many requests. */
@SuppressWarnings("NullAway.Init")
public class Completions {
  private static final int LISTENERS = 500;
  private static final int TESTS = 1000;

  /** Keeps the kernel running for a few milliseconds, which is longer than the tests take. */
  private static final int BUSY_ROUNDS = 1_000_000;

  /** Counts calls. Its user spins, so that waking a thread is no part of either side's figure. */
  @State(Scope.Benchmark)
  public static class Listener {
    private final AtomicInteger calls = new AtomicInteger();
    long lastCall;

    void call() {
      lastCall = System.nanoTime();
      calls.incrementAndGet();
    }

    void await(int count) {
      while (calls.get() < count) {
        Thread.onSpinWait();
      }
      calls.set(0);
    }
  }

  @State(Scope.Benchmark)
  public static class HostFunction {
    Peer peer;

    @Setup
    public void open(Peers peers, Listener listener) {
      peer = peers.peer;
      peer.setHostFunction(listener::call);
    }

    @TearDown
    public void close() {
      peer.synchronize();
    }
  }

  @Benchmark
  @OperationsPerInvocation(LISTENERS)
  @Target(value = "launch with a listener on each", peer = "peerListeners", speedup = 4)
  public void listeners(Operands operands, Listener listener) {
    for (int i = 0; i < LISTENERS; i++) {
      operands.launch().onComplete((request, status) -> listener.call());
    }
    listener.await(LISTENERS);
  }

  @Benchmark
  @OperationsPerInvocation(LISTENERS)
  public void peerListeners(Operands operands, HostFunction host, Listener listener) {
    for (int i = 0; i < LISTENERS; i++) {
      operands.launch(host.peer);
      host.peer.launchHostFunction();
    }
    listener.await(LISTENERS);
  }

  @Benchmark
  @Target(
      value = "launch until the listener runs, 99th percentile",
      peer = "peerLatency",
      speedup = 1,
      percentile = 99)
  @Target(value = "launch until the listener runs, median", peer = "peerLatency", speedup = 1.8)
  public void latency(Operands operands, Listener listener, Stopwatch watch) {
    long start = System.nanoTime();
    operands.launch().onComplete((request, status) -> listener.call());
    listener.await(1);
    watch.record((double) (listener.lastCall - start));
  }

  @Benchmark
  public void peerLatency(
      Operands operands, HostFunction host, Listener listener, Stopwatch watch) {
    long start = System.nanoTime();
    operands.launch(host.peer);
    host.peer.launchHostFunction();
    listener.await(1);
    watch.record((double) (listener.lastCall - start));
    // The next launch must not queue behind the end of this call.
    host.peer.synchronize();
  }

  @Benchmark
  @Target(value = "test() on pending work", peer = "peerTest", speedup = 2)
  public void test(Operands operands, Stopwatch watch) throws InterruptedException {
    Request request = operands.launchBusy(BUSY_ROUNDS);
    long start = System.nanoTime();
    int tests = 0;
    while (tests < TESTS && !request.test()) {
      tests++;
    }
    recordIfPending(watch, start, tests);
    request.waitFor();
  }

  @Benchmark
  public void peerTest(Operands operands, Peers peers, Stopwatch watch) {
    operands.launchBusy(peers.peer, BUSY_ROUNDS);
    peers.peer.recordEvent(0);
    long start = System.nanoTime();
    int tests = 0;
    while (tests < TESTS && !peers.peer.queryEvent(0)) {
      tests++;
    }
    recordIfPending(watch, start, tests);
    peers.peer.synchronize();
  }

  private static void recordIfPending(Stopwatch watch, long start, int tests) {
    if (tests == TESTS) {
      watch.record((double) (System.nanoTime() - start) / TESTS);
    }
  }

  @Benchmark
  @Target(value = "drain 10,000 requests, from the last launch on", peer = "peerDrain", speedup = 2)
  public void drain(Operands operands, Stopwatch watch) throws InterruptedException {
    Request[] requests = new Request[Peer.EVENTS];
    for (int i = 0; i < requests.length; i++) {
      requests[i] = operands.launch();
    }
    long start = System.nanoTime();
    int left = requests.length;
    while (left > 0) {
      left -= Objects.requireNonNull(Request.waitSome(requests)).length;
    }
    watch.stop(start);
  }

  @Benchmark
  public void peerDrain(Operands operands, Peers peers, Stopwatch watch) {
    int[] pending = IntStream.range(0, Peer.EVENTS).toArray();
    for (int event : pending) {
      operands.launch(peers.peer);
      peers.peer.recordEvent(event);
    }
    long start = System.nanoTime();
    int left = pending.length;
    while (left > 0) {
      int kept = 0;
      for (int i = 0; i < left; i++) {
        if (!peers.peer.queryEvent(pending[i])) {
          pending[kept++] = pending[i];
        }
      }
      left = kept;
    }
    watch.stop(start);
  }
}
