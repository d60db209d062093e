package dev.cuprite.tests.conformance;

import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cuprite.CompileOptions;
import dev.cuprite.Device;
import dev.cuprite.PrecompiledProgram;
import dev.cuprite.Probe;
import dev.cuprite.Program;
import dev.cuprite.junit.OnEachDevice;
import dev.cuprite.junit.RequiresCpu;
import dev.cuprite.junit.RequiresGpu;
import dev.cuprite.junit.Unchecked;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Holds one source's results against Java's on each device, and the devices against each other. */
abstract class Conformance {
  /** What a case's outputs are, and so how near two of them must be. */
  enum Kind {
    INTEGER,
    /** A double's bits. All NaNs are alike. */
    EXACT,
    /** The same, to within {@link #ULPS} of a float's. */
    FLOAT,
    /** The same, to within {@link #ULPS} of a double's. */
    DOUBLE;

    /** The tolerance that docs/cpu-device.md states. */
    static final int ULPS = 16;

    boolean agree(long first, long second) {
      double a = Double.longBitsToDouble(first);
      double b = Double.longBitsToDouble(second);
      return switch (this) {
        case INTEGER -> first == second;
        case EXACT -> Double.compare(a, b) == 0;
        case FLOAT -> Float.compare((float) a, (float) b) == 0 || near(a, b, Math.ulp((float) a));
        case DOUBLE -> Double.compare(a, b) == 0 || near(a, b, Math.ulp(a));
      };
    }

    private static boolean near(double a, double b, double ulp) {
      return Double.isFinite(ulp) && Math.abs(a - b) <= ULPS * ulp;
    }

    String show(long value) {
      return this == INTEGER ? Long.toString(value) : "" + Double.longBitsToDouble(value);
    }
  }

  record Case(String name, Kind kind, IntToLongFunction reference) {}

  abstract String source();

  abstract CompileOptions options();

  abstract List<Case> cases();

  /** Each case's outputs. */
  abstract List<long[]> run(Program program);

  String describeInput(int index) {
    return "index " + index;
  }

  @OnEachDevice
  void matchesJava(Device device) {
    compare(index -> cases().get(index).reference(), results(device));
  }

  @Test
  @RequiresCpu
  @Unchecked
  void matchesJavaInTheCpuDevicesDefaultMode(Device device) {
    matchesJava(device);
  }

  @Test
  @RequiresGpu
  void devicesAgree(Device gpu) {
    List<long[]> onGpu = results(gpu);
    try (Device cpu = Device.cpu()) {
      compare(index -> output -> onGpu.get(index)[output], results(cpu));
    }
  }

  @Test
  void compilesWithNvrtc() {
    assertNvrtcCompiles(source(), options());
  }

  static void assertNvrtcCompiles(String source, CompileOptions options) {
    Probe probe = Probe.run();
    assumeTrue(probe.nvrtcVersion().isPresent(), () -> probe.nvrtcProblem().orElseThrow());
    assertFalse(PrecompiledProgram.compile(source, options, List.of("sm_80")).kernels().isEmpty());
  }

  private List<long[]> results(Device device) {
    try (Program program = device.compile(source(), options())) {
      return run(program);
    }
  }

  private void compare(IntFunction<IntToLongFunction> expected, List<long[]> actual) {
    assertAll(
        IntStream.range(0, cases().size())
            .mapToObj(i -> () -> compare(cases().get(i), expected.apply(i), actual.get(i))));
  }

  private void compare(Case test, IntToLongFunction expected, long[] actual) {
    Kind kind = test.kind();
    for (int i = 0; i < actual.length; i++) {
      long wanted = expected.applyAsLong(i);
      if (!kind.agree(wanted, actual[i])) {
        fail(
            "%s at %s: expected %s, got %s"
                .formatted(test.name(), describeInput(i), kind.show(wanted), kind.show(actual[i])));
      }
    }
  }
}
