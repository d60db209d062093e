package dev.cuprite.gradle;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import javax.inject.Inject;
import org.gradle.api.DefaultTask;
import org.gradle.api.GradleException;
import org.gradle.api.file.ConfigurableFileCollection;
import org.gradle.api.file.DirectoryProperty;
import org.gradle.api.file.FileTree;
import org.gradle.api.provider.Property;
import org.gradle.api.tasks.CacheableTask;
import org.gradle.api.tasks.Classpath;
import org.gradle.api.tasks.IgnoreEmptyDirectories;
import org.gradle.api.tasks.Input;
import org.gradle.api.tasks.InputFiles;
import org.gradle.api.tasks.Internal;
import org.gradle.api.tasks.Nested;
import org.gradle.api.tasks.OutputDirectory;
import org.gradle.api.tasks.PathSensitive;
import org.gradle.api.tasks.PathSensitivity;
import org.gradle.api.tasks.SkipWhenEmpty;
import org.gradle.api.tasks.TaskAction;
import org.gradle.process.ExecOperations;
import org.gradle.process.ExecResult;

/**
 * Precompiles a folder of {@code .cu} files and writes a Java class for each.
 *
 * <p>It hands over every file on every run. Cuprite's kernel cache knows which headers each file
 * includes, so only the files that a change reaches are compiled again.
 */
@CacheableTask
public abstract class CompileKernels extends DefaultTask {
  /** For Gradle. */
  public CompileKernels() {}

  /** The folder of {@code .cu} files and their headers. */
  @Internal
  public abstract DirectoryProperty getSourceFolder();

  /** How to compile. */
  @Nested
  public abstract Property<KernelSettings> getSettings();

  /** {@code cuprite-codegen} and what it needs. */
  @Classpath
  public abstract ConfigurableFileCollection getCompilerClasspath();

  /** Gets the classes in {@code java/}, and the compiled programs in {@code resources/}. */
  @OutputDirectory
  public abstract DirectoryProperty getOutputFolder();

  /** Everything in the source folder, as any of it may be included. */
  @InputFiles
  @SkipWhenEmpty
  @IgnoreEmptyDirectories
  @PathSensitive(PathSensitivity.RELATIVE)
  public FileTree getSources() {
    return getSourceFolder().getAsFileTree();
  }

  /** The toolkit's NVRTC files and their sizes, which tell its version wherever it is installed. */
  @Input
  public Map<String, Long> getToolkitVersion() {
    KernelSettings settings = getSettings().get();
    Map<String, Long> sizes = new TreeMap<>();
    if (!settings.getCpuOnly().get() && settings.getToolkit().isPresent()) {
      Toolkits.nvrtcFiles(settings.getToolkit().get().getAsFile())
          .forEach(library -> sizes.put(library.getName(), library.length()));
    }
    return sizes;
  }

  /** For Gradle. */
  @Inject
  @SuppressWarnings("JavaxInjectOnAbstractMethod") // Gradle implements it.
  protected abstract ExecOperations getExecOperations();

  /** Runs the compiler in a JVM of its own. */
  @TaskAction
  public void compile() {
    KernelSettings settings = getSettings().get();
    String nvrtc = settings.getToolkit().getAsFile().map(File::getPath).getOrElse("bundled");
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    ExecResult result =
        getExecOperations()
            .javaexec(
                java -> {
                  java.getMainClass().set("dev.cuprite.codegen.Codegen");
                  java.classpath(getCompilerClasspath());
                  java.jvmArgs("--enable-native-access=ALL-UNNAMED", "-XX:TieredStopAtLevel=1");
                  java.systemProperty("cuprite.nvrtc", nvrtc);
                  java.args(arguments(settings));
                  java.setErrorOutput(printed);
                  java.setIgnoreExitValue(true);
                });
    String log = printed.toString(UTF_8).strip();
    if (result.getExitValue() != 0) {
      throw new GradleException(log.isEmpty() ? "The compiler ended with " + result : log);
    }
    if (!log.isEmpty()) {
      getLogger().warn(log);
    }
  }

  private List<String> arguments(KernelSettings settings) {
    List<String> arguments = new ArrayList<>();
    arguments.add(getSourceFolder().get().getAsFile().getPath());
    arguments.add(getOutputFolder().get().getAsFile().getPath());
    arguments.add("--package=" + settings.getPackageName().get());
    arguments.add("--fast-math=" + settings.getFastMath().get());
    if (!settings.getCpuOnly().get()) {
      settings.getArchitectures().get().forEach(name -> arguments.add("--architecture=" + name));
    }
    settings.getIncludePaths().forEach(folder -> arguments.add("--include=" + folder));
    settings
        .getDefines()
        .get()
        .forEach((name, value) -> arguments.add("--define=" + name + "=" + value));
    settings.getInstances().get().forEach(instance -> arguments.add("--instance=" + instance));
    return arguments;
  }
}
