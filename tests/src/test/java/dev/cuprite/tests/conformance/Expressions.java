package dev.cuprite.tests.conformance;

import dev.cuprite.CompileOptions;
import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.ElementType;
import dev.cuprite.Grid;
import dev.cuprite.Program;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A table of CUDA expressions, over the variables of expressions.cu, with their Java meanings. */
abstract class Expressions extends Conformance {
  static final int THREADS = 128;
  static final int INPUTS = 1024;

  private static final long[] EDGE_INTEGERS = {
    0,
    1,
    -1,
    31,
    32,
    33,
    0x800000,
    0x7f80ff00,
    0x1010001,
    Integer.MAX_VALUE,
    Integer.MIN_VALUE,
    Long.MAX_VALUE,
    Long.MIN_VALUE
  };
  private static final double[] EDGE_REALS = {
    0,
    -0.0,
    1,
    -1,
    0.5,
    2.5,
    -3.5,
    1e-7,
    1e-40,
    65520,
    3e9,
    -1e19,
    Double.POSITIVE_INFINITY,
    Double.NEGATIVE_INFINITY,
    Double.NaN
  };
  private static final long[] INTEGERS = new Random(1).longs(3 * INPUTS).toArray();
  private static final double[] REALS = new Random(2).doubles(2 * INPUTS, -8, 8).toArray();

  static {
    // Every pair of edge values comes first.
    for (int i = 0, n = EDGE_INTEGERS.length; i < n * n; i++) {
      INTEGERS[i] = EDGE_INTEGERS[i % n];
      INTEGERS[INPUTS + i] = EDGE_INTEGERS[i / n];
    }
    for (int i = 0, n = EDGE_REALS.length; i < n * n; i++) {
      REALS[i] = EDGE_REALS[i % n];
      REALS[INPUTS + i] = EDGE_REALS[i / n];
    }
  }

  /** One thread's variables. */
  static final class In {
    final int index;
    final int lane;
    final long wideA;
    final long wideB;
    final int a;
    final int b;
    final int c;
    final long u;
    final long v;
    final double wideX;
    final double wideY;
    final float x;
    final float y;

    In(int index) {
      this.index = index;
      lane = index % 32;
      wideA = INTEGERS[index];
      wideB = INTEGERS[INPUTS + index];
      a = (int) wideA;
      b = (int) wideB;
      c = (int) INTEGERS[2 * INPUTS + index];
      u = unsigned(a);
      v = unsigned(b);
      wideX = REALS[index];
      wideY = REALS[INPUTS + index];
      x = (float) wideX;
      y = (float) wideY;
    }

    /** Another thread of the same warp. */
    In atLane(int other) {
      return new In(index - lane + other);
    }
  }

  private final List<Case> cases = new ArrayList<>();

  static long unsigned(long bits) {
    return bits & 0xffffffffL;
  }

  final void integer(String expression, ToLongFunction<In> meaning) {
    cases.add(new Case(expression, Kind.INTEGER, i -> meaning.applyAsLong(new In(i))));
  }

  final void real(Kind kind, String expression, ToDoubleFunction<In> meaning) {
    cases.add(
        new Case(expression, kind, i -> Double.doubleToLongBits(meaning.applyAsDouble(new In(i)))));
  }

  final void exact(String expression, ToDoubleFunction<In> meaning) {
    real(Kind.EXACT, expression, meaning);
  }

  @Override
  final String source() {
    return Sources.read("expressions.cu");
  }

  @Override
  final CompileOptions options() {
    String table =
        IntStream.range(0, cases.size())
            .mapToObj(row -> "CASE(" + row + ", " + cases.get(row).name() + ")\n")
            .collect(Collectors.joining());
    return CompileOptions.defaults().withHeader("cases.h", table);
  }

  @Override
  final List<Case> cases() {
    return cases;
  }

  @Override
  final String describeInput(int index) {
    In in = new In(index);
    return "lane %d, A=%#x, B=%#x, X=%s, Y=%s"
        .formatted(in.lane, in.wideA, in.wideB, in.wideX, in.wideY);
  }

  @Override
  final List<long[]> run(Program program) {
    Device device = program.device();
    try (DeviceBuffer<long[]> integers = device.upload(INTEGERS);
        DeviceBuffer<double[]> reals = device.upload(REALS);
        DeviceBuffer<long[]> out = device.allocate(ElementType.LONG, 1L * INPUTS * cases.size())) {
      Grid grid = Grid.of(INPUTS / THREADS, cases.size(), THREADS, 1);
      device.queue().launch(program.kernel("evaluate"), grid, integers, reals, out);
      long[] all = out.toArray();
      return IntStream.range(0, cases.size())
          .mapToObj(row -> Arrays.copyOfRange(all, row * INPUTS, (row + 1) * INPUTS))
          .toList();
    }
  }
}
