package dev.cuprite.tests.conformance;

import dev.cuprite.Grid;

final class VolatileTest extends Kernels {
  VolatileTest() {
    super("volatile.cu");
    kernel("warp_reduce", Grid.of(16, 256), 16, i -> inputs(256 * i, 256 * i + 256).sum());
    kernel("warp_scan", Grid.of(32, 128), LENGTH, i -> inputs(i & ~31, i + 1).sum());
    kernel("first_waits_for_last", Grid.of(8, 1024), 8, i -> IN[i] + 1);
    kernel("chained_blocks", Grid.of(100, 32), 100, i -> inputs(0, i + 1).sum() + i + 1);
  }
}
