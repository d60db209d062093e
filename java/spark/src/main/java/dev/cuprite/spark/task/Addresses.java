package dev.cuprite.spark.task;

import dev.cuprite.GpuInfo;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * From the address of a Spark resource to the driver's number for that GPU. Spark passes on what
 * the discovery script printed, usually nvidia-smi's index, and hides no GPU from the task.
 * nvidia-smi counts all GPUs by PCI address; the driver counts the visible ones, fastest first.
 */
public final class Addresses {
  private Addresses() {}

  /**
   * Returns what to pass to {@link dev.cuprite.Device#gpu(int)}.
   *
   * @param address an index as nvidia-smi shows it, or a UUID
   * @param gpus those that this process may use
   * @param visible the value of {@code CUDA_VISIBLE_DEVICES}, if it is set
   */
  public static int ordinal(String address, List<GpuInfo> gpus, @Nullable String visible) {
    return find(address, gpus, visible)
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "Spark gave the task GPU \"%s\", but the executor sees %s%s; have the discovery"
                            .formatted(
                                address,
                                gpus.stream().map(GpuInfo::uuid).toList(),
                                visible == null ? "" : ", with CUDA_VISIBLE_DEVICES=" + visible)
                        + " script print the UUIDs of the GPUs that the executor may use"))
        .ordinal();
  }

  private static Optional<GpuInfo> find(
      String address, List<GpuInfo> gpus, @Nullable String visible) {
    if (!address.matches("[0-9]{1,9}")) {
      String bare = withoutKind(address);
      return gpus.stream().filter(gpu -> withoutKind(gpu.uuid()).equalsIgnoreCase(bare)).findAny();
    }
    if (visible == null) {
      return gpus.stream()
          .sorted(Comparator.comparing(GpuInfo::busId))
          .skip(Integer.parseInt(address))
          .findFirst();
    }
    List<String> listed = Arrays.stream(visible.split(",", -1)).map(String::strip).toList();
    // A scheduler that grants one GPU by its UUID leaves no doubt which is meant.
    int place = visible.matches("(GPU|MIG)-[^,]*") ? 0 : listed.indexOf(address);
    return gpus.stream().filter(gpu -> gpu.ordinal() == place).findAny();
  }

  private static String withoutKind(String uuid) {
    return uuid.replaceFirst("^(GPU|MIG)-", "");
  }
}
