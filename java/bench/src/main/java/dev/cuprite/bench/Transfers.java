package dev.cuprite.bench;

import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.HostBuffer;
import java.util.HashMap;
import java.util.Map;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** Moving data between the host and the device, until the host memory is free again. */
@SuppressWarnings("NullAway.Init")
public class Transfers {
  private static final String SMALL = "size=4K,64K,1M,16M";
  private static final String LARGE = "size=256M,1G";
  private static final double TEN_PERCENT_SLOWER = 1 / 1.1;

  /** Pinning is slow, so ours and the peers share one buffer of each size. */
  private static final Map<Integer, HostBuffer<float[]>> PINNED = new HashMap<>();

  /** Both sides use the same array and the same device memory, which holds the array's data. */
  @State(Scope.Benchmark)
  public static class Data {
    @Param({"4K", "64K", "1M", "16M", "256M", "1G"})
    public String size;

    float[] array;
    DeviceBuffer<float[]> buffer;
    long address;

    @Setup
    public void open() {
      array = Rig.floats((int) (Rig.parseSize(size) / Float.BYTES));
      buffer = Rig.device().upload(array);
      address = buffer.address();
    }

    @TearDown
    public void close() {
      buffer.close();
    }
  }

  @State(Scope.Benchmark)
  public static class Pinned {
    HostBuffer<float[]> buffer;

    @Setup
    public void open(Data data) {
      buffer =
          PINNED.computeIfAbsent(
              data.array.length, n -> Rig.device().allocateHost(ElementType.FLOAT, n));
      buffer.copyFrom(data.array);
    }
  }

  @Benchmark
  @Target(
      value = "float[] of {size} up",
      only = SMALL,
      peer = "peerUp",
      speedup = TEN_PERCENT_SLOWER)
  @Target(
      value = "float[] of {size} up",
      only = LARGE,
      peer = "peerUp",
      speedup = 4,
      bytes = "size",
      needs = Target.Needs.GPU)
  @Target(
      value = "float[] of {size} up, beside pinned",
      only = LARGE,
      peer = "peerPinnedUp",
      speedup = 0.7,
      bytes = "size",
      needs = Target.Needs.GPU)
  public void arrayUp(Data data) {
    data.buffer.copyFrom(data.array);
  }

  @Benchmark
  public void peerUp(Data data, Peers peers) {
    peers.peer.upload(data.array, data.address);
  }

  @Benchmark
  @Target(
      value = "float[] of {size} down",
      only = SMALL,
      peer = "peerDown",
      speedup = TEN_PERCENT_SLOWER)
  @Target(
      value = "float[] of {size} down",
      only = LARGE,
      peer = "peerDown",
      speedup = 3,
      bytes = "size",
      needs = Target.Needs.GPU)
  @Target(
      value = "float[] of {size} down, beside pinned",
      only = LARGE,
      peer = "peerPinnedDown",
      speedup = 0.7,
      bytes = "size",
      needs = Target.Needs.GPU)
  public void arrayDown(Data data) {
    data.buffer.copyTo(data.array);
  }

  @Benchmark
  public void peerDown(Data data, Peers peers) {
    peers.peer.download(data.address, data.array);
  }

  @Benchmark
  @Target(
      value = "pinned buffer of {size} up",
      only = "size=256M",
      peer = "peerPinnedUp",
      speedup = 0.97,
      bytes = "size",
      needs = Target.Needs.GPU)
  public void pinnedUp(Data data, Pinned pinned) throws InterruptedException {
    Rig.device().queue().copy(pinned.buffer, data.buffer).waitFor();
  }

  @Benchmark
  public void peerPinnedUp(Data data, Pinned pinned, Peers peers) {
    peers.peer.copyPinned(data.address, pinned.buffer.address(), data.buffer.bytes());
  }

  @Benchmark
  @Target(
      value = "pinned buffer of {size} down",
      only = "size=256M",
      peer = "peerPinnedDown",
      speedup = 0.97,
      bytes = "size",
      needs = Target.Needs.GPU)
  public void pinnedDown(Data data, Pinned pinned) throws InterruptedException {
    Rig.device().queue().copy(data.buffer, pinned.buffer).waitFor();
  }

  @Benchmark
  public void peerPinnedDown(Data data, Pinned pinned, Peers peers) {
    peers.peer.copyPinned(pinned.buffer.address(), data.address, data.buffer.bytes());
  }
}
