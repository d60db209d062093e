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
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Whole kernels that take {@link #IN} and as many zeroed outputs. */
abstract class Kernels extends Conformance {
  static final int LENGTH = 4096;
  static final int[] IN = new Random(3).ints(LENGTH, 0, 1000).toArray();

  private final String file;
  private final List<Case> cases = new ArrayList<>();
  private final List<Grid> grids = new ArrayList<>();
  private CompileOptions options;

  Kernels(String file) {
    this.file = file;
    options = CompileOptions.defaults().withName(file);
  }

  static IntStream inputs(int start, int end) {
    return Arrays.stream(IN, start, end);
  }

  /** Outputs from {@code outputs} on must stay zero. */
  final void kernel(String name, Grid grid, int outputs, IntUnaryOperator reference) {
    cases.add(new Case(name, Kind.INTEGER, i -> i < outputs ? reference.applyAsInt(i) : 0));
    grids.add(grid);
    if (name.contains("<")) {
      options = options.withInstance(name);
    }
  }

  @Override
  final String source() {
    return Sources.read(file);
  }

  @Override
  final CompileOptions options() {
    return options;
  }

  @Override
  final List<Case> cases() {
    return cases;
  }

  @Override
  final List<long[]> run(Program program) {
    return IntStream.range(0, cases.size()).mapToObj(index -> run(program, index)).toList();
  }

  private long[] run(Program program, int index) {
    Device device = program.device();
    try (DeviceBuffer<int[]> in = device.upload(IN);
        DeviceBuffer<int[]> out = device.allocate(ElementType.INT, LENGTH)) {
      device.queue().launch(program.kernel(cases.get(index).name()), grids.get(index), in, out);
      return Arrays.stream(out.toArray()).asLongStream().toArray();
    }
  }
}
