package dev.cuprite.codegen;

import java.nio.file.Path;
import javax.lang.model.SourceVersion;

/** The class for one source file. The package is empty for the unnamed one. */
record ClassName(String packageName, String simple) {
  /** {@code com/acme/word_count.cu} gives {@code com.acme.WordCount}. */
  static ClassName of(Path file, String topLevelPackage) {
    Path folder = file.getParent();
    String packageName = folder == null ? topLevelPackage : folder.toString().replace('/', '.');
    if (!packageName.isEmpty() && !SourceVersion.isName(packageName)) {
      throw new IllegalArgumentException(
          "%s would be in the package \"%s\", which is not a Java name"
              .formatted(file, packageName));
    }
    String simple = JavaNames.upperCamel(file.getFileName().toString().replaceFirst("\\.cu$", ""));
    if (!SourceVersion.isName(simple)) {
      throw new IllegalArgumentException(
          file + " gives no Java class name; rename it to start with a letter");
    }
    return new ClassName(packageName, simple);
  }

  /** Where its files go, without an extension. */
  String path() {
    return packageName.isEmpty() ? simple : packageName.replace('.', '/') + "/" + simple;
  }
}
