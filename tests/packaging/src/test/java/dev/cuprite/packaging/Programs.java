package dev.cuprite.packaging;

import dev.cuprite.Device;
import dev.cuprite.DeviceBuffer;
import dev.cuprite.Grid;
import dev.cuprite.Probe;
import dev.cuprite.Program;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/** What the child JVMs run. */
public final class Programs {
  private Programs() {}

  /** Prints 42 by way of a kernel, which takes both the library and the helper. */
  public static final class Answer {
    private Answer() {}

    public static void main(String[] args) {
      try (Device device = Device.cpu();
          Program program = device.compile("__global__ void twice(int* x) { *x *= 2; }");
          DeviceBuffer<int[]> x = device.upload(new int[] {21})) {
        device.queue().launch(program.kernel("twice"), Grid.of(1, 1), x);
        System.out.println(x.toArray()[0]);
      }
    }
  }

  /** Prints why there is no GPU, as two probes in a row tell it. */
  public static final class Problem {
    private Problem() {}

    public static void main(String[] args) {
      System.out.println(Probe.run().problem().orElse("none"));
      System.out.println(Probe.run().problem().orElse("none"));
    }
  }

  /** Prints the whole probe. */
  public static final class Report {
    private Report() {}

    public static void main(String[] args) {
      System.out.println(Probe.run());
    }
  }

  /** Acts as an application server: two applications, then one is deployed again. */
  public static final class Redeploy {
    private Redeploy() {}

    public static void main(String[] paths) throws Exception {
      URL[] urls = {Path.of(paths[0]).toUri().toURL(), Path.of(paths[1]).toUri().toURL()};
      ClassLoader parent = ClassLoader.getPlatformClassLoader();
      URLClassLoader first = new URLClassLoader(urls, parent);
      try (URLClassLoader second = new URLClassLoader(urls, parent);
          URLClassLoader third = new URLClassLoader(urls, parent)) {
        answer(first);
        answer(second);
        first.close();
        first = null;
        System.gc();
        answer(second);
        answer(third);
      }
    }
  }

  /** Acts as a fat jar's launcher, for which Cuprite's jar is a stream and never a file. */
  public static final class Nested extends ClassLoader {
    private final Map<String, byte[]> entries = new HashMap<>();

    private Nested() throws IOException {
      super(getPlatformClassLoader());
      try (ZipInputStream jar = new ZipInputStream(getSystemResourceAsStream("lib/cuprite.jar"))) {
        for (ZipEntry entry; (entry = jar.getNextEntry()) != null; ) {
          entries.put(entry.getName(), jar.readAllBytes());
        }
      }
    }

    @Override
    public InputStream getResourceAsStream(String name) {
      byte[] bytes = entries.get(name);
      return bytes == null ? getSystemResourceAsStream(name) : new ByteArrayInputStream(bytes);
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
      try (InputStream in = getResourceAsStream(name.replace('.', '/') + ".class")) {
        if (in == null) {
          throw new ClassNotFoundException(name);
        }
        byte[] bytes = in.readAllBytes();
        return defineClass(name, bytes, 0, bytes.length);
      } catch (IOException e) {
        throw new ClassNotFoundException(name, e);
      }
    }

    public static void main(String[] args) throws Exception {
      answer(new Nested());
    }
  }

  private static void answer(ClassLoader loader) throws ReflectiveOperationException {
    Class<?> answer = loader.loadClass(Programs.class.getName() + "$Answer");
    Method main = answer.getMethod("main", String[].class);
    main.invoke(null, (Object) new String[0]);
  }
}
