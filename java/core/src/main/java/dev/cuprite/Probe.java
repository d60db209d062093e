package dev.cuprite;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Optional;

/**
 * What this machine offers, layer by layer: the PCI bus, the driver, each GPU, NVRTC and the CPU
 * device. Where a layer is missing, it says which and what to do.
 */
public final class Probe {
  /** What {@link ProgramNative#probe} gives, in order; the GPUs follow. Absent values are empty. */
  private enum Field {
    TEXT,
    JSON,
    PROBLEM,
    DRIVER_CUDA_VERSION,
    NVRTC_VERSION,
    NVRTC_PROBLEM,
    CPU_PROBLEM
  }

  private final List<String> fields;
  private final List<GpuInfo> gpus;

  private Probe(String... fields) {
    this.fields = List.of(fields);
    this.gpus = this.fields.stream().skip(Field.values().length).map(GpuInfo::decode).toList();
  }

  /** Looks at the machine. Needs no driver or toolkit, prints nothing and never throws. */
  public static Probe run() {
    try {
      boolean hadBundled = Compilers.configure();
      Probe probe = new Probe(ProgramNative.probe());
      boolean again =
          !hadBundled && probe.nvrtcProblem().isPresent() && Compilers.addBundledIfNeeded();
      return again ? new Probe(ProgramNative.probe()) : probe;
    } catch (RuntimeException | LinkageError e) {
      String problem =
          e instanceof CupriteException ? String.valueOf(e.getMessage()) : e.toString();
      String json = "{\n  \"problem\": " + quote(problem) + ",\n  \"gpus\": []\n}";
      return new Probe("Cuprite     unusable: " + problem, json, problem, "", "", problem, problem);
    }
  }

  /** The GPUs that this process may use, by ordinal. */
  public List<GpuInfo> gpus() {
    return gpus;
  }

  /** Why no GPU can be used, and what to do. Present exactly if {@link #gpus} is empty. */
  public Optional<String> problem() {
    return optional(Field.PROBLEM);
  }

  /** The newest CUDA version that the driver supports, such as {@code 13.0}. */
  public Optional<String> driverCudaVersion() {
    return optional(Field.DRIVER_CUDA_VERSION);
  }

  /** The version of the NVRTC that compiles source for the first GPU, such as {@code 12.9}. */
  public Optional<String> nvrtcVersion() {
    return optional(Field.NVRTC_VERSION);
  }

  /** Why source cannot be compiled for a GPU. Precompiled programs load all the same. */
  public Optional<String> nvrtcProblem() {
    return optional(Field.NVRTC_PROBLEM);
  }

  /** Why the CPU device cannot run kernels. */
  public Optional<String> cpuProblem() {
    return optional(Field.CPU_PROBLEM);
  }

  /** The whole report as a JSON object. */
  public String toJson() {
    return get(Field.JSON);
  }

  /** The whole report, for people. */
  @Override
  public String toString() {
    return get(Field.TEXT);
  }

  @SuppressWarnings("EnumOrdinal") // The order is the protocol.
  private String get(Field field) {
    return fields.get(field.ordinal());
  }

  private Optional<String> optional(Field field) {
    return Optional.of(get(field)).filter(text -> !text.isEmpty());
  }

  /** For the one report that is made without the native library. */
  private static String quote(String text) {
    return text.chars()
        .mapToObj(
            c -> c < ' ' || c == '"' || c == '\\' ? "\\u%04x".formatted(c) : Character.toString(c))
        .collect(joining("", "\"", "\""));
  }
}
