package dev.cuprite.spark;

import dev.cuprite.DeviceLostException;
import dev.cuprite.NoDeviceException;
import dev.cuprite.Probe;
import dev.cuprite.spark.task.Addresses;
import dev.cuprite.spark.task.Station;
import dev.cuprite.spark.task.Task;
import java.util.Iterator;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.resource.ResourceInformation;
import org.apache.spark.util.TaskCompletionListener;

/** Ties a {@link Task} to the Spark task of this thread: its device, its end, and its executor. */
final class Attempts {
  private static final String SETTING = "spark.cuprite.device";
  private static final Map<String, String> DEVICE_BY_ADDRESS = new ConcurrentHashMap<>();

  private Attempts() {}

  /**
   * Spark reports an error of this family as the task's failure, and then ends the executor. An
   * exception would only bring the next task to the same dead device.
   */
  private static final class DeviceLostError extends VirtualMachineError {
    DeviceLostError(RuntimeException cause) {
      super("The executor ends, as its device is lost: " + cause.getMessage(), cause);
    }
  }

  /** Starts the work, and gives its elements as {@code convert} makes them. */
  static <T, R> Iterator<R> run(Function<Task, Iterator<T>> work, Function<T, R> convert) {
    TaskContext context = TaskContext.get();
    Task task = new Task(Station.named(deviceName(context)), context::isInterrupted);
    context.addTaskCompletionListener((TaskCompletionListener) ended -> task.close());
    Iterator<T> elements = guarded(task, () -> work.apply(task));
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        boolean more = guarded(task, elements::hasNext);
        if (!more) {
          // After a coalesce, one Spark task goes on to other partitions.
          task.close();
        }
        return more;
      }

      @Override
      public R next() {
        return convert.apply(guarded(task, elements::next));
      }
    };
  }

  private static <T> T guarded(Task task, Supplier<T> step) {
    try {
      return step.get();
    } catch (RuntimeException e) {
      if (!inDriver() && (e instanceof DeviceLostException || task.device().isLost())) {
        throw new DeviceLostError(e);
      }
      throw e;
    }
  }

  private static String deviceName(TaskContext context) {
    ResourceInformation granted = context.resourcesJMap().get("gpu");
    if (granted != null && granted.addresses().length > 0) {
      return DEVICE_BY_ADDRESS.computeIfAbsent(granted.addresses()[0], Attempts::gpuAt);
    }
    String chosen = SparkEnv.get().conf().get(SETTING, inDriver() ? "any" : "");
    if (chosen.isEmpty()) {
      // Any GPU of this host may have been promised to another task.
      throw new NoDeviceException(
          "Spark gave the task no GPU; set spark.executor.resource.gpu.amount and"
              + " spark.task.resource.gpu.amount, or set "
              + SETTING
              + " to any, cpu, gpu or gpu:N");
    }
    return chosen;
  }

  private static String gpuAt(String address) {
    Probe probe = Probe.run();
    if (probe.gpus().isEmpty()) {
      throw new NoDeviceException(
          "Spark gave the task GPU \"%s\", but %s"
              .formatted(address, probe.problem().orElse("the executor has none")));
    }
    return "gpu:" + Addresses.ordinal(address, probe.gpus(), System.getenv("CUDA_VISIBLE_DEVICES"));
  }

  /** With a local master, tasks run in the user's own process. */
  private static boolean inDriver() {
    return SparkEnv.get().executorId().equals("driver");
  }
}
