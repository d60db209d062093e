package dev.cuprite.tests.algorithms;

import static dev.cuprite.ElementType.DOUBLE;
import static dev.cuprite.ElementType.FLOAT;
import static dev.cuprite.ElementType.LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.cuprite.Algorithms;
import dev.cuprite.Device;
import dev.cuprite.junit.OnEachDevice;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;

class ElementsTest {
  @OnEachDevice
  void countsIntoEqualBins(Device device) {
    Column.forEachCase(
        (type, n, random) -> {
          List<Number> values =
              random.ints(n, -600, 600).mapToObj(i -> Column.box(type, i)).toList();
          for (int bins : new int[] {1, 7, 1000, 20_000}) {
            long[] expected = new long[bins];
            values.stream()
                .mapToInt(x -> x.intValue() + 500)
                .filter(x -> x >= 0 && x < 1000)
                .forEach(x -> expected[x * bins / 1000]++);
            try (Column in = new Column(device, type, values);
                Column counts = new Column(device, LONG, bins)) {
              Algorithms.histogram(device.queue(), in.buffer, -500, 500, counts.longs());
              counts.startsWith(Column.boxed(expected));
            }
          }
        });
  }

  @OnEachDevice
  void binsTheEndsOfEachType(Device device) {
    try (var longs =
            device.upload(new long[] {Long.MIN_VALUE, -1, 0, Long.MAX_VALUE - 1, Long.MAX_VALUE});
        var ints = device.upload(new int[] {Integer.MIN_VALUE, 0, Integer.MAX_VALUE});
        var doubles =
            device.upload(
                new double[] {Double.NaN, -0d, 0.5, Math.nextDown(1d), 1, -1 / 0d, 1 / 0d});
        var counts = device.allocate(LONG, 2)) {
      Algorithms.histogram(device.queue(), longs, Long.MIN_VALUE, Long.MAX_VALUE, counts);
      assertThat(counts.toArray()).containsExactly(2, 2);
      Algorithms.histogram(device.queue(), ints, Integer.MIN_VALUE, 1L << 31, counts);
      assertThat(counts.toArray()).containsExactly(1, 2);
      Algorithms.histogram(device.queue(), doubles, 0, 1f, counts);
      assertThat(counts.toArray()).containsExactly(1, 2);
    }
  }

  @OnEachDevice
  void uniformNumbersAreSplitMix64(Device device) {
    Column.forEachCase(
        (type, n, unused) -> {
          SplittableRandom reference = new SplittableRandom(-n);
          List<Number> expected =
              LongStream.generate(reference::nextLong)
                  .skip(5)
                  .limit(n)
                  .mapToObj(
                      x ->
                          List.<Number>of(
                                  (int) (x >>> 32), x, (x >>> 40) * 0x1p-24f, (x >>> 11) * 0x1p-53)
                              .get(Column.TYPES.indexOf(type)))
                  .toList();
          try (Column out = new Column(device, type, n)) {
            Algorithms.fillUniform(device.queue(), out.buffer, -n, 5);
            out.startsWith(expected);
          }
        });
  }

  @OnEachDevice
  void normalNumbersAgreeWithTheHostAndAreNormal(Device device) {
    int n = 100_000;
    try (var doubles = device.allocate(DOUBLE, n);
        var floats = device.allocate(FLOAT, n - 9)) {
      Algorithms.fillNormal(device.queue(), doubles, 3, 0);
      Algorithms.fillNormal(device.queue(), floats, 3, 9);
      double[] values = doubles.toArray();
      float[] later = floats.toArray();
      SplittableRandom reference = new SplittableRandom(3);
      for (int i = 0; i < 1000; i++) {
        double radius = Math.sqrt(-2 * Math.log(1 - reference.nextDouble()));
        assertThat(values[i])
            .isCloseTo(radius * Math.cos(2 * Math.PI * reference.nextDouble()), within(1e-13));
        assertThat((double) later[i]).isCloseTo(values[i + 9], within(1e-6));
      }
      assertThat(Arrays.stream(values).sum() / n).isCloseTo(0, within(0.02));
      assertThat(Arrays.stream(values).map(x -> x * x).sum() / n).isCloseTo(1, within(0.02));
      assertThat((double) Arrays.stream(values).filter(x -> Math.abs(x) > 2).count() / n)
          .isCloseTo(0.0455, within(0.004));
    }
  }
}
