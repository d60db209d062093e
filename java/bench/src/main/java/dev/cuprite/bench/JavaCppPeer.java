package dev.cuprite.bench;

import static dev.cuprite.bench.Peer.check;
import static org.bytedeco.cuda.global.cudart.cuCtxSetCurrent;
import static org.bytedeco.cuda.global.cudart.cuDeviceGet;
import static org.bytedeco.cuda.global.cudart.cuDevicePrimaryCtxRetain;
import static org.bytedeco.cuda.global.cudart.cuEventCreate;
import static org.bytedeco.cuda.global.cudart.cuEventQuery;
import static org.bytedeco.cuda.global.cudart.cuEventRecord;
import static org.bytedeco.cuda.global.cudart.cuGraphInstantiate;
import static org.bytedeco.cuda.global.cudart.cuGraphLaunch;
import static org.bytedeco.cuda.global.cudart.cuInit;
import static org.bytedeco.cuda.global.cudart.cuLaunchHostFunc;
import static org.bytedeco.cuda.global.cudart.cuLaunchKernel;
import static org.bytedeco.cuda.global.cudart.cuMemAlloc;
import static org.bytedeco.cuda.global.cudart.cuMemAllocHost;
import static org.bytedeco.cuda.global.cudart.cuMemFree;
import static org.bytedeco.cuda.global.cudart.cuMemcpyAsync;
import static org.bytedeco.cuda.global.cudart.cuMemcpyDtoH;
import static org.bytedeco.cuda.global.cudart.cuMemcpyHtoD;
import static org.bytedeco.cuda.global.cudart.cuModuleGetFunction;
import static org.bytedeco.cuda.global.cudart.cuModuleLoadData;
import static org.bytedeco.cuda.global.cudart.cuStreamBeginCapture;
import static org.bytedeco.cuda.global.cudart.cuStreamCreate;
import static org.bytedeco.cuda.global.cudart.cuStreamEndCapture;
import static org.bytedeco.cuda.global.cudart.cuStreamSynchronize;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import org.bytedeco.cuda.cudart.CUctx_st;
import org.bytedeco.cuda.cudart.CUevent_st;
import org.bytedeco.cuda.cudart.CUfunc_st;
import org.bytedeco.cuda.cudart.CUgraphExec_st;
import org.bytedeco.cuda.cudart.CUgraph_st;
import org.bytedeco.cuda.cudart.CUhostFn;
import org.bytedeco.cuda.cudart.CUmod_st;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.FloatPointer;
import org.bytedeco.javacpp.LongPointer;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.PointerPointer;

/** The peer on the JavaCPP presets. */
final class JavaCppPeer implements Peer {
  /** The presets copy no array, so arrays go through pinned memory, this many floats at a time. */
  private static final int STAGED = 1 << 20;

  private final CUctx_st context = new CUctx_st();
  private final CUstream_st stream = new CUstream_st();
  private final CUfunc_st[] kernels = {new CUfunc_st(), new CUfunc_st()};
  private final CUevent_st[] events = new CUevent_st[EVENTS];
  private final CUgraphExec_st graph = new CUgraphExec_st();
  private final LongPointer out = new LongPointer(1);
  private final FloatPointer staging = new FloatPointer();
  private final FloatBuffer staged;

  /** Four arguments, written through a buffer to spare a native call for each. */
  private final BytePointer argumentMemory = new BytePointer(32);

  private final ByteBuffer arguments = argumentMemory.asByteBuffer().order(ByteOrder.nativeOrder());
  private final PointerPointer<Pointer> parameters = new PointerPointer<>(4);
  private volatile Runnable action = () -> {};
  private final CUhostFn hostFunction =
      new CUhostFn() {
        @Override
        public void call(Pointer data) {
          action.run();
        }
      };

  JavaCppPeer() {
    check(cuInit(0));
    int[] device = new int[1];
    check(cuDeviceGet(device, 0));
    check(cuDevicePrimaryCtxRetain(context, device[0]));
    setContext();
    check(cuStreamCreate(stream, Driver.STREAM_NON_BLOCKING));
    CUmod_st module = new CUmod_st();
    check(cuModuleLoadData(module, new BytePointer(Rig.cubin())));
    check(cuModuleGetFunction(kernels[SAXPY], module, "saxpy"));
    check(cuModuleGetFunction(kernels[BUSY], module, "busy"));
    for (int i = 0; i < EVENTS; i++) {
      events[i] = new CUevent_st();
      check(cuEventCreate(events[i], Driver.EVENT_DISABLE_TIMING));
    }
    for (int i = 0; i < 4; i++) {
      parameters.put(i, argumentMemory.getPointer(8L * i));
    }
    check(cuMemAllocHost(staging, 4L * STAGED));
    staged = staging.capacity(STAGED).asBuffer();
  }

  @Override
  public void setContext() {
    check(cuCtxSetCurrent(context));
  }

  @Override
  public long allocate(long bytes) {
    check(cuMemAlloc(out, bytes));
    return out.get();
  }

  @Override
  public void free(long address) {
    check(cuMemFree(address));
  }

  @Override
  public void upload(float[] source, long target) {
    for (int done = 0; done < source.length; done += STAGED) {
      int count = Math.min(STAGED, source.length - done);
      staged.put(0, source, done, count);
      check(cuMemcpyHtoD(target + 4L * done, staging, 4L * count));
    }
  }

  @Override
  public void download(long source, float[] target) {
    for (int done = 0; done < target.length; done += STAGED) {
      int count = Math.min(STAGED, target.length - done);
      check(cuMemcpyDtoH(staging, source + 4L * done, 4L * count));
      staged.get(0, target, done, count);
    }
  }

  @Override
  public void copyPinned(long target, long source, long bytes) {
    check(cuMemcpyAsync(target, source, bytes, stream));
    synchronize();
  }

  @Override
  public void launch(int kernel, int n, float a, long x, long y) {
    arguments.putInt(0, n).putFloat(8, a).putLong(16, x).putLong(24, y);
    check(cuLaunchKernel(kernels[kernel], 1, 1, 1, Rig.BLOCK, 1, 1, 0, stream, parameters, null));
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
    action = function;
  }

  @Override
  public void launchHostFunction() {
    check(cuLaunchHostFunc(stream, hostFunction, null));
  }

  @Override
  public void buildGraph(Runnable work) {
    CUgraph_st captured = new CUgraph_st();
    check(cuStreamBeginCapture(stream, Driver.CAPTURE_THREAD_LOCAL));
    work.run();
    check(cuStreamEndCapture(stream, captured));
    check(cuGraphInstantiate(graph, captured, 0));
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
