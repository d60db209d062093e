package dev.cuprite.bench;

import static dev.cuprite.bench.Driver.cuCtxSetCurrent;
import static dev.cuprite.bench.Driver.cuDeviceGet;
import static dev.cuprite.bench.Driver.cuDevicePrimaryCtxRetain;
import static dev.cuprite.bench.Driver.cuEventCreate;
import static dev.cuprite.bench.Driver.cuEventQuery;
import static dev.cuprite.bench.Driver.cuEventRecord;
import static dev.cuprite.bench.Driver.cuGraphInstantiateWithFlags;
import static dev.cuprite.bench.Driver.cuGraphLaunch;
import static dev.cuprite.bench.Driver.cuInit;
import static dev.cuprite.bench.Driver.cuLaunchHostFunc;
import static dev.cuprite.bench.Driver.cuLaunchKernel;
import static dev.cuprite.bench.Driver.cuMemAlloc;
import static dev.cuprite.bench.Driver.cuMemFree;
import static dev.cuprite.bench.Driver.cuMemcpyAsync;
import static dev.cuprite.bench.Driver.cuMemcpyDtoH;
import static dev.cuprite.bench.Driver.cuMemcpyHtoD;
import static dev.cuprite.bench.Driver.cuModuleGetFunction;
import static dev.cuprite.bench.Driver.cuModuleLoadData;
import static dev.cuprite.bench.Driver.cuStreamBeginCapture;
import static dev.cuprite.bench.Driver.cuStreamCreate;
import static dev.cuprite.bench.Driver.cuStreamEndCapture;
import static dev.cuprite.bench.Driver.cuStreamSynchronize;
import static dev.cuprite.bench.Peer.check;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** The peer on java.lang.foreign. */
final class ForeignPeer implements Peer {
  private final Arena arena = Arena.global();
  private final MemorySegment out = arena.allocate(JAVA_LONG);

  /** Four arguments, and then the pointers to them. */
  private final MemorySegment arguments = arena.allocate(JAVA_LONG, 8);

  private final long[] kernels = new long[2];
  private final long[] events = new long[EVENTS];
  private final long context;
  private final long stream;
  private long hostFunction;
  private long graph;

  ForeignPeer() {
    check(cuInit(0));
    check(cuDeviceGet(out, 0));
    context = made(cuDevicePrimaryCtxRetain(out, out.get(JAVA_INT, 0)));
    setContext();
    stream = made(cuStreamCreate(out, Driver.STREAM_NON_BLOCKING));
    long module = made(cuModuleLoadData(out, arena.allocateFrom(JAVA_BYTE, Rig.cubin())));
    kernels[SAXPY] = made(cuModuleGetFunction(out, module, arena.allocateFrom("saxpy")));
    kernels[BUSY] = made(cuModuleGetFunction(out, module, arena.allocateFrom("busy")));
    for (int i = 0; i < EVENTS; i++) {
      events[i] = made(cuEventCreate(out, Driver.EVENT_DISABLE_TIMING));
    }
    for (int i = 0; i < 4; i++) {
      arguments.setAtIndex(JAVA_LONG, 4 + i, arguments.address() + 8L * i);
    }
  }

  private long made(int result) {
    check(result);
    return out.get(JAVA_LONG, 0);
  }

  @Override
  public void setContext() {
    check(cuCtxSetCurrent(context));
  }

  @Override
  public long allocate(long bytes) {
    return made(cuMemAlloc(out, bytes));
  }

  @Override
  public void free(long address) {
    check(cuMemFree(address));
  }

  @Override
  public void upload(float[] source, long target) {
    check(cuMemcpyHtoD(target, MemorySegment.ofArray(source), 4L * source.length));
  }

  @Override
  public void download(long source, float[] target) {
    check(cuMemcpyDtoH(MemorySegment.ofArray(target), source, 4L * target.length));
  }

  @Override
  public void copyPinned(long target, long source, long bytes) {
    check(cuMemcpyAsync(target, source, bytes, stream));
    synchronize();
  }

  @Override
  public void launch(int kernel, int n, float a, long x, long y) {
    arguments.set(JAVA_INT, 0, n);
    arguments.set(JAVA_FLOAT, 8, a);
    arguments.set(JAVA_LONG, 16, x);
    arguments.set(JAVA_LONG, 24, y);
    check(
        cuLaunchKernel(
            kernels[kernel], 1, 1, 1, Rig.BLOCK, 1, 1, 0, stream, arguments.address() + 32, 0));
  }

  @Override
  public void recordEvent(int event) {
    check(cuEventRecord(events[event], stream));
  }

  @Override
  public boolean queryEvent(int event) {
    return Peer.isReady(cuEventQuery(events[event]));
  }

  @Override
  public void setHostFunction(Runnable function) {
    hostFunction = Driver.hostFunction(function, arena);
  }

  @Override
  public void launchHostFunction() {
    check(cuLaunchHostFunc(stream, hostFunction, 0));
  }

  @Override
  public void buildGraph(Runnable work) {
    check(cuStreamBeginCapture(stream, Driver.CAPTURE_THREAD_LOCAL));
    work.run();
    graph = made(cuGraphInstantiateWithFlags(out, made(cuStreamEndCapture(stream, out)), 0));
  }

  @Override
  public void launchGraph() {
    check(cuGraphLaunch(graph, stream));
  }

  @Override
  public void synchronize() {
    check(cuStreamSynchronize(stream));
  }
}
