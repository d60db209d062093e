package dev.cuprite;

import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Finds a folder whose content no other user can have written, or can replace later. */
final class PrivateFolder {
  static final String SETTING = "cuprite.cache.dir";

  /** For a container with one user, whose only volume is open to all. */
  private static final String TRUST_PARENTS = "cuprite.cache.trustParents";

  static final FileAttribute<?> OWNER_ONLY =
      PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));

  private static final int TYPE = 0170000;
  private static final int DIRECTORY = 0040000;
  private static final int STICKY = 01000;
  private static final int OTHERS_ANY = 0077;
  private static final int OTHERS_WRITE = 0022;

  /** Says why a folder will not do, in words for the user. */
  static final class Refusal extends IOException {
    Refusal(String reason) {
      super(reason);
    }
  }

  private record Entry(int owner, int mode) {
    static Entry of(Path path, LinkOption... options) throws IOException {
      Map<String, Object> found = Files.readAttributes(path, "unix:uid,mode", options);
      return new Entry(
          (Integer) Objects.requireNonNull(found.get("uid")),
          (Integer) Objects.requireNonNull(found.get("mode")));
    }
  }

  private PrivateFolder() {}

  /** The folders to try, best first. A setting is obeyed or fails; it is never passed over. */
  static List<Path> candidates() {
    String name = "cuprite-" + Integer.toUnsignedString(user());
    String setting = System.getProperty(SETTING, "");
    if (!setting.isEmpty()) {
      try {
        return List.of(Path.of(setting, name).toAbsolutePath());
      } catch (InvalidPathException e) {
        throw new CupriteException("-D" + SETTING + " is not a path: " + e.getMessage(), e);
      }
    }
    String[] parents = {
      System.getenv("XDG_CACHE_HOME"),
      System.getProperty("user.home") + "/.cache",
      System.getProperty("java.io.tmpdir"),
      System.getenv("XDG_RUNTIME_DIR"),
      "/var/tmp",
      "/dev/shm"
    };
    List<Path> folders = new ArrayList<>();
    for (String parent : parents) {
      // A user with no entry in /etc/passwd has the home "?".
      if (parent != null && parent.startsWith("/")) {
        try {
          folders.add(Path.of(parent, name));
        } catch (InvalidPathException e) {
          // The JVM's locale cannot spell this folder; the next may do.
        }
      }
    }
    return folders;
  }

  /** Creates the folder if need be, checks it, and returns its path with no link in it. */
  static Path claim(Path candidate) throws IOException {
    int user = user();
    Path parent = Objects.requireNonNull(candidate.getParent());
    if (!Files.isDirectory(parent)) {
      Files.createDirectories(parent, OWNER_ONLY);
    }
    parent = parent.toRealPath();
    if (!Boolean.getBoolean(TRUST_PARENTS)) {
      checkParents(parent, user);
    }
    Path folder = parent.resolve(candidate.getFileName());
    try {
      Files.createDirectory(folder, OWNER_ONLY);
    } catch (FileAlreadyExistsException e) {
      // Whoever made it, it is judged below.
    }
    Entry entry = Entry.of(folder, LinkOption.NOFOLLOW_LINKS);
    if ((entry.mode() & TYPE) != DIRECTORY) {
      throw new Refusal("it is a link or a file");
    }
    if (entry.owner() != user) {
      throw new Refusal("it belongs to another user");
    }
    if ((entry.mode() & OTHERS_ANY) != 0) {
      throw new Refusal("it is open to other users, so delete it");
    }
    if (!Files.isWritable(folder)) {
      throw new Refusal("it is read-only");
    }
    return folder;
  }

  /** Whoever can rename a folder above ours can swap ours between the check and the load. */
  private static void checkParents(Path parent, int user) throws IOException {
    for (Path above = parent; above != null; above = above.getParent()) {
      Entry entry = Entry.of(above);
      boolean open = (entry.mode() & OTHERS_WRITE) != 0 && (entry.mode() & STICKY) == 0;
      if (open || (entry.owner() != user && entry.owner() != 0)) {
        throw new Refusal(
            "other users can change " + above + ", which -D" + TRUST_PARENTS + "=true accepts");
      }
    }
  }

  private static int user() {
    try {
      return Entry.of(Path.of("/proc/self")).owner();
    } catch (IOException e) {
      throw new CupriteException("Cuprite needs /proc to be mounted.", e);
    }
  }
}
