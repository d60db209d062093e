package dev.cuprite.tests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cuprite.CompileException;
import dev.cuprite.Device;
import dev.cuprite.NoDeviceException;
import dev.cuprite.junit.OnEachDevice;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Compiles and runs each Java block of the README and the manual that is not marked a fragment. */
@OnEachDevice
class DocsTest {
  private static final Pattern BLOCK = Pattern.compile("(?ms)^ *```java *\\R(.*?)^ *```");

  /** On one line, so that errors have the page's line numbers. A field lets a block hide it. */
  private static final String OPENING =
      "import dev.cuprite.*; import java.util.*; import java.nio.*; import java.nio.file.*;"
          + " import java.time.*; public class Example { static Device device;"
          + " public static void run(Device given) throws Exception { device = given;";

  record Example(String page, int line, String code) {
    @Override
    public String toString() {
      return page + ":" + line;
    }
  }

  static List<Example> examples() throws IOException {
    Path docs = Path.of(System.getProperty("cuprite.docs"));
    List<Example> examples = new ArrayList<>();
    try (Stream<Path> manual = Files.walk(docs)) {
      for (Path page :
          Stream.concat(Stream.of(docs.resolveSibling("README.md")), manual.sorted())
              .filter(file -> file.toString().endsWith(".md") && Files.exists(file))
              .toList()) {
        String text = Files.readString(page);
        for (Matcher block = BLOCK.matcher(text); block.find(); ) {
          int line = (int) text.substring(0, block.start(1)).lines().count() + 1;
          examples.add(new Example(page.getFileName().toString(), line, block.group(1)));
        }
      }
    }
    return examples;
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("examples")
  void compilesAndRuns(Example example, Device device, @TempDir Path folder) throws Throwable {
    Path source = folder.resolve("Example.java");
    Files.writeString(source, OPENING + "\n".repeat(example.line() - 1) + example.code() + "}}");
    ByteArrayOutputStream errors = new ByteArrayOutputStream();
    String classPath = System.getProperty("java.class.path");
    int status =
        ToolProvider.getSystemJavaCompiler()
            .run(
                null,
                errors,
                errors,
                "-proc:none",
                "-encoding",
                "UTF-8",
                "-cp",
                classPath,
                source.toString());
    assertThat(status).as(errors.toString(Charset.defaultCharset())).isZero();
    try (URLClassLoader loader =
        new URLClassLoader(new URL[] {folder.toUri().toURL()}, getClass().getClassLoader())) {
      loader.loadClass("Example").getMethod("run", Device.class).invoke(null, device);
    } catch (InvocationTargetException e) {
      if (e.getCause() instanceof NoDeviceException none) {
        Assumptions.abort("the example opens a GPU: " + none.getMessage());
      }
      if (e.getCause() instanceof CompileException failure
          && failure.getMessage().contains("needs NVRTC, and none is installed")) {
        Assumptions.abort(failure.getMessage());
      }
      throw e.getCause();
    }
  }
}
