package dev.cuprite.gradle;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.gradle.testkit.runner.TaskOutcome.FROM_CACHE;
import static org.gradle.testkit.runner.TaskOutcome.SUCCESS;
import static org.gradle.testkit.runner.TaskOutcome.UP_TO_DATE;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.jar.JarFile;
import org.gradle.testkit.runner.GradleRunner;
import org.gradle.testkit.runner.TaskOutcome;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CupritePluginTest {
  private static final Path REPOSITORY = Path.of(System.getProperty("cuprite.repository"));

  private static final String SAXPY =
      """
      #include "scale.cuh"
      extern "C" __global__ void saxpy(int n, float a, const float* x, float* y) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += SCALE * a * x[i];
      }
      """;

  private static final String MAIN =
      """
      package com.acme;
      import dev.cuprite.*;
      public class Main {
        public static void main(String[] arguments) {
          try (Device device = Device.any(); Saxpy kernels = Saxpy.load(device);
               var x = device.upload(new float[] {1, 2}); var y = device.upload(new float[] {10, 20})) {
            kernels.saxpy(device.queue(), Grid.cover(2), 2, 3f, x, y);
            device.queue().batch(commands -> kernels.saxpy(commands, Grid.cover(2), 2, 1f, x, y));
            System.out.println(java.util.Arrays.toString(y.toArray()));
          }
        }
      }
      """;

  @TempDir Path project;
  @TempDir Path buildCache;

  @BeforeEach
  void writeProject() throws IOException {
    write(
        "settings.gradle",
        """
        pluginManagement.repositories.maven { url = uri('%1$s') }
        dependencyResolutionManagement.repositories { maven { url = uri('%1$s') }; mavenCentral() }
        buildCache.local.directory = file('%2$s')
        rootProject.name = 'app'
        """
            .formatted(REPOSITORY, buildCache));
    write("gradle.properties", "org.gradle.daemon.idletimeout=20000\n");
    write(
        "build.gradle",
        """
        plugins { id 'application'; id 'dev.cuprite' version '%s' }
        group = 'com.acme'
        application.mainClass = 'com.acme.Main'
        compileJava.options.compilerArgs += ['-Xlint:all', '-Werror']
        """
            .formatted(System.getProperty("cuprite.version")));
    write("src/main/cuda/saxpy.cu", SAXPY);
    write("src/main/cuda/scale.cuh", "#define SCALE 1");
    write("src/main/java/com/acme/Main.java", MAIN);
  }

  @Test
  void theJarHoldsMachineCodeAndRuns() throws IOException {
    assumeTrue(System.getenv("CUDA_HOME") != null, "no CUDA toolkit is installed");
    assertThat(gradle("jar", "run").build().getOutput()).contains("[14.0, 28.0]");
    assertThat(packed("com/acme/Saxpy.cuprite")).contains("\177ELF", ".entry saxpy", "SCALE 1");
  }

  @Test
  void withNoToolkitNvrtcComesAsADependency() throws IOException {
    assumeTrue(Files.exists(REPOSITORY.resolve("dev/cuprite/cuprite-nvrtc")), "it was not built");
    configure("cuprite { toolkit.convention(provider { null }); architectures = ['sm_86'] }");
    gradle("jar").build();
    assertThat(packed("com/acme/Saxpy.cuprite")).contains(".target sm_86");
  }

  @Test
  void cpuOnlyNeedsNoNvidiaSoftwareAndFollowsChanges() throws IOException {
    configure("cuprite.toolkit = file('nowhere')");
    write("src/main/cuda/other.cu", "__global__ void other() {}");
    assertThat(cpuOnly("jar", "run").build().getOutput()).contains("[14.0, 28.0]");
    assertThat(packed("com/acme/Saxpy.cuprite")).doesNotContain("\177ELF");
    assertThat(compileCuda()).isEqualTo(UP_TO_DATE);

    Path other = project.resolve("build/generated/cuprite/main/resources/com/acme/Other.cuprite");
    var written = Files.getLastModifiedTime(other);
    write("src/main/cuda/scale.cuh", "#define SCALE 2");
    assertThat(cpuOnly("run").build().getOutput()).contains("[18.0, 36.0]");
    assertThat(Files.getLastModifiedTime(other)).isEqualTo(written);

    Files.delete(project.resolve("src/main/cuda/other.cu"));
    assertThat(compileCuda()).isEqualTo(SUCCESS);
    assertThat(other).doesNotExist();
    assertThat(project.resolve("build/generated/cuprite/main/java/com/acme/Other.java"))
        .doesNotExist();
  }

  @Test
  void anotherCheckoutTakesTheResultFromTheBuildCache(@TempDir Path elsewhere) throws IOException {
    assertThat(compileCuda()).isEqualTo(SUCCESS);
    project = elsewhere;
    writeProject();
    assertThat(compileCuda()).isEqualTo(FROM_CACHE);
  }

  @Test
  void errorsNameTheFileAndLine() throws IOException {
    write("src/main/cuda/scale.cuh", "\n\n#define SCALE 1\nint wrong = missing;");
    write("src/main/cuda/lib/second.cu", "\n__global__ void k() { nope(); }");
    Path sources = project.toRealPath().resolve("src/main/cuda");
    String[] places = {sources + "/scale.cuh:4:", sources + "/lib/second.cu:2:"};
    assertThat(cpuOnly("compileCuda").buildAndFail().getOutput()).contains(places);
    assumeTrue(System.getenv("CUDA_HOME") != null, "no CUDA toolkit is installed");
    assertThat(gradle("compileCuda").buildAndFail().getOutput()).contains(places);
  }

  @Test
  void javacChecksTheArguments() throws IOException {
    write(
        "src/main/java/com/acme/Main.java", MAIN.replace("new float[] {1, 2}", "new int[] {1, 2}"));
    assertThat(cpuOnly("compileJava").buildAndFail().getOutput())
        .contains("DeviceBuffer<int[]> cannot be converted to DeviceBuffer<float[]>");
  }

  @Test
  void settingsAndAwkwardNamesReachTheClass() throws IOException {
    configure(
        """
        cuprite {
          defines.put('WIDTH', 4)
          includePaths.from('headers')
          instances 'org/other/grid.cu', 'ns::sum<double,4>'
        }
        """);
    write("headers/pair.h", "struct Pair { int a[WIDTH]; };");
    write(
        "src/main/cuda/org/other/grid.cu",
        """
        #include <pair.h>
        __global__ void native(Pair pair, bool final, unsigned long long grid, const void* any) {}
        namespace ns { template <class T, int N> __global__ void sum(T* out) {} }
        """);
    cpuOnly("classes").build();
    Path java = project.resolve("build/generated/cuprite/main/java/org/other/Grid.java");
    assertThat(Files.readString(java))
        .contains(" native_(", "Struct pair", "boolean final_", "long grid_", "DeviceBuffer<?> any")
        .contains(" nsSumDouble4(", "DeviceBuffer<double[]> out");
  }

  @Test
  void mistakesInTheLayoutAreNamed() throws IOException {
    configure("cuprite.instances 'absent.cu', 'k<int>'");
    write("src/main/cuda/Saxpy.cu", "#include \"../outside.h\"");
    write("src/main/outside.h", "");
    assertThat(cpuOnly("compileCuda").buildAndFail().getOutput())
        .contains("absent.cu=k<int> names no .cu file", "both become the class Saxpy")
        .contains("outside.h, which the build does not watch");
  }

  private TaskOutcome compileCuda() {
    return cpuOnly("compileCuda", "--build-cache").build().task(":compileCuda").getOutcome();
  }

  private GradleRunner cpuOnly(String... arguments) {
    List<String> all = new ArrayList<>(List.of(arguments));
    all.add("-Pcuprite.cpuOnly");
    return gradle(all.toArray(new String[0]));
  }

  private GradleRunner gradle(String... arguments) {
    List<String> all = new ArrayList<>(List.of(arguments));
    all.addAll(List.of("--configuration-cache", "--warning-mode=fail"));
    return GradleRunner.create()
        .withTestKitDir(new File(System.getProperty("cuprite.gradleHome")))
        .withProjectDir(project.toFile())
        .withArguments(all);
  }

  private String packed(String name) throws IOException {
    try (JarFile jar = new JarFile(project.resolve("build/libs/app.jar").toFile())) {
      return new String(jar.getInputStream(jar.getEntry(name)).readAllBytes(), ISO_8859_1);
    }
  }

  private void configure(String script) throws IOException {
    Files.writeString(project.resolve("build.gradle"), script + "\n", StandardOpenOption.APPEND);
  }

  private void write(String name, String text) throws IOException {
    Path file = project.resolve(name);
    Files.createDirectories(file.getParent());
    Files.writeString(file, text);
  }
}
