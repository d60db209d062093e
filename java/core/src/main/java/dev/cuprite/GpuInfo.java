package dev.cuprite;

import java.util.List;

/**
 * A GPU that this process may use.
 *
 * @param ordinal what to pass to {@link Device#gpu(int)}
 * @param name such as {@code NVIDIA H100 80GB HBM3}
 * @param uuid as nvidia-smi shows it
 * @param busId its PCI address
 * @param computeCapabilityMajor 9 for compute capability 9.0
 * @param computeCapabilityMinor 0 for compute capability 9.0
 * @param totalBytes its memory
 * @param multiprocessors how many it has
 * @param maxThreadsPerBlock over all dimensions
 * @param maxSharedBytesPerBlock static and dynamic together
 * @param maxBlockDimensions threads along x, y and z
 * @param maxGridDimensions blocks along x, y and z
 */
public record GpuInfo(
    int ordinal,
    String name,
    String uuid,
    String busId,
    int computeCapabilityMajor,
    int computeCapabilityMinor,
    long totalBytes,
    int multiprocessors,
    int maxThreadsPerBlock,
    int maxSharedBytesPerBlock,
    List<Integer> maxBlockDimensions,
    List<Integer> maxGridDimensions) {

  /** Keeps copies of the lists. */
  public GpuInfo {
    maxBlockDimensions = List.copyOf(maxBlockDimensions);
    maxGridDimensions = List.copyOf(maxGridDimensions);
  }

  /** The compute capability as compilers name it, such as {@code sm_90}. */
  public String architecture() {
    return "sm_" + computeCapabilityMajor + computeCapabilityMinor;
  }

  /** Reads what {@code encode} in probe.rs writes. */
  static GpuInfo decode(String text) {
    List<String> lines = text.lines().toList();
    List<Integer> numbers = lines.stream().skip(4).map(Integer::valueOf).toList();
    return new GpuInfo(
        numbers.get(0),
        lines.get(0),
        lines.get(1),
        lines.get(2),
        numbers.get(1),
        numbers.get(2),
        Long.parseLong(lines.get(3)),
        numbers.get(3),
        numbers.get(4),
        numbers.get(5),
        numbers.subList(6, 9),
        numbers.subList(9, 12));
  }
}
