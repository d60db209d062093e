package dev.cuprite.packaging;

import static org.junit.jupiter.api.Assumptions.assumeFalse;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** What the build published, and the JDKs to try it on. */
final class Dist {
  static final Path ROOT = Path.of(System.getProperty("packaging.root"));
  static final Path REPOSITORY = ROOT.resolve("build/dist/repo");
  static final String VERSION = System.getProperty("packaging.version");
  static final Path JAR = artifact("cuprite", ".jar");
  static final String JAVA = System.getProperty("java.home") + "/bin/java";

  /** The class path entry of {@link Programs}. */
  static final String PROGRAMS = System.getProperty("packaging.programs");

  private static final String NEW_JAVA = System.getProperty("packaging.newJava");

  private Dist() {}

  static Path artifact(String name, String suffix) {
    return REPOSITORY.resolve(Path.of("dev/cuprite", name, VERSION, name + "-" + VERSION + suffix));
  }

  static List<String> javas() {
    return Stream.of(JAVA, NEW_JAVA).filter(java -> !java.isEmpty()).distinct().toList();
  }

  static String newJava() {
    assumeFalse(NEW_JAVA.isEmpty(), "No JDK 22 or newer is installed");
    return NEW_JAVA;
  }

  /** The arguments of {@code java} that run one of the {@link Programs} with these jars. */
  static List<String> program(Class<?> main, Object jars) {
    return List.of(
        "-XX:TieredStopAtLevel=1",
        "--enable-native-access=ALL-UNNAMED",
        "-cp",
        PROGRAMS + ":" + jars,
        main.getName());
  }
}
