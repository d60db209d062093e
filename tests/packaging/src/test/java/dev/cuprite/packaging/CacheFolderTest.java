package dev.cuprite.packaging;

import static dev.cuprite.packaging.Dist.JAR;
import static dev.cuprite.packaging.Dist.JAVA;
import static dev.cuprite.packaging.Dist.program;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cuprite.packaging.Child.Result;
import dev.cuprite.packaging.Programs.Answer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Where the native files go, and what happens when that place is unfit or shared. */
class CacheFolderTest {
  private static final Result ANSWER = new Result(0, "42\n", "");

  @TempDir Path temp;
  private int user;
  private Path home;
  private Path tmp;

  /** Where the files go if all is well. */
  private Path preferred;

  @BeforeEach
  void makeFolders() throws IOException {
    user = (Integer) Files.getAttribute(temp, "unix:uid");
    home = folder(temp.resolve("home of a user"), "rwxr-xr-x");
    tmp = folder(temp.resolve("tmp"), "rwxr-xr-x");
    preferred = folder(home.resolve(".cache"), "rwxr-xr-x").resolve("cuprite-" + user);
  }

  @Test
  void theFolderIsPrivateAndHoldsEverything() throws Exception {
    assertThat(answer().run()).isEqualTo(ANSWER);
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(preferred)))
        .isEqualTo("rwx------");
    assertThat(find(preferred, "libcuprite.so")).hasSize(1);
    assertThat(tmp).isEmptyDirectory();
  }

  @Test
  void manyJvmsStartOnAnEmptyCache() throws Exception {
    ExecutorService starters = Executors.newCachedThreadPool();
    try {
      Callable<Result> start = () -> answer().run();
      for (Future<Result> result : starters.invokeAll(Collections.nCopies(6, start))) {
        assertThat(result.get()).isEqualTo(ANSWER);
      }
    } finally {
      starters.shutdown();
    }
    assertThat(find(preferred, ".part")).isEmpty();
  }

  @Test
  void damagedFilesAreReplaced() throws Exception {
    answer().run().succeeded();
    Path library = find(preferred, "libcuprite.so").get(0);
    Path helper = find(preferred, "cuprite-helper").get(0);
    byte[] intact = Files.readAllBytes(library);
    Files.write(library, Arrays.copyOf(intact, intact.length / 2));
    Files.write(helper, new byte[(int) Files.size(helper)]);

    assertThat(answer().run()).isEqualTo(ANSWER);
    assertThat(library).hasBinaryContent(intact);
  }

  @Test
  void aCompiledKernelIsReusedAndReplacedIfCutShort() throws Exception {
    answer().run().succeeded();
    List<Path> entries = find(preferred.resolve("kernels"), "");
    Path entry = entries.stream().filter(Files::isRegularFile).findFirst().orElseThrow();
    Object inode = Files.getAttribute(entry, "unix:ino");
    long size = Files.size(entry);
    assertThat(answer().run()).isEqualTo(ANSWER);
    assertThat(Files.getAttribute(entry, "unix:ino")).isEqualTo(inode);

    Files.write(entry, Arrays.copyOf(Files.readAllBytes(entry), (int) size / 2));
    assertThat(answer().run()).isEqualTo(ANSWER);
    assertThat(entry).hasSize(size);
  }

  @Test
  void oldVersionsAreRemoved() throws Exception {
    Path versions = folder(preferred, "rwx------").resolve("linux-x86_64");
    for (int age = 1; age <= 20; age++) {
      Path old = Files.createDirectories(versions.resolve("old" + age));
      Files.createFile(old.resolve("libcuprite.so"));
      Files.setLastModifiedTime(old, FileTime.fromMillis(1_000_000 - age * 1000L));
    }
    assertThat(answer().run()).isEqualTo(ANSWER);
    assertThat(versions.resolve("old15")).exists();
    assertThat(versions.resolve("old16")).doesNotExist();
  }

  @ParameterizedTest
  @CsvSource({"noexec, mounted noexec", "ro, Read-only", "size=64k, No space"})
  void anUnfitMountIsPassedOverOrNamed(String option, String reason) throws Exception {
    // The mount exists only in the child's own namespace.
    String script = "mount -t tmpfs -o mode=755,\"$1\" none \"$2\" && shift 2 && exec \"$@\"";
    List<Object> mounted = List.of("unshare", "-m", "sh", "-c", script, "sh", option, home);
    assumeTrue(
        Child.isInstalled("unshare") && new Child(mounted, "true").run().status() == 0,
        "This user may not mount file systems");

    assertThat(new Child(mounted, command()).run()).isEqualTo(ANSWER);
    assertThat(find(tmp, "libcuprite.so")).hasSize(1);
    assertThat(new Child(mounted, command("-Dcuprite.cache.dir=" + home)).run().failure())
        .contains(reason, "-Dcuprite.cache.dir");
  }

  @Test
  void aHomeThatCannotBeMadeIsPassedOver() throws Exception {
    home = Files.createFile(temp.resolve("file")).resolve("home");
    assertPassedOver("Not a directory");
  }

  @Test
  void aFolderOpenToOthersIsPassedOver() throws Exception {
    folder(preferred, "rwxrwxrwx");
    assertPassedOver("open to other users");
  }

  @Test
  void anotherUsersFolderIsPassedOver() throws Exception {
    assumeTrue(user == 0, "Only root can give a folder away");
    Files.setAttribute(folder(preferred, "rwx------"), "unix:uid", 12345);
    assertPassedOver("belongs to another user");
  }

  @Test
  void aLinkIsPassedOver() throws Exception {
    Files.createSymbolicLink(preferred, folder(temp.resolve("target"), "rwx------"));
    assertPassedOver("a link");
  }

  @Test
  void aParentThatOthersCanChangeIsPassedOverUnlessTrusted() throws Exception {
    folder(home, "rwxrwxrwx");
    assertPassedOver("other users can change " + home);

    assertThat(answer("-Dcuprite.cache.trustParents=true").run()).isEqualTo(ANSWER);
    assertThat(find(preferred, "libcuprite.so")).hasSize(1);
  }

  /** By default the next place serves; when the unfit one is asked for, the error says why not. */
  private void assertPassedOver(String reason) throws Exception {
    assertThat(answer().run()).isEqualTo(ANSWER);
    assertThat(find(temp, "libcuprite.so")).singleElement().matches(path -> path.startsWith(tmp));
    assertThat(answer("-Dcuprite.cache.dir=" + home + "/.cache").run().failure())
        .contains(reason, "-Dcuprite.cache.dir");
  }

  private Child answer(String... options) {
    return new Child(command(options));
  }

  private List<Object> command(String... options) {
    List<String> places = List.of("-Duser.home=" + home, "-Djava.io.tmpdir=" + tmp);
    return List.of(JAVA, places, List.of(options), program(Answer.class, JAR));
  }

  private static Path folder(Path path, String permissions) throws IOException {
    Files.createDirectories(path);
    return Files.setPosixFilePermissions(path, PosixFilePermissions.fromString(permissions));
  }

  private static List<Path> find(Path folder, String suffix) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      return files.filter(file -> file.toString().endsWith(suffix)).toList();
    }
  }
}
