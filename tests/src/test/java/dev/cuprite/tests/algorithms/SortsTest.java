package dev.cuprite.tests.algorithms;

import static dev.cuprite.ElementType.DOUBLE;
import static dev.cuprite.ElementType.FLOAT;
import static dev.cuprite.ElementType.INT;
import static dev.cuprite.ElementType.LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cuprite.Algorithms;
import dev.cuprite.Device;
import dev.cuprite.ElementType;
import dev.cuprite.junit.OnEachDevice;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

class SortsTest {
  /** The indices of the keys in stable order. */
  private static List<Integer> order(List<Number> keys, boolean descending) {
    Comparator<Number> order = descending ? Column.ORDER.reversed() : Column.ORDER;
    return IntStream.range(0, keys.size())
        .boxed()
        .sorted(Comparator.comparing(keys::get, order))
        .toList();
  }

  private static List<Number> pick(List<Number> values, List<Integer> indices) {
    return indices.stream().map(values::get).toList();
  }

  @OnEachDevice
  void sortsKeysInJavasOrder(Device device) {
    Column.forEachCase(
        (type, n, random) -> {
          List<Number> keys = Column.wild(type, n, random);
          try (Column up = new Column(device, type, keys);
              Column down = new Column(device, type, keys)) {
            Algorithms.sort(device.queue(), up.buffer);
            Algorithms.sortDescending(device.queue(), down.buffer);
            up.startsWith(pick(keys, order(keys, false)));
            down.startsWith(pick(keys, order(keys, true)));
          }
        });
  }

  @OnEachDevice
  void sortingKeysKeepsTheBitsOfNans(Device device) {
    try (var bits =
        device.upload(new int[] {0xffc00001, 0x7fc00002, 0x7f800000, 0xff800001, 0xff800000})) {
      Algorithms.sort(device.queue(), bits.as(FLOAT));
      assertThat(bits.toArray())
          .containsExactly(0xff800000, 0x7f800000, 0x7fc00002, 0xffc00001, 0xff800001);
    }
  }

  @OnEachDevice
  void sortsPairsStably(Device device) {
    Column.forEachCase(
        (type, n, random) -> {
          List<Number> keys = Column.wild(type, n, random);
          for (boolean descending : new boolean[] {false, true}) {
            List<Integer> order = order(keys, descending);
            for (ElementType<?> valueType :
                descending ? List.of(FLOAT, LONG) : List.of(INT, DOUBLE)) {
              List<Number> values = Column.wild(valueType, n, random);
              try (Column k = new Column(device, type, keys);
                  Column v = new Column(device, valueType, values)) {
                if (descending) {
                  Algorithms.sortPairsDescending(device.queue(), k.buffer, v.buffer);
                } else {
                  Algorithms.sortPairs(device.queue(), k.buffer, v.buffer);
                }
                k.startsWith(pick(keys, order));
                v.startsWith(pick(values, order));
              }
            }
          }
        });
  }

  @OnEachDevice
  void findsTheBestWithTheirIndices(Device device) {
    Column.forEachCase(
        (type, n, random) -> {
          List<Number> keys = Column.wild(type, n, random);
          for (boolean largest : new boolean[] {false, true}) {
            List<Integer> order = order(keys, largest);
            for (int k : new int[] {0, (n + 2) / 3, Math.min(n, 33)}) {
              try (Column in = new Column(device, type, keys);
                  Column out = new Column(device, type, k);
                  Column indices = new Column(device, LONG, k)) {
                if (largest) {
                  Algorithms.topK(device.queue(), in.buffer, out.buffer, indices.longs());
                } else {
                  Algorithms.bottomK(device.queue(), in.buffer, out.buffer, indices.longs());
                }
                out.startsWith(pick(keys, order.subList(0, k)));
                indices.startsWith(order.stream().limit(k).map(Integer::longValue).toList());
                in.startsWith(keys);
              }
            }
          }
        });
  }
}
