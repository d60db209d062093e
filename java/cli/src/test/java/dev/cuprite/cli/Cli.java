package dev.cuprite.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cuprite.Probe;
import java.io.ByteArrayOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** A run of the tool inside this JVM. */
record Cli(int status, String out, String err) {
  /** For {@code @MethodSource}: the values of {@code --device} that this machine has. */
  static final String DEVICES = "dev.cuprite.cli.Cli#devices";

  static List<String> devices() {
    return Probe.run().gpus().isEmpty() ? List.of("cpu") : List.of("cpu", "gpu");
  }

  static Path sharedData(String name) {
    Path file = Path.of(System.getProperty("cuprite.shared", "shared"), "data", name);
    assumeTrue(Files.exists(file), file + " is absent");
    return file;
  }

  static Cli piped(Object... args) {
    return run(false, args);
  }

  static Cli onTerminal(Object... args) {
    return run(true, args);
  }

  private static Cli run(boolean terminal, Object... args) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ByteArrayOutputStream err = new ByteArrayOutputStream();
    String[] words = Arrays.stream(args).map(Object::toString).toArray(String[]::new);
    int status = Main.run(words, out, err, terminal);
    return new Cli(status, out.toString(UTF_8), err.toString(UTF_8));
  }

  /** The lines printed by a run that must have succeeded. */
  List<String> lines() {
    assertThat(err).isEmpty();
    assertThat(status).isZero();
    return out.lines().toList();
  }

  /** The one line printed by a run that must have refused its input. */
  String refusal() {
    assertThat(status).as(err).isEqualTo(2);
    assertThat(out).isEmpty();
    assertThat(err).hasLineCount(1).startsWith("cuprite: ");
    return err;
  }
}
