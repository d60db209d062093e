package dev.cuprite.tests.conformance;

import dev.cuprite.Grid;
import java.util.stream.IntStream;

/** Shared memory, barriers, atomics, waiting and the language itself. */
final class BlocksTest extends Kernels {
  private static final Grid ALL = Grid.of(LENGTH / 256, 256);

  BlocksTest() {
    super("blocks.cu");
    kernel("indices", Grid.of(2, 3, 4, 5, 4, 3), 24 * 60, i -> i ^ 1);
    for (int tile : new int[] {16, 32}) {
      kernel(
          tile == 16 ? "product<16>" : "product<WIDEST_TILE>",
          Grid.of(64 / tile, 64 / tile, tile, tile),
          LENGTH,
          i -> IntStream.range(0, 64).map(k -> IN[i / 64 * 64 + k] * IN[k * 64 + i % 64]).sum());
    }
    kernel("dynamic_reverse", ALL.sharedBytes(96 << 10), LENGTH, i -> IN[i ^ 255]);
    kernel(
        "barrier_votes",
        ALL,
        LENGTH,
        i -> inputs(i & ~255, (i | 255) + 1).map(value -> value & 1).sum() * 16 + 5);
    kernel(
        "early_exit",
        Grid.of(8, 126),
        8 * 126,
        i -> i % 3 == 0 ? 0 : IN[i % 3 == 1 ? i + 1 : i - 1]);
    kernel(
        "histogram",
        Grid.of(3, 256),
        256,
        i -> (int) all().filter(value -> value % 256 == i).count());
    int[] atomics = atomics();
    kernel("atomics", ALL, atomics.length, i -> atomics[i]);
    kernel("hash_table", ALL, 1000, i -> (int) all().filter(value -> value == i).count());
    kernel("spin_lock", Grid.of(4, 64), 2, i -> i * 256);
    kernel("blocks_wait_for_all", Grid.of(24, 64), 2, i -> i == 0 ? 24 : 24 * 24 * 64);
    kernel("grid_sync", Grid.of(4, 64).cooperative(), 256, i -> IN[(i + 5 * 37) % 256]);
    int chosen = (int) all().filter(value -> value % 3 == 0).count();
    kernel("aggregated_increment", ALL, LENGTH, i -> i == LENGTH - 1 ? chosen : i < chosen ? 1 : 0);
    kernel("vectors", Grid.of(4, 256), LENGTH, i -> IN[i ^ 3]);
    kernel("language", Grid.of(2, 64), 128, i -> language(IN[i]));
  }

  private static IntStream all() {
    return inputs(0, LENGTH);
  }

  private static int language(int value) {
    return 10 * value
        + 13
        + (value % 2 == 1 ? value * value : value)
        + value % 8 * (value % 8 + 1) / 2;
  }

  private static int[] atomics() {
    int sum = all().sum();
    int max = all().max().orElseThrow();
    int or = all().reduce(0, (a, b) -> a | b);
    int xor = all().reduce(0, (a, b) -> a ^ b);
    int leastAboveZero = all().filter(value -> value > 0).min().orElseThrow();
    int halves = (int) (Double.doubleToLongBits(LENGTH * 0.5) >> 32);
    int quarters = Float.floatToIntBits(LENGTH * 0.25f);
    return new int[] {
      sum,
      -sum,
      -max,
      max,
      or,
      xor,
      LENGTH % 1000,
      1000 - LENGTH % 1000,
      LENGTH,
      LENGTH,
      0,
      halves,
      quarters,
      3 * LENGTH,
      5 * (LENGTH - 1),
      5,
      0,
      max,
      -leastAboveZero,
      0
    };
  }
}
