package dev.cuprite.tests.algorithms;

import static dev.cuprite.ElementType.DOUBLE;
import static dev.cuprite.ElementType.FLOAT;
import static dev.cuprite.ElementType.INT;
import static dev.cuprite.ElementType.LONG;

import dev.cuprite.Algorithms;
import dev.cuprite.Device;
import dev.cuprite.ElementType;
import dev.cuprite.Reduction;
import dev.cuprite.junit.OnEachDevice;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

class RunsTest {
  /** One value for each run of equal keys. */
  private static List<Number> reduceRuns(
      List<Number> keys, ElementType<?> type, List<Number> values, Reduction reduction) {
    List<Number> totals = new ArrayList<>();
    for (int i = 0; i < keys.size(); i++) {
      boolean goesOn = i > 0 && keys.get(i).equals(keys.get(i - 1));
      totals.add(
          goesOn
              ? Column.combine(type, reduction, totals.remove(totals.size() - 1), values.get(i))
              : values.get(i));
    }
    return totals;
  }

  @OnEachDevice
  void findsRunsAndTheirLengths(Device device) {
    Column.forEachCase(
        (type, n, random) -> {
          List<Number> keys = Column.runs(type, n, random);
          List<Number> firsts = reduceRuns(keys, type, keys, Reduction.MIN);
          try (Column in = new Column(device, type, keys);
              Column unique = new Column(device, type, n + 3);
              Column out = new Column(device, type, n);
              Column lengths = new Column(device, LONG, n);
              Column counts = new Column(device, LONG, 2)) {
            Algorithms.unique(device.queue(), in.buffer, unique.buffer, counts.longs().slice(0, 1));
            Algorithms.runLengths(
                device.queue(), in.buffer, out.buffer, lengths.longs(), counts.longs().slice(1, 1));
            counts.startsWith(Collections.nCopies(2, (long) firsts.size()));
            unique.startsWith(firsts);
            out.startsWith(firsts);
            lengths.startsWith(reduceRuns(keys, LONG, Collections.nCopies(n, 1L), Reduction.SUM));
          }
        });
  }

  @OnEachDevice
  void reducesByKey(Device device) {
    Column.forEachCase(
        (valueType, n, random) -> {
          for (Reduction reduction : Reduction.values()) {
            ElementType<?> type =
                switch (reduction) {
                  case SUM -> INT;
                  case MIN -> DOUBLE;
                  case MAX -> FLOAT;
                };
            List<Number> keys = Column.runs(type, n, random);
            List<Number> values =
                reduction == Reduction.SUM
                    ? Column.summable(valueType, n, random)
                    : Column.wild(valueType, n, random);
            try (Column k = new Column(device, type, keys);
                Column v = new Column(device, valueType, values);
                Column outKeys = new Column(device, type, n);
                Column outValues = new Column(device, valueType, n);
                Column count = new Column(device, LONG, 1)) {
              Algorithms.reduceByKey(
                  device.queue(),
                  k.buffer,
                  v.buffer,
                  reduction,
                  outKeys.buffer,
                  outValues.buffer,
                  count.longs());
              List<Number> totals = reduceRuns(keys, valueType, values, reduction);
              count.startsWith(List.of((long) totals.size()));
              outKeys.startsWith(reduceRuns(keys, type, keys, Reduction.MIN));
              outValues.startsWith(totals);
            }
          }
        });
  }

  @OnEachDevice
  void selectsByAnyFlagButZero(Device device) {
    Column.forEachCase(
        (type, n, random) -> {
          List<Number> values = Column.wild(type, n, random);
          byte[] flags = new byte[n + 1];
          IntStream.rangeClosed(0, n).forEach(i -> flags[i] = (byte) (random.nextInt(4) * 64));
          List<Number> kept =
              IntStream.range(0, n).filter(i -> flags[i + 1] != 0).mapToObj(values::get).toList();
          try (Column in = new Column(device, type, values);
              var onDevice = device.upload(flags);
              Column out = new Column(device, type, n);
              Column count = new Column(device, LONG, 1)) {
            Algorithms.select(
                device.queue(), in.buffer, onDevice.slice(1, n), out.buffer, count.longs());
            count.startsWith(List.of((long) kept.size()));
            out.startsWith(kept);
          }
        });
  }
}
