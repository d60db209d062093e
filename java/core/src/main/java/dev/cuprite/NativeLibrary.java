package dev.cuprite;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Brings the native files in our jars to a private folder, and loads the library from there. */
final class NativeLibrary {
  private static final String PLATFORM = "linux-x86_64";
  private static final String LIBRARY = "libcuprite.so";
  private static final String HELPER = "cuprite-helper";

  /** A system property, as nothing else is shared by all class loaders. */
  private static final String LOADED_IN_THIS_JVM = "cuprite.internal.loaded";

  private record Installation(Path folder, Payload payload, Path library) {}

  private static @Nullable Installation installation;
  private static @Nullable Path nvrtc;
  private static boolean loaded;

  private NativeLibrary() {}

  /** Loads the library once. A failure gives the remedy, and the next call tries again. */
  static synchronized void load() {
    if (loaded) {
      return;
    }
    Path library = installation().library();
    try {
      if (!loadInPlace(library)) {
        loadCopy(library);
      }
    } catch (IOException | UnsatisfiedLinkError e) {
      throw new CupriteException(
          "Cuprite could not load its native library, which needs Linux with glibc 2.28 or newer"
              + " (not musl) and a folder that allows programs (-D"
              + PrivateFolder.SETTING
              + "=FOLDER): "
              + e.getMessage(),
          e);
    } catch (IllegalCallerException e) {
      Module module = NativeLibrary.class.getModule();
      throw new CupriteException(
          "This JVM denies Cuprite native access. Start it with --enable-native-access="
              + (module.isNamed() ? module.getName() : "ALL-UNNAMED"),
          e);
    }
    loaded = true;
  }

  /** The program that runs the CPU device's kernels, unpacked again if it has been cleaned away. */
  static synchronized Path helper() {
    Installation installed = installation();
    try {
      return installed.payload().unpack(HELPER, cacheFolder());
    } catch (IOException e) {
      throw unusable(List.of(installed.folder() + ": " + e));
    }
  }

  /** A folder that only this user can reach, from which code can be run. */
  static synchronized Path cacheFolder() {
    Path folder = installation().folder();
    try {
      // A cleaner of temporary files may have removed it, and another user taken its name.
      return PrivateFolder.claim(folder);
    } catch (IOException e) {
      throw unusable(List.of(folder + ": " + e.getMessage()));
    }
  }

  /** The folder with the libraries of the cuprite-nvrtc jar, if present; the first call unpacks. */
  static synchronized Optional<Path> bundledNvrtc() {
    if (nvrtc == null) {
      try {
        Payload payload = Payload.find("nvrtc-" + PLATFORM);
        nvrtc = payload == null ? null : payload.unpackAll(cacheFolder());
      } catch (IOException e) {
        throw unusable(List.of(installation().folder() + ": " + e));
      }
    }
    return Optional.ofNullable(nvrtc);
  }

  /** Only a JVM's first class loader may use the file itself: each needs its own native state. */
  private static boolean loadInPlace(Path library) {
    if (System.setProperty(LOADED_IN_THIS_JVM, "true") != null) {
      return false;
    }
    try {
      System.load(library.toString());
      return true;
    } catch (UnsatisfiedLinkError e) {
      // The application may have reset the system properties. Any other cause fails the copy too.
      return false;
    }
  }

  private static void loadCopy(Path library) throws IOException {
    Path copy = Files.createTempFile(library.getParent(), "libcuprite", ".so");
    try {
      Files.copy(library, copy, REPLACE_EXISTING);
      System.load(copy.toString());
    } finally {
      Files.deleteIfExists(copy);
    }
  }

  private static Installation installation() {
    if (installation == null) {
      installation = install(payload());
    }
    return installation;
  }

  private static Installation install(Payload payload) {
    List<String> refusals = new ArrayList<>();
    for (Path candidate : PrivateFolder.candidates()) {
      try {
        Path folder = PrivateFolder.claim(candidate);
        return new Installation(folder, payload, payload.unpack(LIBRARY, folder));
      } catch (IOException e) {
        refusals.add(candidate + ": " + (e instanceof PrivateFolder.Refusal ? e.getMessage() : e));
      }
    }
    throw unusable(refusals);
  }

  private static Payload payload() {
    String platform = System.getProperty("os.name") + " " + System.getProperty("os.arch");
    if (!platform.equals("Linux amd64")) {
      throw new CupriteException(
          "Cuprite runs on Linux x86-64, and this is "
              + platform
              + ". Use WSL2 on Windows, and an x86-64 Linux container elsewhere.");
    }
    // In pieces, or the tool that relocates the package would rewrite this name too.
    String original = String.join(".", "dev", "cuprite");
    if (!NativeLibrary.class.getPackageName().equals(original)) {
      throw new CupriteException(
          "Cuprite was relocated to "
              + NativeLibrary.class.getPackageName()
              + ", where its native library cannot find it. Exclude "
              + original
              + " from relocation.");
    }
    Payload payload = Payload.find(PLATFORM);
    if (payload == null) {
      throw new CupriteException(
          "Cuprite's native files are missing. Keep META-INF/cuprite/ when repackaging its jar.");
    }
    return payload;
  }

  private static CupriteException unusable(List<String> refusals) {
    return new CupriteException(
        "Cuprite has no folder for its native files ("
            + String.join("; ", refusals)
            + "). Name one that is writable and allows programs with -D"
            + PrivateFolder.SETTING
            + "=FOLDER.");
  }
}
