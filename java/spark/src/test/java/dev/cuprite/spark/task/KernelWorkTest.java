package dev.cuprite.spark.task;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import dev.cuprite.Device;
import dev.cuprite.junit.CpuControl;
import dev.cuprite.junit.OnEachDevice;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

class KernelWorkTest {
  private static final float[] WEIGHTS = {2, 3};

  private final KernelWork score =
      new KernelWork(
          Fixtures::kernels,
          "score",
          List.of(Primitive.FLOAT, Primitive.INT),
          List.of(Primitive.DOUBLE, Primitive.LONG));

  @OnEachDevice
  void givesEachRowItsOutputsAcrossBatches(Device device) {
    int rows = 2 * KernelWork.BATCH_ROWS + 5;
    try (Task task = new Task(new Station(device), () -> false)) {
      Iterator<Map.Entry<Integer, Object[]>> results = run(task, rows);
      for (int i = 0; i < rows; i++) {
        Map.Entry<Integer, Object[]> result = results.next();
        Object[] expected = {i * (2.0 + i % 2) + 0.5, (long) i * (i % 2)};
        assertThat(result.getKey()).isEqualTo(i);
        assertArrayEquals(i % 7 == 3 ? new Object[2] : expected, result.getValue());
      }
      assertThat(results).isExhausted();
    }
  }

  @OnEachDevice
  void aTaskThatStopsEarlyFreesItsBuffers(Device device) {
    try (Task task = new Task(new Station(device), () -> false)) {
      run(task, Integer.MAX_VALUE).next();
      assertThat(device.unclosedBytes()).isPositive();
    }
    assertThat(device.unclosedBytes()).isZero();
  }

  @OnEachDevice
  void aKillEndsTheWaitForAKernel(Device device, CpuControl control) {
    AtomicInteger checks = new AtomicInteger();
    try (Task task = new Task(new Station(device), () -> checks.incrementAndGet() > 2)) {
      Iterator<?> results = run(task, 3);
      control.pause();
      assertThatThrownBy(results::next).isInstanceOf(CancellationException.class);
    }
    assertThat(device.unclosedBytes()).isZero();
  }

  @OnEachDevice
  void refusesRowsAndArgumentsOfOtherTypes(Device device) {
    try (Task task = new Task(new Station(device), () -> false)) {
      assertThatThrownBy(() -> runOne(task, new Object[] {1.5, 1}, WEIGHTS))
          .hasMessageContainingAll("input 1", "FLOAT", "Double 1.5");
      assertThatThrownBy(() -> runOne(task, new Object[] {1f}, WEIGHTS))
          .hasMessageContaining("takes 2 columns");
      assertThatThrownBy(() -> runOne(task, new Object[] {1f, 1}, new char[2]))
          .hasMessageContaining("char[]");
    }
  }

  private void runOne(Task task, Object[] cells, Object weights) {
    score.run(task, List.of(0).iterator(), row -> cells, weights, 0f).next();
  }

  private Iterator<Map.Entry<Integer, Object[]>> run(Task task, int rows) {
    return score.run(
        task,
        IntStream.range(0, rows).iterator(),
        i -> new Object[] {i.floatValue(), i % 7 == 3 ? null : i},
        WEIGHTS,
        0.5f);
  }
}
