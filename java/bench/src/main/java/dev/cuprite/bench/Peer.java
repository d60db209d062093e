package dev.cuprite.bench;

import java.util.HashMap;
import java.util.Map;

/** The CUDA driver through a thin binding, with one stream. Any failed call throws. */
public interface Peer {
  /** How many events each peer has made beforehand. */
  int EVENTS = 10_000;

  /** The kernels of {@link Rig#SOURCE}. */
  int SAXPY = 0;

  int BUSY = 1;

  /** Returns the peer named {@code ffm} or {@code javacpp}, with its context set on this thread. */
  static Peer named(String name) {
    class Opened {
      static final Map<String, Peer> PEERS = new HashMap<>();
    }
    Peer peer =
        Opened.PEERS.computeIfAbsent(
            name, unused -> name.equals("ffm") ? new ForeignPeer() : new JavaCppPeer());
    peer.setContext();
    return peer;
  }

  /** Throws unless the driver's result is success. */
  static void check(int result) {
    if (result != 0) {
      throw new IllegalStateException("the driver returned error " + result);
    }
  }

  /** Returns whether a query's result means finished. */
  static boolean isReady(int result) {
    int notReady = 600;
    if (result != notReady) {
      check(result);
    }
    return result == 0;
  }

  void setContext();

  long allocate(long bytes);

  void free(long address);

  /** Returns once the array can be used again, as our small uploads do. */
  void upload(float[] source, long target);

  void download(long source, float[] target);

  /** Copies between the device and pinned memory, and waits. */
  void copyPinned(long target, long source, long bytes);

  /** Launches one block. */
  void launch(int kernel, int n, float a, long x, long y);

  void recordEvent(int event);

  boolean queryEvent(int event);

  /** Sets what {@link #launchHostFunction} calls. */
  void setHostFunction(Runnable function);

  void launchHostFunction();

  /** Makes the graph that {@link #launchGraph} runs from the launches of {@code work}. */
  void buildGraph(Runnable work);

  void launchGraph();

  void synchronize();
}
