package dev.cuprite.junit;

import dev.cuprite.CpuOptions;
import dev.cuprite.Device;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolutionException;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Opens a {@link Device} for each test whose methods take one: a GPU if there is one, and otherwise
 * the CPU device in checked mode. Afterwards it closes the device, and fails the test if that left
 * a buffer unclosed or a failure unseen. This package's annotations all bring it in.
 */
public final class CupriteExtension
    implements ExecutionCondition, ParameterResolver, AfterEachCallback {
  private static final Namespace NAMESPACE = Namespace.create(CupriteExtension.class);

  /** How long work that a test leaves running may take. */
  private static final Duration TIME_TO_FINISH = Duration.ofSeconds(30);

  private record Opened(Device device, CpuControl control) {}

  /** For {@code @ExtendWith}. */
  public CupriteExtension() {}

  @Override
  public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
    Needs needs = Needs.of(context);
    if (needs.gpu() && Machine.firstGpu().isEmpty()) {
      return ConditionEvaluationResult.disabled("needs a GPU: " + Machine.whyNoGpu());
    }
    if (needs.cpu() && !Machine.allowsCpu()) {
      return ConditionEvaluationResult.disabled("needs the CPU device: " + Machine.whyNoCpu());
    }
    return EachDevice.current(context).filter(device -> !needs.allow(device)).isPresent()
        ? ConditionEvaluationResult.disabled(needs.gpu() ? "needs a GPU" : "needs the CPU device")
        : ConditionEvaluationResult.enabled("its device is present");
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    Class<?> type = parameter.getParameter().getType();
    return type == Device.class || type == CpuControl.class;
  }

  @Override
  public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    if (context.getTestMethod().isEmpty()) {
      throw new ParameterResolutionException(
          "each test has a Device of its own; take it in the test or in a @BeforeEach method");
    }
    Opened opened =
        context
            .getStore(NAMESPACE)
            .computeIfAbsent(Opened.class, key -> open(context), Opened.class);
    Device device = opened.device();
    if (parameter.getParameter().getType() == Device.class) {
      return device;
    }
    if (device.isGpu()) {
      throw new ParameterResolutionException("a CpuControl needs the CPU device; add @RequiresCpu");
    }
    return opened.control();
  }

  private static Opened open(ExtensionContext test) {
    Needs needs = Needs.of(test);
    String name =
        EachDevice.current(test)
            .or(() -> needs.cpu() ? Optional.empty() : Machine.firstGpu())
            .orElse(Machine.CPU);
    Device device =
        name.equals(Machine.CPU)
            ? Device.cpu(CpuOptions.defaults().checked(needs.checked()))
            : Device.open(name);
    return new Opened(device, new CpuControl(device));
  }

  @Override
  public void afterEach(ExtensionContext test) throws ExecutionException, InterruptedException {
    Opened opened = test.getStore(NAMESPACE).remove(Opened.class, Opened.class);
    if (opened == null) {
      return;
    }
    Device device = opened.device();
    if (test.getExecutionException().isPresent()) {
      // What it left behind follows from its failure, and would only bury that.
      device.abort();
      closesInTime(device);
      return;
    }
    List<String> problems = new ArrayList<>();
    long leaked = device.unclosedBytes();
    if (leaked > 0) {
      problems.add("leaked " + leaked + " bytes: close every buffer that it allocates");
    }
    if (!closesInTime(device)) {
      device.abort();
      problems.add("left work that was still running " + TIME_TO_FINISH.toSeconds() + " s later");
    } else {
      device.unseenFailures().forEach(failure -> problems.add("left a failure unseen: " + failure));
    }
    if (!problems.isEmpty()) {
      throw new AssertionError("the test " + String.join("\nand ", problems));
    }
  }

  /** Closing waits for pending work and cannot be interrupted, so another thread does it. */
  private static boolean closesInTime(Device device)
      throws ExecutionException, InterruptedException {
    FutureTask<Boolean> closing = new FutureTask<>(device::close, true);
    Thread thread = new Thread(closing, "cuprite-junit-close");
    thread.setDaemon(true);
    thread.start();
    // A test may end with its interrupt flag set, which JUnit clears only later.
    Thread.interrupted();
    try {
      return closing.get(TIME_TO_FINISH.toNanos(), TimeUnit.NANOSECONDS);
    } catch (TimeoutException stillRunning) {
      return false;
    }
  }
}
