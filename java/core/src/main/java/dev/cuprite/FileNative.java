package dev.cuprite;

import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The runtime's entry points for files; see {@link Native}. */
final class FileNative {
  /** In place of a position. */
  static final long REPLACE = -1;

  static final long APPEND = -2;

  private FileNative() {}

  /** The name by which native code opens a path. */
  static String name(Path path) {
    if (!path.getFileSystem().equals(FileSystems.getDefault())) {
      throw new IllegalArgumentException(
          path.toUri() + " is not in the default file system; copy it there first");
    }
    return path.toString().isEmpty() ? "." : path.toString();
  }

  /** Several paths as one string, each followed by a NUL. */
  static String names(List<Path> paths) {
    StringBuilder joined = new StringBuilder();
    for (Path path : paths) {
      joined.append(name(path)).append('\0');
    }
    return joined.toString();
  }

  static native long read(
      long queue,
      long buffer,
      long offset,
      long bytes,
      String path,
      long position,
      boolean mustFill,
      long @Nullable [] after);

  static native long write(
      long queue,
      long buffer,
      long offset,
      long bytes,
      String path,
      long position,
      long @Nullable [] after);

  static native long openStream(
      long device, String names, long chunkBytes, int cut, long overlap, int readAhead);

  /** In the form of {@link #names}. */
  static native String files(long stream);

  /** Negative if unknown. */
  static native long totalBytes(long stream);

  static native void seek(long stream, long position);

  /**
   * Returns nothing at the end; or a request to wait for before calling again; or a chunk's size,
   * handle and end in the stream, and then each part's file, position, offset and size.
   */
  static native long[] next(long stream);
}
