package dev.cuprite.junit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.DeviceLostException;
import dev.cuprite.ElementType;
import dev.cuprite.Grid;
import dev.cuprite.OutOfDeviceMemoryException;
import dev.cuprite.Probe;
import dev.cuprite.Request;
import dev.cuprite.UserRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs sample test classes, some meant to fail, and looks at how each of their tests ended. */
class CupriteExtensionTest {
  private static final String PASSED = "passed";

  /** Each method's outcomes, in order: "passed", or the reason for a failure or a skip. */
  private static Map<String, List<String>> run(Class<?> sample) {
    Map<String, List<String>> outcomes = new TreeMap<>();
    TestExecutionListener listener =
        new TestExecutionListener() {
          @Override
          public void executionSkipped(TestIdentifier test, String reason) {
            String name =
                test.getSource().orElse(null) instanceof MethodSource method
                    ? method.getMethodName()
                    : "class";
            outcomes.computeIfAbsent(name, key -> new ArrayList<>()).add(reason);
          }

          @Override
          public void executionFinished(TestIdentifier test, TestExecutionResult result) {
            if (test.isTest() || result.getThrowable().isPresent()) {
              executionSkipped(test, result.getThrowable().map(Throwable::toString).orElse(PASSED));
            }
          }
        };
    LauncherFactory.create()
        .execute(
            LauncherDiscoveryRequestBuilder.request().selectors(selectClass(sample)).build(),
            listener);
    return outcomes;
  }

  private static void assertOutcome(Map<String, List<String>> outcomes, String test, String text) {
    assertThat(outcomes.get(test)).as(test).singleElement().asString().contains(text);
  }

  @RequiresCpu
  static class Leftovers {
    @Test
    void leaks(Device device) {
      device.allocate(ElementType.INT, 25);
    }

    @Test
    void leaksPinnedMemory(Device device) {
      device.allocateHost(ElementType.LONG, 5);
    }

    @Test
    void leaksAndIsCollected(Device device) throws InterruptedException {
      device.allocate(ElementType.BYTE, 7);
      while (device.memory().usedBytes() > 0) {
        System.gc();
        Thread.sleep(5);
      }
    }

    @Test
    void closesUnderPendingWork(Device device, CpuControl control) {
      control.pause();
      try (DeviceBuffer<int[]> buffer = device.allocate(ElementType.INT, 25)) {
        device.newQueue().fill(buffer, 1);
      }
      assertThat(device.memory().usedBytes()).isEqualTo(100);
    }

    @Test
    void closesTheDevice(Device device) {
      device.allocate(ElementType.INT, 25);
      device.close();
    }

    @Test
    void ignoresAFailure(Device device) {
      failWork(device);
    }

    @Test
    void looksAtAFailure(Device device) throws InterruptedException {
      assertThat(failWork(device).waitStatus().isSuccess()).isFalse();
    }

    @Test
    void leaksAndFails(Device device) {
      device.allocate(ElementType.INT, 25);
      throw new IllegalStateException("its own failure");
    }

    private static Request failWork(Device device) {
      try (DeviceBuffer<int[]> buffer = device.allocate(ElementType.INT, 1)) {
        UserRequest gate = device.newUserRequest();
        Request work = device.queue().after(gate).fill(buffer, 1);
        gate.fail(new IllegalStateException("no input"));
        return work;
      }
    }
  }

  @Test
  @RequiresCpu
  void failsExactlyTheTestsThatLeaveSomethingBehind() {
    var outcomes = run(Leftovers.class);
    assertOutcome(outcomes, "leaks", "leaked 100 bytes");
    assertOutcome(outcomes, "leaksPinnedMemory", "leaked 40 bytes");
    assertOutcome(outcomes, "leaksAndIsCollected", "leaked 7 bytes");
    assertOutcome(outcomes, "ignoresAFailure", "left a failure unseen");
    assertOutcome(outcomes, "ignoresAFailure", "no input");
    assertOutcome(outcomes, "leaksAndFails", "its own failure");
    for (String test : List.of("closesUnderPendingWork", "closesTheDevice", "looksAtAFailure")) {
      assertOutcome(outcomes, test, PASSED);
    }
  }

  static class Methods {
    static final List<Boolean> onGpu = new ArrayList<>();

    @OnEachDevice
    void everywhere(Device device) {
      onGpu.add(device.isGpu());
    }

    @OnEachDevice
    void controlled(Device device, CpuControl control) {
      control.lose();
      assertThat(device.isLost() && !device.isGpu()).isTrue();
    }

    @Test
    @RequiresGpu
    void gpuOnly(Device device) {
      assertThat(device.isGpu()).isTrue();
    }
  }

  @Test
  void runsAMethodOnEachDevice() {
    Methods.onGpu.clear();
    var outcomes = run(Methods.class);
    assertThat(Methods.onGpu)
        .isEqualTo(Machine.devices().stream().map(name -> !name.equals("cpu")).toList());
    assertThat(outcomes.get("everywhere")).containsOnly(PASSED);
    assertOutcome(outcomes, "controlled", Machine.allowsCpu() ? PASSED : "rules it out");
    String problem = Probe.run().problem().orElse(PASSED);
    assertOutcome(
        outcomes, "gpuOnly", "cpu".equals(System.getProperty("cuprite.device")) ? "=cpu" : problem);
  }

  @OnEachDevice
  static class WholeClass {
    DeviceBuffer<int[]> fixture;

    @BeforeEach
    void allocate(Device device) {
      fixture = device.upload(new int[] {3});
    }

    @AfterEach
    void close() {
      fixture.close();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void parameterized(int value, Device device) {
      device.queue().fill(fixture, value);
      assertThat(fixture.toArray()).containsExactly(value);
    }

    @Nested
    class Inner {
      @Test
      void nested(Device device) {
        assertThat(fixture.device()).isSameAs(device);
      }
    }
  }

  @Test
  void runsAClassOnEachDeviceAndSharesItWithTheLifecycleMethods() {
    var outcomes = run(WholeClass.class);
    int devices = Machine.devices().size();
    assertThat(outcomes.get("parameterized")).hasSize(2 * devices).containsOnly(PASSED);
    assertThat(outcomes.get("nested")).hasSize(devices).containsOnly(PASSED);
  }

  @RequiresCpu
  static class TooEarly {
    @BeforeAll
    static void setUp(Device device) {}

    @Test
    void neverRuns() {}
  }

  @Test
  @RequiresCpu
  void refusesADeviceOutsideATest() {
    assertOutcome(run(TooEarly.class), "class", "take it in the test or in a @BeforeEach method");
  }

  @Test
  @RequiresCpu
  void checksBounds(Device device) throws InterruptedException {
    assertThat(writePastASlice(device).waitStatus().error().orElseThrow())
        .hasMessageContaining("out-of-bounds write");
  }

  @Test
  @RequiresCpu
  @Unchecked
  void checksNoBoundsWhenToldSo(Device device) throws InterruptedException {
    assertThat(writePastASlice(device).waitStatus().isSuccess()).isTrue();
  }

  private static Request writePastASlice(Device device) {
    var kernel = device.compile("__global__ void second(int* p) { p[1] = 1; }").kernel("second");
    try (DeviceBuffer<int[]> buffer = device.allocate(ElementType.INT, 2)) {
      return device.queue().launch(kernel, Grid.of(1, 1), buffer.slice(0, 1));
    }
  }

  @Test
  @RequiresCpu
  void pausesExhaustsAndLoses(Device device, CpuControl control) throws InterruptedException {
    try (DeviceBuffer<int[]> buffer = device.allocate(ElementType.INT, 1)) {
      control.pause();
      Request held = device.queue().fill(buffer, 1);
      assertThat(held.waitFor(Duration.ofMillis(20))).isFalse();
      control.resume();
      held.waitFor();

      control.exhaustMemory();
      assertThatThrownBy(() -> device.allocate(ElementType.BYTE, 1))
          .isInstanceOf(OutOfDeviceMemoryException.class);
      control.leaveMemory(10);
      device.allocate(ElementType.BYTE, 10).close();
      assertThatThrownBy(() -> device.allocate(ElementType.BYTE, 11))
          .isInstanceOf(OutOfDeviceMemoryException.class);
      control.restoreMemory();
      device.allocate(ElementType.BYTE, 1 << 20).close();

      control.pause();
      Request doomed = device.queue().fill(buffer, 2);
      control.lose();
      assertThatThrownBy(doomed::waitFor).isInstanceOf(DeviceLostException.class);
    }
  }
}
