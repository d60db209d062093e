package dev.cuprite.tests;

import static dev.cuprite.ElementType.DOUBLE;
import static dev.cuprite.ElementType.FLOAT;
import static dev.cuprite.ElementType.INT;
import static dev.cuprite.ElementType.LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;

import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.Grid;
import dev.cuprite.Program;
import dev.cuprite.Struct;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A launch's arguments and grid, against the compiled kernel. */
class ArgumentTest extends DeviceCase {
  static final String SOURCE =
      """
      __global__ void integers(bool flag, signed char c, unsigned char uc, short s, unsigned short us,
                               int i, unsigned u, long long l, unsigned long long ul, long long* out) {
        long long values[] = {flag, c, uc, s, us, i, u, l, (long long)ul};
        for (int k = 0; k < 9; k++) out[k] = values[k];
      }
      __global__ void reals(float f, double d, double* out) { out[0] = f; out[1] = d; }
      __global__ void pointers(const unsigned* u, const void* any, const float4* v, float* out) {
        *out = *u + *(const char*)any + v->w;
      }

      struct Inner { short s; double d; };
      struct Outer { char c; Inner inner; int three[3]; double* out; bool last; };
      __global__ void structs(char before, Outer o, float2 pair) {
        double values[] = {(double)before, (double)o.c, (double)o.inner.s, o.inner.d,
                        (double)o.three[2], (double)o.last, pair.y};
        for (int k = 0; k < 7; k++) o.out[k] = values[k];
      }

      __global__ void visit(int nx, int ny, int nz, int* cells) {
        int x = blockIdx.x * blockDim.x + threadIdx.x;
        int y = blockIdx.y * blockDim.y + threadIdx.y;
        int z = blockIdx.z * blockDim.z + threadIdx.z;
        int cell = (z * ny + y) * nx + x;
        if (x < nx && y < ny && z < nz) atomicAdd(cells + cell, cell + 1);
      }
      __global__ void shape(int* out) {
        unsigned values[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};
        for (int k = 0; k < 6; k++) atomicMax(out + k, (int)values[k]);
      }
      __global__ void __launch_bounds__(96) narrow(int* out) { atomicMax(out, (int)blockDim.x); }
      __global__ void reverse(int n, int* x) {
        extern __shared__ int values[];
        for (int i = threadIdx.x; i < n; i += blockDim.x) values[i] = x[i];
        __syncthreads();
        for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = values[n - 1 - i];
      }
      """;

  private static final Grid ONE = Grid.of(1, 1);

  private Program program;

  @BeforeEach
  void compile() {
    program = device.compile(SOURCE);
  }

  private void launch(String name, Grid grid, Object... arguments) {
    queue.launch(program.kernel(name), grid, arguments);
  }

  /** What the kernel's parameter at this position receives. */
  private long received(int position, Object value) {
    DeviceBuffer<long[]> out = own(device.allocate(LONG, 9));
    Object[] arguments = {false, 0, 0, 0, 0, 0, 0, 0, 0, out};
    arguments[position] = value;
    launch("integers", ONE, arguments);
    return out.toArray()[position];
  }

  @ParameterizedTest
  @CsvSource({
    "1,-128,127",
    "2,0,255",
    "3,-32768,32767",
    "4,0,65535",
    "5,-2147483648,2147483647",
    "6,0,4294967295"
  })
  void anIntegerConvertsExactlyWithinItsParametersRange(int position, long least, long most) {
    assertThat(received(position, least)).isEqualTo(least);
    assertThat(received(position, most)).isEqualTo(most);
    for (Object lossy : List.of(least - 1, most + 1, 1f, 1.0, true)) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> received(position, lossy))
          .withMessageContainingAll("integers", "argument " + (position + 1), lossy.toString());
    }
  }

  @Test
  void anIntegerOfTheSameWidthPassesToAnUnsignedParameterBitForBit() {
    assertThat(received(2, (byte) -1)).isEqualTo(0xff);
    assertThat(received(4, (short) -1)).isEqualTo(0xffff);
    assertThat(received(4, 'é')).isEqualTo('é');
    assertThat(received(6, -1)).isEqualTo(0xffffffffL);
    assertThat(received(8, Long.MIN_VALUE)).isEqualTo(Long.MIN_VALUE);
    assertThat(received(7, (byte) -5)).isEqualTo(-5);
    assertThat(received(0, true)).isEqualTo(1);
    assertThatIllegalArgumentException().isThrownBy(() -> received(8, -1));
    assertThatIllegalArgumentException().isThrownBy(() -> received(0, 1));
  }

  @Test
  void aRealConvertsOnlyWithoutLoss() {
    DeviceBuffer<double[]> out = own(device.allocate(DOUBLE, 2));
    List<Number> exact =
        List.of(0.1f, 0.5, 1 << 24, -7L, -0.0, Double.NaN, Double.NEGATIVE_INFINITY);
    for (Number value : exact) {
      launch("reals", ONE, value, value, out);
      Samples.assertSame(
          out.toArray(), new double[] {value.doubleValue(), value.doubleValue()}, "" + value);
    }
    for (Number lossy : List.<Number>of(0.1, 1e300, (1 << 24) + 1, Long.MAX_VALUE)) {
      assertThatIllegalArgumentException().isThrownBy(() -> launch("reals", ONE, lossy, 0, out));
    }
    assertThatIllegalArgumentException()
        .isThrownBy(() -> launch("reals", ONE, 0, (1L << 53) + 1, out));
  }

  @Test
  void aWrongArgumentIsNamedWithItsKernelPositionAndBothTypes() {
    DeviceBuffer<double[]> out = own(device.upload(new double[] {8, 9}));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> launch("reals", ONE, 1f, 2.0))
        .withMessageContainingAll("reals", "3 arguments", "given 2");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> launch("reals", ONE, 1f, 2.0, out, 4))
        .withMessageContaining("given 4");
    Map<Object, String> mistyped =
        Map.of(
            out.as(LONG), "buffer of long", 5L, "long 5", new double[2], "double[]", "x", "String");
    mistyped.forEach(
        (argument, description) ->
            assertThatIllegalArgumentException()
                .isThrownBy(() -> launch("reals", ONE, 1f, 2.0, argument))
                .withMessageContainingAll("reals", "argument 3", "double*", description));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> launch("reals", ONE, out, 2.0, out))
        .withMessageContainingAll("argument 1", "float", "buffer of double");
    assertThatNullPointerException()
        .isThrownBy(() -> launch("reals", ONE, 1f, null, out))
        .withMessageContainingAll("reals", "argument 2", "null");
    DeviceBuffer<double[]> closed = out.slice(0, 2);
    closed.close();
    assertThatIllegalStateException()
        .isThrownBy(() -> launch("reals", ONE, 1f, 2.0, closed))
        .withMessageContainingAll("reals", "argument 3", "closed");
    assertThat(out.toArray()).containsExactly(8, 9);
  }

  @Test
  void buffersAndKernelsOfAnotherDeviceAreRefused() {
    Device other = own(Device.open(deviceName()));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> launch("shape", ONE, other.allocate(INT, 6)))
        .withMessageContainingAll("argument 1", "another Device");
    assertThatIllegalArgumentException()
        .isThrownBy(
            () -> other.queue().launch(program.kernel("shape"), ONE, other.allocate(INT, 6)))
        .withMessageContaining("another Device");
    assertThatIllegalArgumentException().isThrownBy(() -> other.queue().fill(zeros(1), 1));
    assertThatIllegalArgumentException().isThrownBy(() -> other.queue().read(zeros(1), new int[1]));
  }

  @Test
  void pointersTakeEitherSignAnyTypeForVoidAndAlignedVectors() {
    DeviceBuffer<float[]> floats = own(device.upload(new float[] {0, 0, 0, 1, 0, 0, 0, 100}));
    DeviceBuffer<float[]> out = own(device.allocate(FLOAT, 1));
    launch("pointers", ONE, ints(1), ints(10), floats.slice(4, 4), out);
    assertThat(out.toArray()).containsExactly(111);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> launch("pointers", ONE, ints(1), ints(1), floats.slice(1, 4), out))
        .withMessageContaining("multiple of 16");
  }

  @Test
  void structsAreLaidOutAsInCAndTheirBuffersAreOrdered() {
    DeviceBuffer<double[]> out = own(device.allocate(DOUBLE, 7));
    Struct outer = Struct.of((byte) 2, Struct.of((short) 3, 4.5), new int[] {0, 0, 5}, out, true);
    launch("structs", ONE, 1, outer, Struct.of(0f, 6f));
    assertThat(out.toArray()).containsExactly(1, 2, 3, 4.5, 5, 1, 6);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> launch("structs", ONE, 1, Struct.of(1, 2), Struct.of(0f, 6f)))
        .withMessageContainingAll("argument 2", "8 bytes");
    assertThatIllegalArgumentException().isThrownBy(() -> Struct.of(new byte[1 << 20]));
  }

  @ParameterizedTest
  @CsvSource({"1,1,1", "255,1,1", "257,1,1", "33,9,1", "1,300,1", "5,7,3", "1,1,70", "0,4,4"})
  void aCoveringGridVisitsEachCellOnce(int x, int y, int z) {
    DeviceBuffer<int[]> cells = zeros((long) x * y * z);
    launch("visit", Grid.cover(x, y, z), x, y, z, cells);
    assertThat(cells.toArray()).isEqualTo(IntStream.rangeClosed(1, x * y * z).toArray());
  }

  @Test
  void aKernelSeesItsGrid() {
    DeviceBuffer<int[]> out = zeros(6);
    launch("shape", Grid.of(0, 32), out);
    assertThat(out.toArray()).containsOnly(0);
    launch("shape", Grid.of(2, 3, 4, 5, 6, 7), out);
    assertThat(out.toArray()).containsExactly(2, 3, 4, 5, 6, 7);
  }

  @Test
  void aGridPastALimitNamesItAndLeavesTheQueueWorking() {
    DeviceBuffer<int[]> out = zeros(6);
    int shared = device.properties().maxSharedBytesPerBlock();
    Map<Grid, String> limits =
        Map.of(
            Grid.of(1, 1025), "1024",
            Grid.of(1, 1, 64, 64), "1024",
            Grid.of(1, 1, 1, 1 << 16, 1 << 16, 1), "1024",
            Grid.of(1, 1, 1, 1, 1, 65), "64",
            Grid.of(1, 65_536, 1, 1), "65535",
            Grid.cover(Long.MAX_VALUE), "2147483647",
            ONE.sharedBytes(shared + 1), "" + shared,
            Grid.of(1 << 20, 256).cooperative(), "cooperative");
    limits.forEach(
        (grid, limit) ->
            assertThatIllegalArgumentException()
                .isThrownBy(() -> launch("shape", grid, out))
                .withMessageContainingAll("shape", limit));
    assertThatIllegalArgumentException().isThrownBy(() -> Grid.cover(-1));
    assertThatIllegalArgumentException().isThrownBy(() -> Grid.of(1, 0));
    assertThatIllegalArgumentException().isThrownBy(() -> ONE.sharedBytes(-1));
    launch("shape", Grid.of(1, 1024), out);
    assertThat(out.toArray()).containsExactly(1, 1, 1, 1024, 1, 1);
  }

  @Test
  void launchBoundsLimitABlock() {
    DeviceBuffer<int[]> out = zeros(1);
    launch("narrow", Grid.cover(1000), out);
    assertThat(out.toArray()[0]).isBetween(32, 96);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> launch("narrow", Grid.of(1, 97), out))
        .withMessageContaining("96");
  }

  @Test
  void dynamicSharedMemoryGoesUpToTheDevicesLimit() {
    for (int bytes : new int[] {64, (48 << 10) + 4, device.properties().maxSharedBytesPerBlock()}) {
      int n = bytes / 4;
      DeviceBuffer<int[]> x = ints(IntStream.range(0, n).toArray());
      Grid grid = Grid.of(1, 128).sharedBytes(bytes);
      launch("reverse", grid, n, x);
      for (int round = 0; round < 3; round++) {
        queue.batch(
            commands -> {
              for (int i = 0; i < 4; i++) {
                commands.launch(program.kernel("reverse"), grid, n, x);
              }
            });
      }
      Samples.assertSame(x.toArray(), IntStream.range(0, n).map(i -> n - 1 - i).toArray(), "x");
    }
  }
}
