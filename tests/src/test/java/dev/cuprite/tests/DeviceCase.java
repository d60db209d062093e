package dev.cuprite.tests;

import static dev.cuprite.ElementType.INT;
import static dev.cuprite.tests.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cuprite.CommandQueue;
import dev.cuprite.CupriteException;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.Grid;
import dev.cuprite.HostBuffer;
import dev.cuprite.Kernel;
import dev.cuprite.Program;
import dev.cuprite.Request;
import dev.cuprite.RequestState;
import dev.cuprite.Status;
import dev.cuprite.TypedBuffer;
import dev.cuprite.UserRequest;
import dev.cuprite.junit.OnEachDevice;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** A test class that runs on each device, and has its buffers closed for it. */
@OnEachDevice
abstract class DeviceCase {
  Device device;
  CommandQueue queue;

  private final Deque<AutoCloseable> owned = new ConcurrentLinkedDeque<>();
  private Program program;

  @BeforeEach
  final void adopt(Device opened) {
    device = opened;
    queue = opened.queue();
  }

  @AfterEach
  final void closeOwned() throws Exception {
    for (AutoCloseable resource : owned) {
      resource.close();
    }
  }

  final <T extends AutoCloseable> T own(T resource) {
    owned.push(resource);
    return resource;
  }

  final DeviceBuffer<int[]> ints(int... values) {
    return own(device.upload(values));
  }

  final DeviceBuffer<int[]> zeros(long length) {
    return own(device.allocate(INT, length));
  }

  /** The name that opens the same kind of device. */
  final String deviceName() {
    return device.isGpu() ? "gpu" : "cpu";
  }

  /** One of {@link Kernels}. */
  final synchronized Kernel kernel(String name) {
    if (program == null) {
      program = device.compile(Kernels.SOURCE);
    }
    return program.kernel(name);
  }

  final Request step(CommandQueue on, TypedBuffer<int[]> x, int salt) {
    return on.launch(kernel("step"), Grid.cover(x.length()), x.length(), x, salt);
  }

  final Request mix(CommandQueue on, TypedBuffer<int[]> in, TypedBuffer<int[]> out) {
    return on.launch(kernel("mix"), Grid.cover(in.length()), in.length(), in, out);
  }

  /** A gate that stays reachable, since a collected one fails. */
  final UserRequest gate() {
    UserRequest gate = device.newUserRequest();
    own(() -> Reference.reachabilityFence(gate));
    return gate;
  }

  final UserRequest failedGate(String why) {
    UserRequest gate = gate();
    gate.fail(new CupriteException(why));
    return gate;
  }

  static void assertFails(Request request, String why) throws InterruptedException {
    Status status = request.waitStatus();
    assertThat(status.state()).isEqualTo(RequestState.FAILED);
    assertThat(status.error().orElseThrow()).hasMessageContaining(why);
  }

  static void assertStaysPending(Request request) throws InterruptedException {
    assertThat(request.waitStatus(Waiting.BRIEF)).isNull();
  }

  /** A kernel that runs until it is released. */
  record Hold(Request request, ByteBuffer flags) implements AutoCloseable {
    void release() {
      flags.putInt(0, 1);
    }

    /** Shows that what came before did not wait for it. */
    void assertRunning() {
      assertThat(request.state()).isEqualTo(RequestState.SUBMITTED);
    }

    @Override
    public void close() {
      release();
    }
  }

  final Hold hold(CommandQueue on) throws InterruptedException {
    return hold(on, zeros(1), zeros(1));
  }

  /** Returns once a kernel is running that, when released, sets {@code out[0] = in[0] + 1}. */
  final Hold hold(CommandQueue on, TypedBuffer<int[]> in, TypedBuffer<int[]> out)
      throws InterruptedException {
    // A GPU may wait for running kernels when it first meets another.
    try (CommandQueue warming = device.newQueue();
        DeviceBuffer<int[]> a = device.upload(new int[1]);
        DeviceBuffer<int[]> b = device.allocate(INT, 1)) {
      warming.fill(b, 1);
      warming.copy(b, a);
      warming.launch(kernel("nothing"), Grid.of(1, 1));
      step(warming, a, 0);
      mix(warming, a, b);
      b.toArray();
    }
    HostBuffer<int[]> flags = own(device.allocateHost(INT, 2));
    ByteBuffer shared = flags.asByteBuffer();
    long cycles = device.isGpu() ? 4_000_000_000L : Waiting.AMPLE.toNanos();
    Request request = on.launch(kernel("hold"), Grid.of(1, 1), flags, cycles, in, out);
    Hold hold = own(new Hold(request, shared));
    eventually("the kernel starts", () -> shared.getInt(4) == 1);
    return hold;
  }
}
