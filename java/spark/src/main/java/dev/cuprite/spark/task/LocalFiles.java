package dev.cuprite.spark.task;

import dev.cuprite.Input;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A split as files that the engine can read. Those that are elsewhere are copied, as far as the
 * split needs them, into sparse files: each byte keeps its offset, and the engine alone decides
 * which records are the split's.
 */
final class LocalFiles implements AutoCloseable {
  private static final int COPY_BYTES = 1 << 18;

  private final Split split;
  private final Format format;
  private final List<Path> copies = new ArrayList<>();
  private @Nullable Path folder;

  LocalFiles(Split split, Format format) {
    this.split = split;
    this.format = format;
  }

  Input fetch(Task task, Storage storage) {
    List<Path> paths = split.files().stream().flatMap(f -> storage.local(f).stream()).toList();
    if (paths.size() < split.files().size()) {
      split.files().forEach(file -> copy(task, storage, file));
      paths = copies;
    }
    return format.input(paths).split(split.from(), split.to()).numberedFrom(split.firstFile());
  }

  /** Puts the user's names for the files in place of the copies'. */
  String rename(String message) {
    for (int i = 0; i < copies.size(); i++) {
      message = message.replace(copies.get(i).toString(), split.files().get(i));
    }
    return message;
  }

  private void copy(Task task, Storage storage, String file) {
    // The byte before the split tells whether a record starts with it.
    long position = Math.max(0, split.from() - 1);
    try (InputStream in = storage.open(file, position);
        RandomAccessFile out = new RandomAccessFile(newCopy(storage).toFile(), "rw")) {
      out.seek(position);
      byte[] bytes = new byte[COPY_BYTES];
      for (int count; (count = in.read(bytes)) >= 0; position += count) {
        task.requireAlive();
        long past = position + 1 - split.to();
        for (int at = (int) Math.min(count, Math.max(0, -past)); at < count; at++) {
          if (format.suffices(bytes[at], past + at)) {
            out.write(bytes, 0, at + 1);
            return;
          }
        }
        out.write(bytes, 0, count);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(
          "cannot copy %s to %s: %s".formatted(file, storage.scratch(), e.getMessage()), e);
    }
  }

  private Path newCopy(Storage storage) throws IOException {
    if (folder == null) {
      folder = Files.createTempDirectory(storage.scratch(), "cuprite-split");
    }
    // The engine reads files in the order of their names.
    Path copy = folder.resolve(String.format(Locale.ROOT, "%010d", copies.size()));
    copies.add(copy);
    return copy;
  }

  @Override
  public void close() {
    try {
      for (Path copy : copies) {
        Files.deleteIfExists(copy);
      }
      if (folder != null) {
        Files.delete(folder);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
