package dev.cuprite.packaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleDescriptor.Requires;
import java.lang.module.ModuleFinder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Projects outside the checkout that depend on Cuprite. */
class ConsumerTest {
  private static final List<String> GRADLE =
      List.of(
          System.getProperty("packaging.gradle"),
          "--no-daemon",
          "-Dorg.gradle.jvmargs=-Xmx768m -XX:TieredStopAtLevel=1",
          "installDist");

  @TempDir Path temp;
  private Path project;

  @BeforeEach
  void copyProject() throws Exception {
    project = temp.resolve("consumer");
    new Child("cp", "-r", Dist.ROOT.resolve("tests/packaging/consumer"), project).run().succeeded();
  }

  @Test
  void theCoreIsASmallModuleWithNoDependency() throws Exception {
    ModuleDescriptor module = ModuleFinder.of(Dist.JAR).find("dev.cuprite").get().descriptor();
    assertThat(module.requires())
        .filteredOn(required -> !required.modifiers().contains(Requires.Modifier.STATIC))
        .extracting(Requires::name)
        .containsExactly("java.base");
    assertThat(Dist.artifact("cuprite", ".pom")).content().doesNotContain("<dependency>");
    assertThat(Files.size(Dist.JAR)).isLessThan(8_000_000);
  }

  @Test
  void sourcesAndJavadocArePublished() throws Exception {
    try (ZipFile sources = new ZipFile(Dist.artifact("cuprite", "-sources.jar").toFile());
        ZipFile javadoc = new ZipFile(Dist.artifact("cuprite", "-javadoc.jar").toFile())) {
      assertThat(sources.getEntry("dev/cuprite/Device.java")).isNotNull();
      assertThat(javadoc.getEntry("dev.cuprite/dev/cuprite/Device.html")).isNotNull();
    }
  }

  @Test
  void gradleTakesItFromTheRepository() throws Exception {
    new Child(GRADLE, repository("-P")).in(project).run().succeeded();
    assertRuns("build/install/consumer/lib/*");
  }

  @Test
  void mavenTakesItFromTheRepository() throws Exception {
    assumeTrue(Child.isInstalled("mvn"), "Maven is not installed");
    // Maven's plugins stay between runs; the last run's Cuprite must not.
    Path local = Path.of(System.getProperty("packaging.work"), "maven");
    new Child("rm", "-rf", local.resolve("dev/cuprite")).run().succeeded();
    new Child("mvn", "--batch-mode", "-Dmaven.repo.local=" + local, repository("-D"), "compile")
        .in(project)
        .run()
        .succeeded();
    assertRuns("target/classes:" + local.resolve(Dist.REPOSITORY.relativize(Dist.JAR)));
  }

  @Test
  void gradleBuildsItFromAGitUrl() throws Exception {
    assumeTrue(Files.exists(Dist.ROOT.resolve(".git")), "This is not a git checkout");
    // A repository of the working tree, so that changes are tested before they are committed.
    Path origin = temp.resolve("cuprite.git");
    List<Object> git = List.of("git", "--git-dir", origin, "--work-tree", Dist.ROOT);
    List<String> author = List.of("-c", "user.name=test", "-c", "user.email=test@example.com");
    new Child("git", "init", "--bare", "--initial-branch=main", origin).run().succeeded();
    new Child(git, "add", "--all").run().succeeded();
    new Child(git, author, "commit", "--no-gpg-sign", "--no-verify", "-m", "Test")
        .run()
        .succeeded();

    new Child(GRADLE, "-PcupriteGit=" + origin.toUri())
        // The same code unoptimised: optimising it all again would take minutes.
        .with("CARGO_PROFILE_RELEASE_OPT_LEVEL", 0)
        .with("CARGO_PROFILE_RELEASE_LTO", "off")
        .with("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", 16)
        .in(project)
        .run()
        .succeeded();
    assertRuns("build/install/consumer/lib/*");
  }

  private static List<String> repository(String flag) {
    return List.of(
        flag + "cupriteRepository=" + Dist.REPOSITORY.toUri(),
        flag + "cupriteVersion=" + Dist.VERSION);
  }

  private void assertRuns(String classPath) throws Exception {
    for (String java : Dist.javas()) {
      Child squares = new Child(java, "-cp", classPath, "Squares").in(project);
      assertThat(squares.run().succeeded().out()).isEqualTo("[1, 4, 9]\n");
    }
  }
}
