package dev.cuprite;

import java.nio.file.Path;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Gives the native side its compiler settings, and the bundled NVRTC once that is needed. */
final class Compilers {
  private static final String NVRTC_SETTING = "cuprite.nvrtc";
  private static final String CACHE_SETTING = "cuprite.kernelCacheMiB";
  private static final String DEFAULT_CACHE_MIB = "512";

  /** Null until no installed NVRTC suits, because unpacking it writes over 100 MB. */
  private static @Nullable String bundled;

  private Compilers() {}

  /** Runs something that may compile, and again if it failed for want of the bundled NVRTC. */
  static <T> T run(Supplier<T> work) {
    boolean hadBundled = configure();
    try {
      return work.get();
    } catch (CompileException e) {
      if (hadBundled || !addBundledIfNeeded()) {
        throw e;
      }
      return work.get();
    }
  }

  /** Returns whether the bundled NVRTC is now among those tried. */
  static synchronized boolean addBundledIfNeeded() {
    if (bundled == null && ProgramNative.lacksNvrtc()) {
      unpackBundled();
    }
    return configure();
  }

  /** Returns whether the bundled NVRTC is among those tried. */
  static synchronized boolean configure() {
    Native.load();
    String nvrtc = System.getProperty(NVRTC_SETTING, "");
    if (nvrtc.equals("bundled")) {
      unpackBundled();
      // With no jar, the message for a missing NVRTC names the setting and the dependency.
      nvrtc = bundled == null ? nvrtc : bundled;
    }
    ProgramNative.configure(
        NativeLibrary.cacheFolder().toString(),
        cacheBytes(),
        nvrtc.isEmpty() ? null : nvrtc,
        bundled);
    return bundled != null;
  }

  private static void unpackBundled() {
    bundled = NativeLibrary.bundledNvrtc().map(Path::toString).orElse(null);
  }

  private static long cacheBytes() {
    String mebibytes = System.getProperty(CACHE_SETTING, DEFAULT_CACHE_MIB);
    try {
      return Integer.toUnsignedLong(Integer.parseUnsignedInt(mebibytes)) << 20;
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException(
          CACHE_SETTING + " is \"" + mebibytes + "\"; give a whole number, or 0 for no cache", e);
    }
  }
}
