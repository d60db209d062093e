package dev.cuprite.bench;

import static dev.cuprite.bench.Peer.check;

import dev.cuprite.CommandQueue;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.MemorySegments;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Threads;

/** Each way to move bytes and wait for them, at odd sizes and offsets, beside the driver's call. */
@SuppressWarnings("NullAway.Init")
public class SurveyTransfers {
  private static final String MEDIUM = "size=100003";
  private static final String LARGE = "size=33000001";
  private static final String NOT_TINY = "size=100003,33000001";

  @State(Scope.Thread)
  public static class Data {
    @Param({"13", "100003", "33000001"})
    public int size;

    byte[] array;
    ByteBuffer direct;
    CommandQueue queue;
    DeviceBuffer<byte[]> whole;
    DeviceBuffer<byte[]> one;
    DeviceBuffer<byte[]> other;
    long oneAddress;
    long otherAddress;

    @Setup
    public void open() {
      array = new byte[size];
      new SplittableRandom(size).nextBytes(array);
      direct = ByteBuffer.allocateDirect(size).put(0, array);
      queue = Rig.device().newQueue();
      whole = Rig.device().allocate(ElementType.BYTE, 2L * size + 8);
      one = whole.slice(3, size);
      other = whole.slice(size + 8L, size);
      one.copyFrom(array);
      oneAddress = one.address();
      otherAddress = other.address();
    }

    @TearDown
    public void close() {
      queue.close();
      whole.close();
    }
  }

  @Benchmark
  @Target(value = "queue.write of {size} bytes", peer = "peerUp")
  public void write(Data data) throws InterruptedException {
    data.queue.write(data.array, data.one).waitFor();
  }

  @Benchmark
  @Target(value = "direct ByteBuffer of {size} bytes up", only = NOT_TINY, peer = "peerUp")
  public void nioUp(Data data) {
    data.one.copyFrom(data.direct);
  }

  @Benchmark
  @Target(value = "segment of {size} bytes up", only = LARGE, peer = "peerUp")
  public void segmentUp(Data data) {
    MemorySegments.copy(MemorySegment.ofBuffer(data.direct), data.one);
  }

  @Benchmark
  public void peerUp(Data data, DriverStreams streams) {
    check(Driver.cuMemcpyHtoD(data.oneAddress, MemorySegment.ofArray(data.array), data.size));
  }

  @Benchmark
  @Target(value = "queue.read of {size} bytes", peer = "peerDown")
  public void read(Data data) throws InterruptedException {
    data.queue.read(data.one, data.array).waitFor();
  }

  @Benchmark
  @Target(value = "direct ByteBuffer of {size} bytes down", only = NOT_TINY, peer = "peerDown")
  public void nioDown(Data data) {
    data.one.copyTo(data.direct);
  }

  @Benchmark
  @Target(value = "segment of {size} bytes down", only = LARGE, peer = "peerDown")
  public void segmentDown(Data data) {
    MemorySegments.copy(data.one, MemorySegment.ofBuffer(data.direct));
  }

  @Benchmark
  public void peerDown(Data data, DriverStreams streams) {
    check(Driver.cuMemcpyDtoH(MemorySegment.ofArray(data.array), data.oneAddress, data.size));
  }

  @Benchmark
  @Target(value = "fill of {size} bytes", only = "size=13,33000001", peer = "peerFill")
  public void fill(Data data) throws InterruptedException {
    data.queue.fill(data.one, 7).waitFor();
  }

  @Benchmark
  public void peerFill(Data data, DriverStreams streams) {
    streams.await(Driver.cuMemsetD8Async(data.oneAddress, 7, data.size, streams.first));
  }

  @Benchmark
  @Target(value = "device copy of {size} bytes", only = "size=13,33000001", peer = "peerCopy")
  public void copy(Data data) throws InterruptedException {
    data.queue.copy(data.one, data.other).waitFor();
  }

  @Benchmark
  public void peerCopy(Data data, DriverStreams streams) {
    streams.await(
        Driver.cuMemcpyAsync(data.otherAddress, data.oneAddress, data.size, streams.first));
  }

  @Benchmark
  @Threads(16)
  @Target(value = "{size} bytes up and down, 16 threads", only = MEDIUM, peer = "peerRoundTrips")
  public void roundTrips(Data data) {
    data.one.copyFrom(data.array);
    data.one.copyTo(data.array);
  }

  @Benchmark
  @Threads(16)
  public void peerRoundTrips(Data data, DriverStreams streams) {
    peerUp(data, streams);
    peerDown(data, streams);
  }
}
