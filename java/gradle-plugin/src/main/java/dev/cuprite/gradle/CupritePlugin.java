package dev.cuprite.gradle;

import java.io.File;
import java.util.List;
import java.util.ResourceBundle;
import javax.lang.model.SourceVersion;
import org.gradle.api.Plugin;
import org.gradle.api.Project;
import org.gradle.api.artifacts.Configuration;
import org.gradle.api.plugins.JavaPlugin;
import org.gradle.api.provider.Provider;
import org.gradle.api.provider.ProviderFactory;
import org.gradle.api.tasks.SourceSet;
import org.gradle.api.tasks.SourceSetContainer;
import org.gradle.api.tasks.TaskProvider;

/** Compiles each source set's {@code cuda} folder into its classes and resources. */
public final class CupritePlugin implements Plugin<Project> {
  private static final String VERSION =
      ResourceBundle.getBundle("dev.cuprite.gradle.plugin").getString("version");

  /** The first of each generation from Turing to Blackwell, as code runs on the rest of its own. */
  private static final List<String> ARCHITECTURES =
      List.of("sm_75", "sm_80", "sm_90", "sm_100", "sm_120");

  /** For Gradle. */
  public CupritePlugin() {}

  @Override
  public void apply(Project project) {
    project.getPluginManager().apply(JavaPlugin.class);
    KernelSettings settings = project.getExtensions().create("cuprite", KernelSettings.class);
    setDefaults(project, settings);

    project.getDependencies().add("implementation", artifact("cuprite"));
    // The generated classes have Cuprite's types in their signatures.
    project
        .getPluginManager()
        .withPlugin(
            "java-library", plugin -> project.getDependencies().add("api", artifact("cuprite")));

    Configuration compiler = compiler(project, settings);
    project
        .getExtensions()
        .getByType(SourceSetContainer.class)
        .all(sources -> addTask(project, sources, settings, compiler));
  }

  private static void setDefaults(Project project, KernelSettings settings) {
    ProviderFactory providers = project.getProviders();
    Provider<String> group = project.provider(() -> project.getGroup().toString());
    settings.getPackageName().convention(group.filter(SourceVersion::isName).orElse(""));
    settings.getArchitectures().convention(ARCHITECTURES);
    Provider<String> cpuOnly = providers.gradleProperty("cuprite.cpuOnly");
    settings.getCpuOnly().convention(cpuOnly.map(value -> !value.equals("false")).orElse(false));
    settings.getFastMath().convention(false);
    Provider<File> toolkit =
        providers
            .environmentVariable("CUDA_HOME")
            .orElse("/usr/local/cuda")
            .map(File::new)
            .filter(folder -> !Toolkits.nvrtcFiles(folder).isEmpty());
    settings.getToolkit().convention(project.getLayout().dir(toolkit));
  }

  private static Configuration compiler(Project project, KernelSettings settings) {
    Configuration compiler = project.getConfigurations().create("cupriteCompiler");
    compiler.setCanBeConsumed(false);
    project.getDependencies().add(compiler.getName(), artifact("cuprite-codegen"));
    compiler.withDependencies(
        dependencies -> {
          if (!settings.getCpuOnly().get() && !settings.getToolkit().isPresent()) {
            dependencies.add(project.getDependencies().create(artifact("cuprite-nvrtc")));
          }
        });
    return compiler;
  }

  private static void addTask(
      Project project, SourceSet sources, KernelSettings settings, Configuration compiler) {
    String name = sources.getName();
    TaskProvider<CompileKernels> task =
        project.getTasks().register(sources.getCompileTaskName("cuda"), CompileKernels.class);
    task.configure(
        kernels -> {
          kernels.setDescription("Compiles the " + name + " CUDA kernels.");
          kernels
              .getSourceFolder()
              .convention(project.getLayout().getProjectDirectory().dir("src/" + name + "/cuda"));
          kernels.getSettings().convention(settings);
          kernels.getCompilerClasspath().from(compiler);
          kernels
              .getOutputFolder()
              .convention(project.getLayout().getBuildDirectory().dir("generated/cuprite/" + name));
        });
    sources.getJava().srcDir(task.flatMap(kernels -> kernels.getOutputFolder().dir("java")));
    sources
        .getResources()
        .srcDir(task.flatMap(kernels -> kernels.getOutputFolder().dir("resources")));
  }

  private static String artifact(String name) {
    return "dev.cuprite:" + name + ":" + VERSION;
  }
}
