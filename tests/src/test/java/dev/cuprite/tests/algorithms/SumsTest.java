package dev.cuprite.tests.algorithms;

import static dev.cuprite.ElementType.FLOAT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.cuprite.Algorithms;
import dev.cuprite.Device;
import dev.cuprite.ElementType;
import dev.cuprite.Reduction;
import dev.cuprite.junit.OnEachDevice;
import java.util.ArrayList;
import java.util.List;

class SumsTest {
  @OnEachDevice
  void reducesAsJavaDoes(Device device) {
    Column.forEachCase(
        (type, n, random) -> {
          for (Reduction reduction : Reduction.values()) {
            List<Number> values =
                reduction == Reduction.SUM
                    ? Column.summable(type, n, random)
                    : Column.wild(type, n, random);
            checkReduce(device, type, reduction, values);
            checkReduce(
                device,
                type,
                reduction,
                values.stream().filter(x -> Double.isFinite(x.doubleValue())).toList());
          }
        });
  }

  private static void checkReduce(
      Device device, ElementType<?> type, Reduction reduction, List<Number> values) {
    try (Column in = new Column(device, type, values);
        Column out = new Column(device, type, 1)) {
      Algorithms.reduce(device.queue(), in.buffer, reduction, out.buffer);
      out.startsWith(
          List.of(
              values.stream()
                  .reduce(
                      identity(type, reduction), (a, b) -> Column.combine(type, reduction, a, b))));
    }
  }

  private static Number identity(ElementType<?> type, Reduction reduction) {
    return Column.box(
        type,
        switch (reduction) {
          case SUM -> 0.0;
          case MIN -> Double.POSITIVE_INFINITY;
          case MAX -> Double.NEGATIVE_INFINITY;
        });
  }

  @OnEachDevice
  void negativeZeroIsTheLesser(Device device) {
    for (float[] zeros : new float[][] {{0f, -0f, 0f}, {-0f, 0f, -0f}}) {
      try (var in = device.upload(zeros);
          var out = device.allocate(FLOAT, 3)) {
        Algorithms.min(device.queue(), in, out.slice(0, 1));
        Algorithms.max(device.queue(), in, out.slice(1, 1));
        Algorithms.sum(device.queue(), in, out.slice(2, 1));
        assertThat(Column.boxed(out.toArray())).containsExactly(-0f, 0f, 0f);
      }
    }
  }

  @OnEachDevice
  void scansIntoAnotherBufferAndInPlace(Device device) {
    Column.forEachCase(
        (type, n, random) -> {
          List<Number> values = Column.summable(type, n, random);
          List<Number> sums = new ArrayList<>(List.of(Column.box(type, 0)));
          values.forEach(
              x -> sums.add(Column.combine(type, Reduction.SUM, sums.get(sums.size() - 1), x)));
          try (Column a = new Column(device, type, values);
              Column b = new Column(device, type, values);
              Column out = new Column(device, type, n)) {
            Algorithms.inclusiveSum(device.queue(), a.buffer, out.buffer);
            out.startsWith(sums.subList(1, n + 1));
            Algorithms.exclusiveSum(device.queue(), a.buffer, out.buffer);
            out.startsWith(sums.subList(0, n));
            Algorithms.inclusiveSum(device.queue(), a.buffer, a.buffer);
            a.startsWith(sums.subList(1, n + 1));
            Algorithms.exclusiveSum(device.queue(), b.buffer, b.buffer);
            b.startsWith(sums.subList(0, n));
          }
        });
  }

  @OnEachDevice
  void floatSumsKeepTheStatedTolerance(Device device) {
    int n = 1 << 20;
    try (var values = device.allocate(FLOAT, n);
        var sum = device.allocate(FLOAT, 1)) {
      // Equal terms round the same way each time, which is the worst case.
      device.queue().fill(values, 0.1f);
      Algorithms.sum(device.queue(), values, sum);
      Algorithms.inclusiveSum(device.queue(), values, values);
      double exact = (double) 0.1f * n;
      var tolerance = within((64 + n / 512.0) * 0x1p-23 * exact);
      assertThat((double) sum.toArray()[0]).isCloseTo(exact, tolerance);
      assertThat((double) values.toArray()[n - 1]).isCloseTo(exact, tolerance);
    }
  }
}
