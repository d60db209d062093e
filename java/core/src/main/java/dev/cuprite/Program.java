package dev.cuprite;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ref.Reference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongFunction;
import java.util.function.Supplier;

/** Compiled kernels and their variables, on one device. Any thread may use it. */
public final class Program implements AutoCloseable {
  private static final int MAX_IMAGE_BYTES = 1 << 30;

  private final Device device;
  private final NativeHandle handle;
  private final Map<String, Kernel> kernels = new ConcurrentHashMap<>();

  private Program(Device device, long handle) {
    this.device = device;
    this.handle = new NativeHandle(handle);
  }

  static Program compile(Device device, String source, CompileOptions options) {
    String[] request = options.encode(source);
    return make(
        device,
        request[1],
        source.length(),
        () -> ProgramNative.compile(device.handle(), device.isChecked(), request));
  }

  static Program load(Device device, byte[] image) {
    requireNonNull(image, "image");
    return make(
        device,
        "(image)",
        image.length,
        () -> ProgramNative.load(device.handle(), device.isChecked(), image));
  }

  private static Program make(Device device, String name, long size, Supplier<Long> handle) {
    Tracing.Span span = Tracing.begin(Tracing.Kind.COMPILE);
    Program program = new Program(device, Compilers.run(handle));
    span.end(device, name, size);
    return program;
  }

  static byte[] read(Path image) {
    try {
      long bytes = Files.size(image);
      if (bytes > MAX_IMAGE_BYTES) {
        throw new IllegalArgumentException(
            image + " has " + bytes + " bytes, and the limit is 1 GiB");
      }
      return Files.readAllBytes(image);
    } catch (IOException e) {
      throw new UncheckedIOException("cannot read the image " + image, e);
    }
  }

  /** Returns the device that the program was compiled for. */
  public Device device() {
    return device;
  }

  /**
   * Returns a kernel, such as {@code saxpy}, {@code ns::k} or {@code sum<float,256>}. A template
   * instance that {@link CompileOptions#withInstance} did not name is compiled now.
   *
   * @throws IllegalArgumentException if there is no such kernel, naming those that there are
   * @throws IllegalStateException if a new instance could not share the program's variables,
   *     because they are already in use
   * @throws CompileException if a new instance does not compile
   */
  public Kernel kernel(String name) {
    Kernel known = kernels.get(requireNonNull(name, "name"));
    if (known != null && !handle.isClosed() && !device.isClosed()) {
      return known;
    }
    long kernel = Compilers.run(() -> call(program -> ProgramNative.kernel(program, name)));
    return kernels.computeIfAbsent(name, unused -> new Kernel(this, name, kernel));
  }

  /** Returns the kernels by name, with the template instances that have been compiled so far. */
  public List<KernelSignature> kernels() {
    return KernelSignature.decodeAll(call(ProgramNative::kernels));
  }

  /**
   * Returns a {@code __device__} or {@code __constant__} variable as a buffer, which keeps it
   * alive. Launches are not ordered against its use: keep them on one queue, or use {@link
   * CommandQueue#after}.
   *
   * @throws IllegalArgumentException if there is no such variable, or it is const or not whole
   *     elements
   */
  public <A> DeviceBuffer<A> global(String name, ElementType<A> type) {
    requireNonNull(name, "name");
    long[] found =
        call(program -> ProgramNative.global(device.handle(), program, name, type.bytes()));
    return new DeviceBuffer<>(device, new NativeHandle(found[0]), type, found[1]);
  }

  /** Returns the compiler's warnings. */
  public String log() {
    return call(ProgramNative::log);
  }

  /** Ends the use of its kernels. Work that was already submitted goes on. */
  @Override
  public void close() {
    handle.close();
  }

  /** Runs a native call, during which the program and its kernels cannot be collected. */
  <T> T call(LongFunction<T> action) {
    try {
      return action.apply(handle.value());
    } finally {
      Reference.reachabilityFence(this);
    }
  }
}
