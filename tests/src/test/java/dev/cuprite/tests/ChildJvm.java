package dev.cuprite.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cuprite.Device;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs a static method that takes a {@link Device} in a JVM of its own, under JNI checks. */
final class ChildJvm implements AutoCloseable {
  private final String name;
  private final Path output;
  private final Process process;

  /** Starts the child. Starting several before waiting for one hides their start-up times. */
  ChildJvm(Class<?> owner, String method, String device, String... options) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(
        List.of("-Xcheck:jni", "--enable-native-access=ALL-UNNAMED", "-XX:TieredStopAtLevel=1"));
    command.addAll(List.of(options));
    System.getProperties().stringPropertyNames().stream()
        .filter(name -> name.startsWith("cuprite."))
        .forEach(name -> command.add("-D" + name + "=" + System.getProperty(name)));
    command.addAll(List.of("-cp", System.getProperty("java.class.path")));
    command.addAll(List.of(ChildJvm.class.getName(), owner.getName(), method, device));
    name = method + List.of(options);
    output = Files.createTempFile("cuprite-child", ".txt");
    process =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
  }

  /** Starts a child, and waits as {@link #assertExits} does. */
  static String run(Class<?> owner, String method, String device, int status)
      throws IOException, InterruptedException {
    try (ChildJvm child = new ChildJvm(owner, method, device)) {
      return child.assertExits(status);
    }
  }

  /** Fails unless the child ends with this status and no JNI warning. Returns what it printed. */
  String assertExits(int status) throws IOException, InterruptedException {
    int actual = process.waitFor();
    String printed = Files.readString(output);
    assertThat(actual).as("the exit status of %s after:%n%s", name, printed).isEqualTo(status);
    assertThat(printed).doesNotContain("WARNING in native", "WARNING: JNI", "Warning:", "panicked");
    return printed;
  }

  @Override
  public void close() throws IOException {
    if (process.isAlive()) {
      process.destroyForcibly();
      System.err.println(name + " had not ended, and had printed:\n" + Files.readString(output));
    }
    Files.delete(output);
  }

  public static void main(String[] arguments) throws ReflectiveOperationException {
    Class.forName(arguments[0])
        .getDeclaredMethod(arguments[1], Device.class)
        .invoke(null, Device.open(arguments[2]));
  }
}
