package dev.cuprite.bench;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** The driver's calls through java.lang.foreign. Handles pass as longs, which costs least. */
final class Driver {
  static final int STREAM_NON_BLOCKING = 1;
  static final int EVENT_DISABLE_TIMING = 2;
  static final int CAPTURE_THREAD_LOCAL = 1;

  private static final Linker LINKER = Linker.nativeLinker();
  private static final SymbolLookup CUDA =
      SymbolLookup.libraryLookup("libcuda.so.1", Arena.global());

  private static final MethodHandle INIT = plain("cuInit", JAVA_INT);
  private static final MethodHandle DEVICE_GET = plain("cuDeviceGet", ADDRESS, JAVA_INT);
  private static final MethodHandle DEVICE_PRIMARY_CTX_RETAIN =
      plain("cuDevicePrimaryCtxRetain", ADDRESS, JAVA_INT);
  private static final MethodHandle CTX_SET_CURRENT = plain("cuCtxSetCurrent", JAVA_LONG);
  private static final MethodHandle STREAM_CREATE = plain("cuStreamCreate", ADDRESS, JAVA_INT);
  private static final MethodHandle STREAM_DESTROY = plain("cuStreamDestroy_v2", JAVA_LONG);
  private static final MethodHandle STREAM_SYNCHRONIZE = plain("cuStreamSynchronize", JAVA_LONG);
  private static final MethodHandle MODULE_LOAD_DATA = plain("cuModuleLoadData", ADDRESS, ADDRESS);
  private static final MethodHandle MODULE_UNLOAD = plain("cuModuleUnload", JAVA_LONG);
  private static final MethodHandle MODULE_GET_FUNCTION =
      plain("cuModuleGetFunction", ADDRESS, JAVA_LONG, ADDRESS);
  private static final MethodHandle MEM_ALLOC = plain("cuMemAlloc_v2", ADDRESS, JAVA_LONG);
  private static final MethodHandle MEM_FREE = plain("cuMemFree_v2", JAVA_LONG);
  private static final MethodHandle MEM_ALLOC_HOST = plain("cuMemAllocHost_v2", ADDRESS, JAVA_LONG);
  private static final MethodHandle MEM_FREE_HOST = plain("cuMemFreeHost", JAVA_LONG);
  private static final MethodHandle MEMCPY_HTO_D =
      critical("cuMemcpyHtoD_v2", JAVA_LONG, ADDRESS, JAVA_LONG);
  private static final MethodHandle MEMCPY_DTO_H =
      critical("cuMemcpyDtoH_v2", ADDRESS, JAVA_LONG, JAVA_LONG);
  private static final MethodHandle MEMCPY_ASYNC =
      plain("cuMemcpyAsync", JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG);
  private static final MethodHandle MEMSET_D8_ASYNC =
      plain("cuMemsetD8Async", JAVA_LONG, JAVA_INT, JAVA_LONG, JAVA_LONG);
  private static final MethodHandle STREAM_WAIT_EVENT =
      plain("cuStreamWaitEvent", JAVA_LONG, JAVA_LONG, JAVA_INT);
  private static final MethodHandle LAUNCH_KERNEL =
      plain(
          "cuLaunchKernel",
          JAVA_LONG,
          JAVA_INT,
          JAVA_INT,
          JAVA_INT,
          JAVA_INT,
          JAVA_INT,
          JAVA_INT,
          JAVA_INT,
          JAVA_LONG,
          JAVA_LONG,
          JAVA_LONG);
  private static final MethodHandle EVENT_CREATE = plain("cuEventCreate", ADDRESS, JAVA_INT);
  private static final MethodHandle EVENT_RECORD = plain("cuEventRecord", JAVA_LONG, JAVA_LONG);
  private static final MethodHandle EVENT_QUERY = critical("cuEventQuery", JAVA_LONG);
  private static final MethodHandle LAUNCH_HOST_FUNC =
      plain("cuLaunchHostFunc", JAVA_LONG, JAVA_LONG, JAVA_LONG);
  private static final MethodHandle STREAM_BEGIN_CAPTURE =
      plain("cuStreamBeginCapture_v2", JAVA_LONG, JAVA_INT);
  private static final MethodHandle STREAM_END_CAPTURE =
      plain("cuStreamEndCapture", JAVA_LONG, ADDRESS);
  private static final MethodHandle GRAPH_INSTANTIATE_WITH_FLAGS =
      plain("cuGraphInstantiateWithFlags", ADDRESS, JAVA_LONG, JAVA_LONG);
  private static final MethodHandle GRAPH_LAUNCH = plain("cuGraphLaunch", JAVA_LONG, JAVA_LONG);

  private Driver() {}

  private static MethodHandle plain(String name, MemoryLayout... parameters) {
    return LINKER.downcallHandle(
        CUDA.find(name).orElseThrow(), FunctionDescriptor.of(JAVA_INT, parameters));
  }

  /** Takes heap arrays in place, and skips the thread's change of state. */
  private static MethodHandle critical(String name, MemoryLayout... parameters) {
    return LINKER.downcallHandle(
        CUDA.find(name).orElseThrow(),
        FunctionDescriptor.of(JAVA_INT, parameters),
        Linker.Option.critical(true));
  }

  /** Returns the address of a {@code CUhostFn} that runs the action. */
  static long hostFunction(Runnable action, Arena arena) {
    try {
      MethodHandle run =
          MethodHandles.lookup()
              .findVirtual(Runnable.class, "run", MethodType.methodType(void.class));
      return LINKER
          .upcallStub(
              MethodHandles.dropArguments(run.bindTo(action), 0, long.class),
              FunctionDescriptor.ofVoid(JAVA_LONG),
              arena)
          .address();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Runnable has no run", e);
    }
  }

  static int cuInit(int flags) {
    try {
      return (int) INIT.invokeExact(flags);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuDeviceGet(MemorySegment device, int ordinal) {
    try {
      return (int) DEVICE_GET.invokeExact(device, ordinal);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuDevicePrimaryCtxRetain(MemorySegment context, int device) {
    try {
      return (int) DEVICE_PRIMARY_CTX_RETAIN.invokeExact(context, device);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuCtxSetCurrent(long context) {
    try {
      return (int) CTX_SET_CURRENT.invokeExact(context);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuStreamCreate(MemorySegment stream, int flags) {
    try {
      return (int) STREAM_CREATE.invokeExact(stream, flags);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuStreamDestroy(long stream) {
    try {
      return (int) STREAM_DESTROY.invokeExact(stream);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuStreamSynchronize(long stream) {
    try {
      return (int) STREAM_SYNCHRONIZE.invokeExact(stream);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuModuleLoadData(MemorySegment module, MemorySegment image) {
    try {
      return (int) MODULE_LOAD_DATA.invokeExact(module, image);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuModuleUnload(long module) {
    try {
      return (int) MODULE_UNLOAD.invokeExact(module);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuModuleGetFunction(MemorySegment function, long module, MemorySegment name) {
    try {
      return (int) MODULE_GET_FUNCTION.invokeExact(function, module, name);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuMemAlloc(MemorySegment address, long bytes) {
    try {
      return (int) MEM_ALLOC.invokeExact(address, bytes);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuMemFree(long address) {
    try {
      return (int) MEM_FREE.invokeExact(address);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuMemAllocHost(MemorySegment address, long bytes) {
    try {
      return (int) MEM_ALLOC_HOST.invokeExact(address, bytes);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuMemFreeHost(long address) {
    try {
      return (int) MEM_FREE_HOST.invokeExact(address);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuMemcpyHtoD(long target, MemorySegment source, long bytes) {
    try {
      return (int) MEMCPY_HTO_D.invokeExact(target, source, bytes);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuMemcpyDtoH(MemorySegment target, long source, long bytes) {
    try {
      return (int) MEMCPY_DTO_H.invokeExact(target, source, bytes);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuMemcpyAsync(long target, long source, long bytes, long stream) {
    try {
      return (int) MEMCPY_ASYNC.invokeExact(target, source, bytes, stream);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuMemsetD8Async(long target, int value, long bytes, long stream) {
    try {
      return (int) MEMSET_D8_ASYNC.invokeExact(target, value, bytes, stream);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuStreamWaitEvent(long stream, long event, int flags) {
    try {
      return (int) STREAM_WAIT_EVENT.invokeExact(stream, event, flags);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuLaunchKernel(
      long function,
      int gridX,
      int gridY,
      int gridZ,
      int blockX,
      int blockY,
      int blockZ,
      int shared,
      long stream,
      long parameters,
      long extra) {
    try {
      return (int)
          LAUNCH_KERNEL.invokeExact(
              function,
              gridX,
              gridY,
              gridZ,
              blockX,
              blockY,
              blockZ,
              shared,
              stream,
              parameters,
              extra);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuEventCreate(MemorySegment event, int flags) {
    try {
      return (int) EVENT_CREATE.invokeExact(event, flags);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuEventRecord(long event, long stream) {
    try {
      return (int) EVENT_RECORD.invokeExact(event, stream);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuEventQuery(long event) {
    try {
      return (int) EVENT_QUERY.invokeExact(event);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuLaunchHostFunc(long stream, long function, long data) {
    try {
      return (int) LAUNCH_HOST_FUNC.invokeExact(stream, function, data);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuStreamBeginCapture(long stream, int mode) {
    try {
      return (int) STREAM_BEGIN_CAPTURE.invokeExact(stream, mode);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuStreamEndCapture(long stream, MemorySegment graph) {
    try {
      return (int) STREAM_END_CAPTURE.invokeExact(stream, graph);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuGraphInstantiateWithFlags(MemorySegment executable, long graph, long flags) {
    try {
      return (int) GRAPH_INSTANTIATE_WITH_FLAGS.invokeExact(executable, graph, flags);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  static int cuGraphLaunch(long executable, long stream) {
    try {
      return (int) GRAPH_LAUNCH.invokeExact(executable, stream);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }
}
