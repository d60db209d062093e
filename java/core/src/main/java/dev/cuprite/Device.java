package dev.cuprite;

import java.lang.System.Logger.Level;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A GPU, or the CPU standing in for one. Each one opened has its own buffers, queues and counters,
 * and any thread may use it.
 */
public final class Device implements AutoCloseable {
  private static final String SETTING = "cuprite.device";

  /** Lives until this is collected, since a closed device still answers for its requests. */
  private final long handle;

  private final boolean gpu;
  private final boolean checked;
  private final AtomicLong unclosed = new AtomicLong();
  private volatile @Nullable CommandQueue defaultQueue;
  private volatile boolean closed;

  private Device(long handle, boolean gpu, boolean checked) {
    this.handle = handle;
    this.gpu = gpu;
    this.checked = checked;
    NativeHandle.CLEANER.register(this, new Collected(handle));
  }

  /** The runtime finishes pending work by itself, so this need not wait. */
  private record Collected(long handle) implements Runnable {
    @Override
    public void run() {
      Native.closeDevice(handle);
      Native.free(handle);
    }
  }

  /**
   * Opens the first GPU.
   *
   * @throws NoDeviceException if there is none, with the reason and the remedy
   */
  public static Device gpu() {
    return gpu(0);
  }

  /** Opens a GPU by the driver's number for it, as {@link Probe} lists them. */
  public static Device gpu(int ordinal) {
    if (ordinal < 0) {
      throw new IllegalArgumentException("GPUs are numbered from 0, so there is no GPU " + ordinal);
    }
    Native.load();
    return new Device(Native.openGpu(ordinal), true, false);
  }

  /** Opens the CPU device, which runs the same kernels with the host's C++ compiler. */
  public static Device cpu() {
    return cpu(CpuOptions.defaults());
  }

  /** Opens the CPU device with options. */
  public static Device cpu(CpuOptions options) {
    Native.load();
    String helper = NativeLibrary.helper().toString();
    return new Device(
        Native.openCpu(helper, NativeLibrary.cacheFolder().toString(), options.checked),
        false,
        options.checked);
  }

  /**
   * Opens the first GPU or, with a line in the log, the CPU device if there is no GPU or no driver.
   * A GPU that is there but broken throws. {@code -Dcuprite.device} overrides the choice, with a
   * name that {@link #open} takes.
   */
  public static Device any() {
    String choice = System.getProperty(SETTING, "any");
    if (!choice.equals("any")) {
      return open(choice);
    }
    try {
      return gpu();
    } catch (NoDeviceException e) {
      Log.write(Level.INFO, "Using the CPU device, because " + e.getMessage(), null);
      return cpu();
    }
  }

  /** Opens the device named {@code any}, {@code cpu}, {@code gpu} or {@code gpu:N}. */
  public static Device open(String name) {
    return switch (name) {
      case "any" -> any();
      case "cpu" -> cpu();
      case "gpu" -> gpu();
      default -> {
        if (!name.matches("gpu:[0-9]{1,9}")) {
          throw new IllegalArgumentException(
              "there is no device \"" + name + "\"; name any, cpu, gpu or gpu:N");
        }
        yield gpu(Integer.parseInt(name.substring("gpu:".length())));
      }
    };
  }

  /** Returns whether this is a GPU and not the CPU device. */
  public boolean isGpu() {
    return gpu;
  }

  /** Returns the device's name, such as {@code NVIDIA H100 80GB HBM3}. */
  public String name() {
    return fenced(Native.deviceName(handle));
  }

  /** Returns the device's size and limits. */
  public DeviceProperties properties() {
    long[] v = fenced(Native.deviceProperties(handle));
    return new DeviceProperties((int) v[0], (int) v[1], v[2], (int) v[3], (int) v[4], (int) v[5]);
  }

  /** Returns whether a kernel has faulted or the device was aborted, so that nothing more runs. */
  public boolean isLost() {
    return fenced(Native.isLost(handle));
  }

  /**
   * Allocates a buffer of zeros.
   *
   * @throws OutOfDeviceMemoryException if there is no room, even after pending frees
   */
  public <A> DeviceBuffer<A> allocate(ElementType<A> type, long length) {
    return allocate(type, length, true);
  }

  /** Allocates pinned host memory, zeroed. That is slow, so keep the buffer for many transfers. */
  public <A> HostBuffer<A> allocateHost(ElementType<A> type, long length) {
    Tracing.Span span = Tracing.begin(Tracing.Kind.ALLOCATE);
    long buffer = Native.allocatePinned(handle, type.code, length);
    span.end(this, "pinned", length * type.bytes());
    return new HostBuffer<>(
        this, NativeHandle.ofBuffer(buffer, length * type.bytes(), unclosed), type, length);
  }

  /**
   * Wraps GPU memory that another CUDA library allocated in the primary context. It stays that
   * library's to free, after the work on it has finished; closing the buffer frees nothing.
   *
   * @throws IllegalArgumentException if the elements are not all in one allocation of this GPU
   */
  public <A> DeviceBuffer<A> adopt(ElementType<A> type, long address, long length) {
    return new DeviceBuffer<>(
        this, new NativeHandle(Native.adopt(handle, type.code, address, length)), type, length);
  }

  /**
   * Makes a queue that runs in another CUDA library's {@code CUstream}, or with 0 in the legacy
   * default stream. The stream must outlive the queue. CUDA cannot tell a stream from any other
   * pointer, so this is the one call that a wrong value can crash the JVM with.
   */
  public CommandQueue unsafeAdoptStream(long stream) {
    return new CommandQueue(this, new NativeHandle(Native.adoptStream(handle, stream)));
  }

  /** Allocates unlocked mutexes, to pass to a kernel's {@code cuprite::Mutex*}. */
  public DeviceBuffer<long[]> mutexes(long count) {
    return allocate(ElementType.LONG, count);
  }

  /** Allocates a buffer that holds a copy of the array. */
  public DeviceBuffer<byte[]> upload(byte[] data) {
    return upload(ElementType.BYTE, data);
  }

  /** Allocates a buffer that holds a copy of the array. */
  public DeviceBuffer<short[]> upload(short[] data) {
    return upload(ElementType.SHORT, data);
  }

  /** Allocates a buffer that holds a copy of the array. */
  public DeviceBuffer<int[]> upload(int[] data) {
    return upload(ElementType.INT, data);
  }

  /** Allocates a buffer that holds a copy of the array. */
  public DeviceBuffer<long[]> upload(long[] data) {
    return upload(ElementType.LONG, data);
  }

  /** Allocates a buffer that holds a copy of the array. */
  public DeviceBuffer<float[]> upload(float[] data) {
    return upload(ElementType.FLOAT, data);
  }

  /** Allocates a buffer that holds a copy of the array. */
  public DeviceBuffer<double[]> upload(double[] data) {
    return upload(ElementType.DOUBLE, data);
  }

  /** Allocates a buffer of the given type, such as {@link ElementType#HALF}, from an array. */
  public <A> DeviceBuffer<A> upload(ElementType<A> type, A data) {
    DeviceBuffer<A> buffer = allocate(type, type.lengthOf(data), false);
    try {
      buffer.copyFrom(data);
      return buffer;
    } catch (RuntimeException | Error e) {
      buffer.close();
      throw e;
    }
  }

  /**
   * Compiles CUDA C++.
   *
   * @throws CompileException with the compiler's log
   */
  public Program compile(String source) {
    return compile(source, CompileOptions.defaults());
  }

  /** Compiles CUDA C++ with defines, headers and other options. */
  public Program compile(String source, CompileOptions options) {
    return Program.compile(this, source, options);
  }

  /**
   * Loads the bytes of a {@link PrecompiledProgram} or, on a GPU, PTX, a cubin or a fatbin.
   *
   * @throws CompileException if the image is damaged, or is for another card or a newer driver
   */
  public Program load(byte[] image) {
    return Program.load(this, image);
  }

  /** Loads such an image from a file. */
  public Program load(Path image) {
    return load(Program.read(image));
  }

  /** Opens a file, a pipe, or the files below a folder, as a stream of large chunks. */
  public ChunkStream stream(Path path) {
    return stream(path, StreamOptions.defaults());
  }

  /** Opens a file, a pipe, or the files below a folder, as a stream of chunks. */
  public ChunkStream stream(Path path, StreamOptions options) {
    return stream(List.of(path), options);
  }

  /**
   * Opens files, and the files below folders, as one stream of chunks. They are read in the order
   * of their paths, and small ones share a chunk.
   *
   * @throws FileTransferException if one is missing
   */
  public ChunkStream stream(List<Path> paths, StreamOptions options) {
    return new ChunkStream(this, paths, options);
  }

  /** Returns the default queue; a new one if that was closed. */
  public CommandQueue queue() {
    CommandQueue queue = defaultQueue;
    return queue == null || queue.isClosed() || closed ? openDefaultQueue() : queue;
  }

  private synchronized CommandQueue openDefaultQueue() {
    CommandQueue queue = defaultQueue;
    if (queue == null || queue.isClosed() || closed) {
      queue = newQueue();
      defaultQueue = queue;
    }
    return queue;
  }

  /** Makes a queue whose work overlaps that of the others. */
  public CommandQueue newQueue() {
    return newQueue(QueueOptions.defaults());
  }

  /** Makes a queue with options. */
  public CommandQueue newQueue(QueueOptions options) {
    return new CommandQueue(
        this, new NativeHandle(Native.newQueue(handle, options.maxInFlight, options.profiling)));
  }

  /** Makes a request that Java code finishes. Closing the device fails it, if it is still open. */
  public UserRequest newUserRequest() {
    return new UserRequest(new Completion(this, Native.newGate(handle), 0));
  }

  /** Returns the memory counters. */
  public MemoryStats memory() {
    long[] v = fenced(Native.memory(handle));
    return new MemoryStats(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8]);
  }

  /** Sets the most memory that this device's buffers may use together. Those that exist stay. */
  public void setMemoryLimit(long bytes) {
    if (bytes < 0) {
      throw new IllegalArgumentException(
          "the limit is " + bytes + " bytes, and must not be negative");
    }
    Native.setMemoryLimit(handle, bytes);
    Reference.reachabilityFence(this);
  }

  /** Gives back the memory that was kept for reuse, so that other processes can have it. */
  public void trim() {
    Native.trim(handle);
    Reference.reachabilityFence(this);
  }

  /**
   * For tests: while paused, queues start nothing. Blocking calls run, and closing ends a pause.
   */
  public void setPaused(boolean paused) {
    Native.setPaused(handle, paused);
    Reference.reachabilityFence(this);
  }

  /**
   * For tests: returns the size of the device and host buffers that were never closed, collected
   * ones included. Closing the device closes them all.
   */
  public long unclosedBytes() {
    return closed ? 0 : unclosed.get();
  }

  /** For tests: returns the messages of the failures that nothing has looked at, up to 256. */
  public List<String> unseenFailures() {
    return List.of(fenced(Native.unseenFailures(handle)));
  }

  /**
   * Fails everything pending with {@link DeviceLostException}, at once. The CPU device stops its
   * kernels; a GPU cannot, so their memory is freed when they end.
   */
  public void abort() {
    Native.abort(handle);
    Reference.reachabilityFence(this);
  }

  /**
   * Waits for the work that can run, fails what waits for an open {@link UserRequest}, and closes
   * the device's buffers, programs and queues. Its requests still tell their outcomes.
   */
  @Override
  public void close() {
    closed = true;
    Parking.drain(this, () -> Native.closeDevice(handle));
    Log.drainNative();
  }

  @Override
  public String toString() {
    return "Device[" + name() + "]";
  }

  /** Its user keeps this device reachable. */
  long handle() {
    return handle;
  }

  boolean isChecked() {
    return checked;
  }

  boolean isClosed() {
    return closed;
  }

  /** Throws if the device is closed or lost. */
  void requireUsable() {
    Native.requireUsable(handle);
    Reference.reachabilityFence(this);
  }

  /** Memory that is not zeroed holds an earlier buffer's data, which the caller must overwrite. */
  <A> DeviceBuffer<A> allocate(ElementType<A> type, long length, boolean zeroed) {
    Tracing.Span span = Tracing.begin(Tracing.Kind.ALLOCATE);
    long buffer = Native.allocate(handle, type.code, length, zeroed);
    span.end(this, "device", length * type.bytes());
    return own(buffer, type, length);
  }

  /** Wraps the handle of a buffer that the runtime has just allocated. */
  <A> DeviceBuffer<A> own(long buffer, ElementType<A> type, long length) {
    return new DeviceBuffer<>(
        this, NativeHandle.ofBuffer(buffer, length * type.bytes(), unclosed), type, length);
  }

  private <T> T fenced(T result) {
    Reference.reachabilityFence(this);
    return result;
  }
}
