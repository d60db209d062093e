package dev.cuprite.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cuprite.Device;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs a static method that takes a {@link Device} in a JVM of its own, under JNI checks. */
final class ChildJvm {
  private ChildJvm() {}

  /** Fails unless the child ends with this status and no JNI warning. Returns what it printed. */
  static String run(Class<?> owner, String method, String device, int status, String... options)
      throws IOException, InterruptedException {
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
    Path output = Files.createTempFile("cuprite-child", ".txt");
    Process child =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
    try {
      int actual = child.waitFor();
      String printed = Files.readString(output);
      assertThat(actual).as("the exit status after:%n%s", printed).isEqualTo(status);
      assertThat(printed)
          .doesNotContain("WARNING in native", "WARNING: JNI", "Warning:", "panicked");
      return printed;
    } catch (InterruptedException timedOut) {
      System.err.println("The child that did not end had printed:\n" + Files.readString(output));
      throw timedOut;
    } finally {
      child.destroyForcibly();
      Files.delete(output);
    }
  }

  public static void main(String[] arguments) throws ReflectiveOperationException {
    Class.forName(arguments[0])
        .getDeclaredMethod(arguments[1], Device.class)
        .invoke(null, Device.open(arguments[2]));
  }
}
