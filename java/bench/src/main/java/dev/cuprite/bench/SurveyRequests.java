package dev.cuprite.bench;

import static dev.cuprite.bench.Peer.check;

import dev.cuprite.CommandQueue;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.Request;
import dev.cuprite.Status;
import dev.cuprite.UserRequest;
import java.util.Arrays;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Threads;

/** Ordering and awaiting the smallest work, a fill, and making objects, beside the driver. */
public class SurveyRequests {
  private static final int BYTES = 1001;
  private static final int MANY = 100;

  @State(Scope.Thread)
  public static class Work {
    final Device device = Rig.device();
    final CommandQueue first = device.newQueue();
    final CommandQueue second = device.newQueue();
    final DeviceBuffer<byte[]> one = device.allocate(ElementType.BYTE, BYTES);
    final DeviceBuffer<byte[]> other = device.allocate(ElementType.BYTE, BYTES);
    final long address = one.address();

    Request fill() {
      return first.fill(one, 1);
    }

    Request[] fills() {
      Request[] requests = new Request[MANY];
      Arrays.setAll(requests, i -> fill());
      return requests;
    }

    int fill(long stream) {
      return Driver.cuMemsetD8Async(address, 1, BYTES, stream);
    }

    @TearDown
    public void close() {
      first.close();
      second.close();
      one.close();
      other.close();
    }
  }

  @Benchmark
  @Target(value = "fill of a new slice", peer = "peerFill")
  public void slice(Work work) throws InterruptedException {
    work.first.fill(work.one.slice(3, BYTES - 3), 1).waitFor();
  }

  @Benchmark
  @Target(value = "fill behind a gate that then opens", peer = "peerFill")
  public void gate(Work work) throws InterruptedException {
    UserRequest gate = work.device.newUserRequest();
    Request request = work.first.after(gate).fill(work.one, 1);
    gate.complete();
    request.waitFor();
  }

  @Benchmark
  @Target(value = "fill, toFuture and join", peer = "peerFill")
  public Status future(Work work) {
    return work.fill().toFuture().join();
  }

  @Benchmark
  public void peerFill(Work work, DriverStreams streams) {
    streams.await(work.fill(streams.first));
  }

  @Benchmark
  @Target(value = "two fills on two queues, ordered by after", peer = "peerTwoStreams")
  public void after(Work work) throws InterruptedException {
    work.second.after(work.fill()).fill(work.other, 2).waitFor();
  }

  @Benchmark
  @Target(value = "two fills on two queues, ordered by their buffer", peer = "peerTwoStreams")
  public void hazard(Work work) throws InterruptedException {
    work.fill();
    work.second.fill(work.one, 2).waitFor();
  }

  @Benchmark
  public void peerTwoStreams(Work work, DriverStreams streams) {
    check(work.fill(streams.second));
    check(Driver.cuEventRecord(streams.event, streams.second));
    check(Driver.cuStreamWaitEvent(streams.first, streams.event, 0));
    peerFill(work, streams);
  }

  @Benchmark
  @OperationsPerInvocation(MANY)
  @Target(value = "each of 100 fills, by waitAll", peer = "peerFills")
  public void waitAll(Work work) throws InterruptedException {
    Request.waitAll(work.fills());
  }

  @Benchmark
  @OperationsPerInvocation(MANY)
  @Target(value = "each of 100 fills, by waitAny", peer = "peerFills")
  public void waitAny(Work work) throws InterruptedException {
    Request[] requests = work.fills();
    for (int i = 0; i < MANY; i++) {
      Request.waitAny(requests);
    }
  }

  @Benchmark
  @OperationsPerInvocation(MANY)
  public void peerFills(Work work, DriverStreams streams) {
    for (int i = 0; i < MANY; i++) {
      check(work.fill(streams.first));
      check(Driver.cuEventRecord(streams.event, streams.first));
    }
    check(Driver.cuStreamSynchronize(streams.first));
  }

  @Benchmark
  @Threads(16)
  @Target(value = "fill and wait, 16 threads", peer = "peerThreadsFill")
  public void threadsFill(Work work) throws InterruptedException {
    work.fill().waitFor();
  }

  @Benchmark
  @Threads(16)
  public void peerThreadsFill(Work work, DriverStreams streams) {
    peerFill(work, streams);
  }

  @Benchmark
  @Threads(16)
  @Target(value = "allocate and close 1001 bytes, 16 threads", peer = "peerThreadsAllocate")
  public void threadsAllocate(Work work) {
    work.device.allocate(ElementType.BYTE, BYTES).close();
  }

  @Benchmark
  @Threads(16)
  public void peerThreadsAllocate(DriverStreams streams) {
    check(Driver.cuMemFree(streams.made(Driver.cuMemAlloc(streams.out, BYTES))));
  }

  @Benchmark
  @Target(value = "allocate and close 1001 pinned bytes", peer = "peerPin")
  public void pin(Work work) {
    work.device.allocateHost(ElementType.BYTE, BYTES).close();
  }

  @Benchmark
  public void peerPin(DriverStreams streams) {
    check(Driver.cuMemFreeHost(streams.made(Driver.cuMemAllocHost(streams.out, BYTES))));
  }

  @Benchmark
  @Target(value = "open and close a queue", peer = "peerStream")
  public void queue(Work work) {
    work.device.newQueue().close();
  }

  @Benchmark
  @Target(value = "open and close another Device, beside a stream", peer = "peerStream")
  public void device() {
    Device.open(Rig.device().isGpu() ? "gpu" : "cpu").close();
  }

  @Benchmark
  public void peerStream(DriverStreams streams) {
    check(Driver.cuStreamDestroy(streams.newStream()));
  }
}
