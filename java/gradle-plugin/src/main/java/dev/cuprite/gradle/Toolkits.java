package dev.cuprite.gradle;

import java.io.File;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Tells a CUDA toolkit by its files, as the build daemon does not load Cuprite's library. */
final class Toolkits {
  private Toolkits() {}

  static List<File> nvrtcFiles(File toolkit) {
    return Stream.of("", "lib64", "lib", "targets/x86_64-linux/lib")
        .map(folder -> new File(toolkit, folder).listFiles())
        .filter(Objects::nonNull)
        .flatMap(Stream::of)
        .filter(file -> file.getName().startsWith("libnvrtc.so."))
        .toList();
  }
}
