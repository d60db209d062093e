package dev.cuprite.gradle;

import org.gradle.api.file.ConfigurableFileCollection;
import org.gradle.api.file.DirectoryProperty;
import org.gradle.api.provider.ListProperty;
import org.gradle.api.provider.MapProperty;
import org.gradle.api.provider.Property;
import org.gradle.api.tasks.Classpath;
import org.gradle.api.tasks.Input;
import org.gradle.api.tasks.Internal;

/** The {@code cuprite { }} block. */
public abstract class KernelSettings {
  /** For Gradle. */
  public KernelSettings() {}

  /** The package for files that are in no subfolder: by default the project's group. */
  @Input
  public abstract Property<String> getPackageName();

  /** The cards to make machine code for, such as {@code sm_90}. */
  @Input
  public abstract ListProperty<String> getArchitectures();

  /** Whether to build with no NVIDIA software; {@code -Pcuprite.cpuOnly} sets it too. */
  @Input
  public abstract Property<Boolean> getCpuOnly();

  /** Macros for every file. A value is a string or a number. */
  @Input
  public abstract MapProperty<String, Object> getDefines();

  /** Folders to search for headers, after the source folder. */
  @Classpath // The one kind of input whose order counts.
  public abstract ConfigurableFileCollection getIncludePaths();

  /** Whether to trade accuracy for speed. */
  @Input
  public abstract Property<Boolean> getFastMath();

  /** Template instances, each as {@code FILE=KERNEL}; {@link #instances} adds to it. */
  @Input
  public abstract ListProperty<String> getInstances();

  /** The toolkit whose NVRTC and headers are used. With none, NVRTC comes as a dependency. */
  @Internal
  public abstract DirectoryProperty getToolkit();

  /** Compiles instances of a file's template kernels: {@code instances('sum.cu', 'sum<float>')}. */
  public void instances(String file, String... kernels) {
    for (String kernel : kernels) {
      getInstances().add(file + "=" + kernel);
    }
  }
}
