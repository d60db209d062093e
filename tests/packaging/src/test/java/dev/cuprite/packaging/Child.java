package dev.cuprite.packaging;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** A process to run, with its output kept. */
final class Child {
  record Result(int status, String out, String err) {
    Result succeeded() {
      assertThat(status).as("exit status after:%n%s%s", out, err).isZero();
      return this;
    }

    /** What a process that must fail said about it. */
    String failure() {
      assertThat(status).as("exit status after:%n%s%s", out, err).isEqualTo(1);
      return err;
    }
  }

  private final ProcessBuilder builder = new ProcessBuilder();

  /** Takes words, paths, and lists of them. */
  Child(Object... command) {
    Arrays.stream(command).forEach(this::add);
    builder.environment().keySet().removeAll(List.of("XDG_CACHE_HOME", "JAVA_TOOL_OPTIONS"));
  }

  private void add(Object word) {
    if (word instanceof List<?> words) {
      words.forEach(this::add);
    } else {
      builder.command().add(word.toString());
    }
  }

  Child in(Path folder) {
    builder.directory(folder.toFile());
    return this;
  }

  Child with(String variable, Object value) {
    builder.environment().put(variable, value.toString());
    return this;
  }

  Child without(String variable) {
    builder.environment().remove(variable);
    return this;
  }

  Result run() throws IOException, InterruptedException {
    Path out = Files.createTempFile("child", ".out");
    Path err = Files.createTempFile("child", ".err");
    Process process = builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
    try {
      // Long enough to build Cuprite on a small, busy machine.
      assertThat(process.waitFor(30, MINUTES)).as("%s ended", builder.command()).isTrue();
      return new Result(process.exitValue(), Files.readString(out), Files.readString(err));
    } finally {
      process.destroyForcibly();
      Files.delete(out);
      Files.delete(err);
    }
  }

  static boolean isInstalled(String program) {
    return Arrays.stream(System.getenv("PATH").split(":"))
        .anyMatch(folder -> Files.isExecutable(Path.of(folder, program)));
  }
}
