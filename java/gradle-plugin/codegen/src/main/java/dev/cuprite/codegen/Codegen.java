package dev.cuprite.codegen;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cuprite.CompileOptions;
import dev.cuprite.CupriteException;
import dev.cuprite.PrecompiledProgram;
import java.io.IOException;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/**
 * Precompiles a folder of {@code .cu} files and writes a Java class for each. It is a program of
 * its own so that any build tool can run it, and no build daemon loads NVRTC.
 */
@Command(
    name = "cuprite-codegen",
    description = "Precompiles .cu files and writes a class for each.")
public final class Codegen implements Callable<Integer> {
  /** The start of a message: {@code k.cu(3):} from NVRTC, {@code k.cu:3:} from other compilers. */
  private static final Pattern PLACE =
      Pattern.compile("^([^\\s:(][^:(\\n]*)(?:\\((\\d+)\\)|:(\\d+)):", Pattern.MULTILINE);

  @Parameters(index = "0", paramLabel = "SOURCES", description = "the folder of .cu files")
  private Path sources = Path.of("");

  @Parameters(index = "1", paramLabel = "OUTPUT", description = "gets java/ and resources/")
  private Path output = Path.of("");

  @Option(names = "--package", description = "for the files that are in no subfolder")
  private String packageName = "";

  @Option(names = "--architecture", split = ",", description = "such as sm_90; none for CPU only")
  private List<String> architectures = new ArrayList<>();

  @Option(names = "--include", description = "a folder of headers")
  private List<Path> includePaths = new ArrayList<>();

  @Option(names = "--define", description = "NAME=VALUE")
  private Map<String, String> defines = new LinkedHashMap<>();

  @Option(names = "--instance", description = "FILE=KERNEL, such as sum.cu=sum<float,256>")
  private List<String> instances = new ArrayList<>();

  @Option(names = "--fast-math")
  private boolean fastMath;

  private final Map<Path, byte[]> generated = new TreeMap<>();
  private final Map<String, Path> classes = new HashMap<>();

  Codegen() {}

  /** Exits with 1 if a file does not compile, having printed the reasons to standard error. */
  public static void main(String[] arguments) {
    System.exit(new CommandLine(new Codegen()).setExpandAtFiles(false).execute(arguments));
  }

  @Override
  public Integer call() throws IOException {
    sources = sources.toAbsolutePath().normalize();
    List<Path> files =
        filesUnder(sources).stream().filter(file -> file.toString().endsWith(".cu")).toList();
    List<String> errors = new ArrayList<>();
    for (String instance : instances) {
      if (files.stream().noneMatch(file -> instance.startsWith(instancePrefix(file)))) {
        errors.add("The template instance " + instance + " names no .cu file in " + sources);
      }
    }
    for (Path file : files) {
      try {
        generate(file);
      } catch (CupriteException | IllegalArgumentException e) {
        errors.add(locate(String.valueOf(e.getMessage()), file));
      }
    }
    errors.stream().distinct().forEach(System.err::println);
    if (!errors.isEmpty()) {
      return 1;
    }
    writeChanges();
    return 0;
  }

  private void generate(Path file) throws IOException {
    ClassName name = ClassName.of(sources.relativize(file), packageName);
    Path rival = classes.put(name.path(), file);
    if (rival != null) {
      throw new IllegalArgumentException(
          "%s and %s would both become the class %s; rename one"
              .formatted(rival, file, name.simple()));
    }
    String source = new String(Files.readAllBytes(file), UTF_8);
    PrecompiledProgram program = PrecompiledProgram.compile(source, options(file), architectures);
    checkIncludes(file, program);
    if (!program.log().isBlank()) {
      System.err.println(locate(program.log().strip(), file));
    }
    String java = new ClassWriter(name, source, program.kernels()).write();
    generated.put(output.resolve("java/" + name.path() + ".java"), java.getBytes(UTF_8));
    generated.put(output.resolve("resources/" + name.path() + ".cuprite"), program.toBytes());
  }

  private CompileOptions options(Path file) {
    CompileOptions options =
        CompileOptions.defaults().withName(file.getFileName().toString()).withFastMath(fastMath);
    for (Path folder : searched(file)) {
      options = options.withIncludePath(folder);
    }
    for (Map.Entry<String, String> define : defines.entrySet()) {
      options = options.withDefine(define.getKey(), define.getValue());
    }
    String prefix = instancePrefix(file);
    for (String instance : instances) {
      if (instance.startsWith(prefix)) {
        options = options.withInstance(instance.substring(prefix.length()));
      }
    }
    return options;
  }

  private String instancePrefix(Path file) {
    return sources.relativize(file) + "=";
  }

  private List<Path> searched(Path file) {
    return Stream.concat(Stream.of(file.getParent(), sources), includePaths.stream())
        .distinct()
        .toList();
  }

  /** A build tool watches only the folders it named, and would miss a change anywhere else. */
  private void checkIncludes(Path file, PrecompiledProgram program) throws IOException {
    List<Path> unwatched = new ArrayList<>(program.includedFiles());
    for (Path folder : searched(file)) {
      for (Path watched : unwatched.isEmpty() ? List.<Path>of() : filesUnder(folder)) {
        unwatched.remove(watched.toRealPath());
      }
    }
    if (!unwatched.isEmpty()) {
      throw new IllegalArgumentException(
          "%s includes %s, which the build does not watch; add its folder to includePaths"
              .formatted(file, unwatched.get(0)));
    }
  }

  /** Rewrites places as {@code /path/k.cu:3:}, which terminals and IDEs make links of. */
  private String locate(String log, Path file) {
    return PLACE.matcher(log).replaceAll(place -> Matcher.quoteReplacement(link(place, file)));
  }

  private String link(MatchResult place, Path file) {
    String line = place.group(2) != null ? place.group(2) : place.group(3);
    return searched(file).stream()
        .map(folder -> folder.resolve(place.group(1)).normalize())
        .filter(Files::isRegularFile)
        .findFirst()
        .map(path -> path + ":" + line + ":")
        .orElse(place.group());
  }

  /** Unchanged files keep their times. Only what an earlier run wrote is ever deleted. */
  private void writeChanges() throws IOException {
    Path resources = output.resolve("resources");
    for (Path old : filesUnder(resources)) {
      if (old.toString().endsWith(".cuprite") && !generated.containsKey(old)) {
        String java = resources.relativize(old).toString().replaceFirst("cuprite$", "java");
        Files.deleteIfExists(output.resolve("java").resolve(java));
        Files.delete(old);
      }
    }
    for (Map.Entry<Path, byte[]> entry : generated.entrySet()) {
      Path file = entry.getKey();
      if (!Files.exists(file) || !Arrays.equals(Files.readAllBytes(file), entry.getValue())) {
        Files.createDirectories(file.getParent());
        Files.write(file, entry.getValue());
      }
    }
  }

  private static List<Path> filesUnder(Path folder) throws IOException {
    if (!Files.isDirectory(folder)) {
      return List.of();
    }
    try (Stream<Path> paths = Files.walk(folder, FileVisitOption.FOLLOW_LINKS)) {
      return paths.filter(Files::isRegularFile).sorted().toList();
    }
  }
}
