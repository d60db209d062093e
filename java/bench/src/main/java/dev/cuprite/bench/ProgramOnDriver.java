package dev.cuprite.bench;

import static dev.cuprite.bench.Driver.cuCtxSetCurrent;
import static dev.cuprite.bench.Driver.cuDeviceGet;
import static dev.cuprite.bench.Driver.cuDevicePrimaryCtxRetain;
import static dev.cuprite.bench.Driver.cuInit;
import static dev.cuprite.bench.Driver.cuLaunchHostFunc;
import static dev.cuprite.bench.Driver.cuLaunchKernel;
import static dev.cuprite.bench.Driver.cuMemAlloc;
import static dev.cuprite.bench.Driver.cuMemAllocHost;
import static dev.cuprite.bench.Driver.cuMemFree;
import static dev.cuprite.bench.Driver.cuMemFreeHost;
import static dev.cuprite.bench.Driver.cuMemcpyAsync;
import static dev.cuprite.bench.Driver.cuModuleGetFunction;
import static dev.cuprite.bench.Driver.cuModuleLoadData;
import static dev.cuprite.bench.Driver.cuModuleUnload;
import static dev.cuprite.bench.Driver.cuStreamCreate;
import static dev.cuprite.bench.Driver.cuStreamDestroy;
import static dev.cuprite.bench.Driver.cuStreamSynchronize;
import static dev.cuprite.bench.Peer.check;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** The whole program on the driver, which keeps its memory from one run to the next. */
final class ProgramOnDriver implements AutoCloseable {
  private final Arena arena = Arena.ofShared();
  private final MemorySegment out = arena.allocate(JAVA_LONG);
  private final MemorySegment arguments = arena.allocate(JAVA_LONG, 8);
  private final int n;
  private final long stream;
  private final long module;
  private final long saxpy;
  private final long x;
  private final long y;
  private final MemorySegment pinned;
  private final long callback;
  private volatile Runnable pending = () -> {};

  ProgramOnDriver(int n) {
    this.n = n;
    check(cuInit(0));
    check(cuDeviceGet(out, 0));
    check(cuCtxSetCurrent(made(cuDevicePrimaryCtxRetain(out, out.get(JAVA_INT, 0)))));
    stream = made(cuStreamCreate(out, Driver.STREAM_NON_BLOCKING));
    module = made(cuModuleLoadData(out, arena.allocateFrom(JAVA_BYTE, Rig.cubin())));
    saxpy = made(cuModuleGetFunction(out, module, arena.allocateFrom("saxpy")));
    x = made(cuMemAlloc(out, 4L * n));
    y = made(cuMemAlloc(out, 4L * n));
    pinned = MemorySegment.ofAddress(made(cuMemAllocHost(out, 8L * n))).reinterpret(8L * n);
    callback = Driver.hostFunction(() -> pending.run(), arena);
    for (int i = 0; i < 4; i++) {
      arguments.setAtIndex(JAVA_LONG, 4 + i, arguments.address() + 8L * i);
    }
  }

  void run(float[] hostX, float[] hostY, float[] result, Runnable done) {
    MemorySegment.copy(hostX, 0, pinned, JAVA_FLOAT, 0, n);
    check(cuMemcpyAsync(x, pinned.address(), 4L * n, stream));
    MemorySegment.copy(hostY, 0, pinned, JAVA_FLOAT, 4L * n, n);
    check(cuMemcpyAsync(y, pinned.address() + 4L * n, 4L * n, stream));
    arguments.set(JAVA_LONG, 16, x);
    arguments.set(JAVA_LONG, 24, y);
    int blocks = Math.ceilDiv(n, Rig.BLOCK);
    for (int step = 0; step < 200; step++) {
      arguments.set(JAVA_INT, 0, n - step);
      arguments.set(JAVA_FLOAT, 8, hostX[step]);
      check(
          cuLaunchKernel(
              saxpy, blocks, 1, 1, Rig.BLOCK, 1, 1, 0, stream, arguments.address() + 32, 0));
    }
    check(cuMemcpyAsync(pinned.address(), y, 4L * n, stream));
    pending =
        () -> {
          MemorySegment.copy(pinned, JAVA_FLOAT, 0, result, 0, n);
          done.run();
        };
    check(cuLaunchHostFunc(stream, callback, 0));
  }

  private long made(int result) {
    check(result);
    return out.get(JAVA_LONG, 0);
  }

  @Override
  public void close() {
    check(cuStreamSynchronize(stream));
    check(cuMemFreeHost(pinned.address()));
    check(cuMemFree(x));
    check(cuMemFree(y));
    check(cuModuleUnload(module));
    check(cuStreamDestroy(stream));
    arena.close();
  }
}
