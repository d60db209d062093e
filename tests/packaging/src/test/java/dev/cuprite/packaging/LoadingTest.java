package dev.cuprite.packaging;

import static dev.cuprite.packaging.Dist.JAR;
import static dev.cuprite.packaging.Dist.JAVA;
import static dev.cuprite.packaging.Dist.PROGRAMS;
import static dev.cuprite.packaging.Dist.program;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cuprite.packaging.Child.Result;
import dev.cuprite.packaging.Programs.Answer;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The ways in which applications package and start the library. */
class LoadingTest {
  private static final String JAVAS = "dev.cuprite.packaging.Dist#javas";
  private static final Result QUIET_ANSWER = new Result(0, "42\n", "");

  @TempDir Path temp;

  @ParameterizedTest
  @MethodSource(JAVAS)
  void runsQuietlyOnTheClassPath(String java) throws Exception {
    assertThat(new Child(java, program(Answer.class, JAR)).run()).isEqualTo(QUIET_ANSWER);
  }

  @ParameterizedTest
  @MethodSource(JAVAS)
  void runsQuietlyOnTheModulePath(String java) throws Exception {
    assertThat(asModule(java, "--enable-native-access=dev.cuprite")).isEqualTo(QUIET_ANSWER);
  }

  @Test
  void deniedNativeAccessNamesTheFlag() throws Exception {
    Result result = asModule(Dist.newJava(), "--illegal-native-access=deny");
    assumeFalse(result.err().contains("Unrecognized option"), "JNI is restricted from JDK 24 on");
    assertThat(result.failure()).contains("--enable-native-access=dev.cuprite");
  }

  @ParameterizedTest
  @MethodSource(JAVAS)
  void classLoadersComeAndGo(String java) throws Exception {
    Result result = new Child(java, program(Programs.Redeploy.class, ""), PROGRAMS, JAR).run();
    assertThat(result).isEqualTo(new Result(0, "42\n".repeat(4), ""));
  }

  @Test
  void runsNestedInAFatJar() throws Exception {
    Path fat = temp.resolve("fat.jar");
    try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(fat))) {
      out.putNextEntry(new ZipEntry("lib/cuprite.jar"));
      Files.copy(JAR, out);
    }
    assertThat(new Child(JAVA, program(Programs.Nested.class, fat)).run()).isEqualTo(QUIET_ANSWER);
  }

  @Test
  void relocationIsNamed() throws Exception {
    // A name of the same length keeps the class files valid.
    UnaryOperator<String> relocate =
        text -> text.replace("dev/cuprite", "org/example").replace("dev.cuprite", "org.example");
    Path jar = repackage(relocate, ".class", relocate);
    Path main = temp.resolve("Main.java");
    Files.writeString(
        main, "class Main { public static void main(String[] a) { org.example.Device.cpu(); } }");
    assertThat(new Child(JAVA, "-cp", jar, main).run().failure())
        .contains("relocated to org.example", "Exclude dev.cuprite");
  }

  @Test
  void droppedNativeFilesAreNamed() throws Exception {
    Path jar = repackage(name -> name.replace("META-INF/cuprite", "elsewhere"), "", text -> text);
    assertThat(new Child(JAVA, program(Answer.class, jar)).run().failure())
        .contains("Keep META-INF/cuprite/");
  }

  @Test
  void aLibraryFilteredAsTextIsNamed() throws Exception {
    Path jar = repackage(name -> name, ".so", text -> text.replace("\n", "\r\n"));
    Child child = new Child(JAVA, "-Dcuprite.cache.dir=" + temp, program(Answer.class, jar));
    assertThat(child.run().failure()).contains("libcuprite.so is damaged", "unfiltered");
  }

  @Test
  void anotherPlatformIsNamedByTheProbe() throws Exception {
    Child child = new Child(JAVA, "-Dos.arch=aarch64", program(Programs.Problem.class, JAR));
    assertThat(child.run().succeeded().out()).contains("Linux x86-64", "aarch64");
  }

  @Test
  void noDriverNoCardAndAStubAreToldApart() throws Exception {
    String driver = System.getProperty("packaging.driver");
    Path stub = Path.of(driver).resolveSibling("targets/x86_64-linux/lib/stubs/libcuda.so");
    assumeFalse(driver.isEmpty(), "No driver library: install micromamba");
    assumeFalse(Files.exists(Path.of("/proc/driver/nvidia")), "This machine has a driver");
    Files.copy(stub, temp.resolve("libcuda.so.1"));

    List<String> reasons = new ArrayList<>();
    for (Object libraries : List.of("", driver, temp)) {
      Child child = new Child(JAVA, program(Programs.Problem.class, JAR));
      Result result = child.with("LD_LIBRARY_PATH", libraries).run().succeeded();
      String first = result.out().substring(0, result.out().length() / 2);
      assertThat(result).isEqualTo(new Result(0, first + first, ""));
      reasons.add(first);
    }
    assertThat(reasons).doesNotHaveDuplicates().doesNotContain("none\n");
    assertThat(reasons.get(2)).contains("stub");
  }

  @Test
  void theNvrtcJarServesAHostWithNoToolkit() throws Exception {
    Path nvrtc = Dist.artifact("cuprite-nvrtc", ".jar");
    assumeTrue(Files.exists(nvrtc), "cuprite-nvrtc was left out of the build");
    String without = reportWithNoToolkit(JAR);
    assumeFalse(without.matches("(?s).*/libnvrtc\\.so.*"), "This machine has an NVRTC");

    assertThat(without).contains("cuprite-nvrtc");
    assertThat(reportWithNoToolkit(JAR + ":" + nvrtc)).contains("12.9", temp.toString());
    try (Stream<Path> files = Files.walk(temp)) {
      assertThat(files.map(file -> file.getFileName().toString())).contains("LICENSE");
    }
  }

  private String reportWithNoToolkit(Object jars) throws Exception {
    return new Child(JAVA, "-Dcuprite.cache.dir=" + temp, program(Programs.Report.class, jars))
        .without("CUDA_HOME")
        .without("LD_LIBRARY_PATH")
        .run()
        .succeeded()
        .out();
  }

  private static Result asModule(String java, Object options) throws Exception {
    List<Object> module = List.of("-p", JAR, "--add-modules", "dev.cuprite");
    return new Child(java, options, module, "-cp", PROGRAMS, Answer.class.getName()).run();
  }

  /** Copies the jar, renaming its entries and editing those whose names have the suffix. */
  private Path repackage(UnaryOperator<String> rename, String suffix, UnaryOperator<String> edit)
      throws IOException {
    Path jar = temp.resolve("repackaged.jar");
    try (ZipInputStream in = new ZipInputStream(Files.newInputStream(JAR));
        ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(jar))) {
      out.setLevel(0);
      for (ZipEntry entry; (entry = in.getNextEntry()) != null; ) {
        String content = new String(in.readAllBytes(), ISO_8859_1);
        out.putNextEntry(new ZipEntry(rename.apply(entry.getName())));
        String edited = entry.getName().endsWith(suffix) ? edit.apply(content) : content;
        // A channel writes in pieces; -Xcheck:jni would copy one large array for each deflate call.
        Channels.newChannel(out).write(ISO_8859_1.encode(edited));
      }
    }
    return jar;
  }
}
