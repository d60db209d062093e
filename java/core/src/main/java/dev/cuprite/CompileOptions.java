package dev.cuprite;

import static java.util.Objects.requireNonNull;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** How to compile a source. Immutable: each {@code with} method gives a changed copy. */
public final class CompileOptions {
  private static final CompileOptions DEFAULTS =
      new CompileOptions("kernel.cu", Map.of(), Map.of(), List.of(), List.of(), false);

  private final String name;
  private final Map<String, String> defines;
  private final Map<String, String> headers;
  private final List<String> includePaths;
  private final List<String> instances;
  private final boolean fastMath;

  private CompileOptions(
      String name,
      Map<String, String> defines,
      Map<String, String> headers,
      List<String> includePaths,
      List<String> instances,
      boolean fastMath) {
    this.name = name;
    this.defines = defines;
    this.headers = headers;
    this.includePaths = includePaths;
    this.instances = instances;
    this.fastMath = fastMath;
  }

  /** C++17 with exact math, and nothing defined. */
  public static CompileOptions defaults() {
    return DEFAULTS;
  }

  /** Sets the file name that the compiler's messages show. */
  public CompileOptions withName(String name) {
    requireNonNull(name, "name");
    return new CompileOptions(name, defines, headers, includePaths, instances, fastMath);
  }

  /** Defines a macro as 1. */
  public CompileOptions withDefine(String macro) {
    return withDefine(macro, "1");
  }

  /** Defines a macro as a number. */
  public CompileOptions withDefine(String macro, long value) {
    return withDefine(macro, Long.toString(value));
  }

  /** Defines a macro, such as {@code TILE} or {@code SQUARE(x)}, as one line of text. */
  public CompileOptions withDefine(String macro, String value) {
    Map<String, String> more = plus(defines, requireNonNull(macro, "macro"), value);
    return new CompileOptions(name, more, headers, includePaths, instances, fastMath);
  }

  /** Adds a header that is in no file. It is found before those in the include paths. */
  public CompileOptions withHeader(String includeName, String text) {
    Map<String, String> more = plus(headers, requireNonNull(includeName, "includeName"), text);
    return new CompileOptions(name, defines, more, includePaths, instances, fastMath);
  }

  /** Adds a folder to search for headers, after those added before. */
  public CompileOptions withIncludePath(Path folder) {
    List<String> more = plus(includePaths, folder.toFile().getAbsolutePath());
    return new CompileOptions(name, defines, headers, more, instances, fastMath);
  }

  /**
   * Compiles an instance of a template kernel, such as {@code sum<float,256>}, with the rest of the
   * program. That saves a compile when it is looked up, and it always shares the program's
   * variables.
   */
  public CompileOptions withInstance(String kernel) {
    List<String> more = plus(instances, requireNonNull(kernel, "kernel"));
    return new CompileOptions(name, defines, headers, includePaths, more, fastMath);
  }

  /** Trades accuracy for speed, as nvcc's {@code --use_fast_math} does. */
  public CompileOptions withFastMath(boolean fastMath) {
    return new CompileOptions(name, defines, headers, includePaths, instances, fastMath);
  }

  @Override
  public String toString() {
    return String.format(
        "%s (defines %s, headers %s, include paths %s, instances %s, fast math %s)",
        name, defines, headers.keySet(), includePaths, instances, fastMath);
  }

  /** The source and these options as (tag, key, value) triples, which programs.rs reads. */
  String[] encode(String source) {
    List<String> triples =
        new ArrayList<>(List.of("source", name, requireNonNull(source, "source")));
    defines.forEach((macro, value) -> triples.addAll(List.of("define", macro, value)));
    headers.forEach((header, text) -> triples.addAll(List.of("header", header, text)));
    includePaths.forEach(folder -> triples.addAll(List.of("path", folder, "")));
    instances.forEach(kernel -> triples.addAll(List.of("instance", kernel, "")));
    if (fastMath) {
      triples.addAll(List.of("fast math", "", ""));
    }
    return triples.toArray(new String[0]);
  }

  private static Map<String, String> plus(Map<String, String> map, String key, String value) {
    Map<String, String> copy = new LinkedHashMap<>(map);
    copy.put(key, requireNonNull(value, key));
    return copy;
  }

  private static List<String> plus(List<String> list, String item) {
    List<String> copy = new ArrayList<>(list);
    copy.add(item);
    return copy;
  }
}
