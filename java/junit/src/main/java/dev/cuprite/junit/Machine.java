package dev.cuprite.junit;

import dev.cuprite.Probe;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The devices that tests may use, by the names that {@link dev.cuprite.Device#open} takes. */
final class Machine {
  static final String CPU = "cpu";

  private static final String SETTING = "cuprite.device";

  /** Probing starts the driver, which a run on the CPU device alone need not pay for. */
  private static final class Probed {
    static final Probe PROBE = Probe.run();
  }

  private Machine() {}

  /** The CPU device first, if it is among them. */
  static List<String> devices() {
    String chosen = System.getProperty(SETTING, "any");
    if (!chosen.equals("any")) {
      return List.of(chosen);
    }
    Stream<String> gpus = Probed.PROBE.gpus().stream().map(gpu -> "gpu:" + gpu.ordinal());
    return Stream.concat(Stream.of(CPU), gpus).toList();
  }

  static Optional<String> firstGpu() {
    return devices().stream().filter(name -> !name.equals(CPU)).findFirst();
  }

  static boolean allowsCpu() {
    return Set.of("any", CPU).contains(System.getProperty(SETTING, "any"));
  }

  static String whyNoCpu() {
    return "-D" + SETTING + "=" + System.getProperty(SETTING) + " rules it out";
  }

  static String whyNoGpu() {
    return CPU.equals(System.getProperty(SETTING))
        ? "-D" + SETTING + "=cpu rules it out"
        : Probed.PROBE.problem().orElseThrow();
  }
}
