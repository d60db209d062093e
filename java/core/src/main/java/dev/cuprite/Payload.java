package dev.cuprite;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * Native files in a jar, under {@code META-INF/cuprite/NAME/}. Their index holds a hash of them
 * all, which names the folder they unpack to, and then a line of name and CRC for each. The CRC
 * finds damage; it is the private folder that keeps other users out.
 */
final class Payload {
  /** How many versions stay unpacked; those unused for longest go first. */
  private static final int VERSIONS_KEPT = 16;

  private final String name;
  private final String version;
  private final Map<String, Long> checksums = new HashMap<>();

  private Payload(String name, String[] index) {
    this.name = name;
    version = index[0];
    for (int line = 1; line < index.length; line++) {
      String[] fields = index[line].split(" ", 2);
      checksums.put(fields[0], Long.parseLong(fields[1]));
    }
  }

  /** Returns the payload of this name, or null if no jar has it. */
  static @Nullable Payload find(String name) {
    try (InputStream index = open(name, "index")) {
      return index == null
          ? null
          : new Payload(name, new String(index.readAllBytes(), UTF_8).split("\n", -1));
    } catch (IOException e) {
      throw new CupriteException("Cuprite could not read its own jar: " + e, e);
    }
  }

  /** Unpacks every file, and returns their folder. */
  Path unpackAll(Path privateFolder) throws IOException {
    for (String file : checksums.keySet()) {
      unpack(file, privateFolder);
    }
    return privateFolder.resolve(name).resolve(version);
  }

  /** Returns the path of an intact, runnable copy of a file. Safe across processes. */
  Path unpack(String file, Path privateFolder) throws IOException {
    Path versions = privateFolder.resolve(name);
    Path folder = versions.resolve(version);
    if (!folder.toFile().setLastModified(System.currentTimeMillis())) {
      Files.createDirectories(folder, PrivateFolder.OWNER_ONLY);
      removeOldVersions(versions);
    }
    Path target = folder.resolve(file);
    if (!Files.isExecutable(target) || !isIntact(file, target)) {
      write(file, folder);
    }
    return target;
  }

  private void write(String file, Path folder) throws IOException {
    Path partial = Files.createTempFile(folder, file, ".part", PrivateFolder.OWNER_ONLY);
    try {
      if (!Files.isExecutable(partial)) {
        throw new PrivateFolder.Refusal("it is mounted noexec");
      }
      try (InputStream in = open(name, file);
          OutputStream out = Files.newOutputStream(partial)) {
        if (in != null) {
          in.transferTo(out);
        }
      }
      if (!isIntact(file, partial)) {
        throw new CupriteException(
            file
                + " is damaged or missing in Cuprite's jar. When repackaging the jar, copy"
                + " META-INF/cuprite/ whole and unfiltered.");
      }
      Files.move(partial, folder.resolve(file), ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  private boolean isIntact(String file, Path copy) throws IOException {
    CRC32 crc = new CRC32();
    try (InputStream in = new FileInputStream(copy.toFile())) {
      byte[] chunk = new byte[1 << 16];
      for (int length; (length = in.read(chunk)) > 0; ) {
        crc.update(chunk, 0, length);
      }
    }
    return Objects.equals(checksums.get(file), crc.getValue());
  }

  /** Does what it can: another process may be removing the same files. */
  private static void removeOldVersions(Path versions) {
    Map<File, Long> lastUse = new HashMap<>();
    for (File folder : children(versions.toFile())) {
      lastUse.put(folder, folder.lastModified());
    }
    if (lastUse.size() <= VERSIONS_KEPT) {
      return;
    }
    lastUse.entrySet().stream()
        .sorted(Map.Entry.comparingByValue(Comparator.reverseOrder()))
        .skip(VERSIONS_KEPT)
        .forEach(
            old -> {
              for (File file : children(old.getKey())) {
                file.delete();
              }
              old.getKey().delete();
            });
  }

  private static File[] children(File folder) {
    return Objects.requireNonNullElse(folder.listFiles(), new File[0]);
  }

  private static @Nullable InputStream open(String name, String file) {
    String resource = "META-INF/cuprite/" + name + "/" + file;
    // In a named module the first call searches that module alone.
    InputStream own = Payload.class.getResourceAsStream("/" + resource);
    ClassLoader loader = Payload.class.getClassLoader();
    return own != null || loader == null ? own : loader.getResourceAsStream(resource);
  }
}
