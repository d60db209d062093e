package dev.cuprite.spark.task;

import dev.cuprite.Input;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.List;

/** How files are cut into what {@code map} takes: the forms of {@link Input}, with no paths. */
public final class Format implements Serializable {
  private static final long serialVersionUID = 1L;

  private enum Cut {
    RECORDS,
    TEXT,
    OVERLAPPING,
    WHOLE_FILES
  }

  private final Cut cut;
  private final byte delimiter;
  private final int span;
  private final boolean binary;

  private Format(Cut cut, byte delimiter, int span, boolean binary) {
    this.cut = cut;
    this.delimiter = delimiter;
    this.span = span;
    this.binary = binary;
    // So that the driver hears of a bad span.
    input(List.of());
  }

  /** As {@link Input#lines(List)}. */
  public static Format lines() {
    return records((byte) '\n');
  }

  /** As {@link Input#records}. */
  public static Format records(byte delimiter) {
    return new Format(Cut.RECORDS, delimiter, 0, false);
  }

  /** As {@link Input#text}. */
  public static Format text() {
    return new Format(Cut.TEXT, (byte) 0, 0, false);
  }

  /** As {@link Input#overlapping}. */
  public static Format overlapping(int span) {
    return new Format(Cut.OVERLAPPING, (byte) 0, span, false);
  }

  /** As {@link Input#wholeFiles}. */
  public static Format wholeFiles() {
    return new Format(Cut.WHOLE_FILES, (byte) 0, 0, false);
  }

  /** As {@link Input.Files#binary}; nor are compressed files unpacked. */
  public Format binary() {
    return new Format(cut, delimiter, span, true);
  }

  /** Returns whether the bytes are taken as they are. */
  public boolean isBinary() {
    return binary;
  }

  boolean splits() {
    return cut != Cut.WHOLE_FILES;
  }

  Input.Files input(List<Path> paths) {
    Input.Files files =
        switch (cut) {
          case RECORDS -> Input.records(paths, delimiter);
          case TEXT -> Input.text(paths);
          case OVERLAPPING -> Input.overlapping(paths, span);
          case WHOLE_FILES -> Input.wholeFiles(paths);
        };
    return binary ? files.binary() : files;
  }

  /** Whether a split needs nothing after this byte, which is {@code past} bytes after its last. */
  boolean suffices(byte last, long past) {
    return switch (cut) {
      case RECORDS -> past >= 0 && last == delimiter;
      case TEXT -> past >= 0 && (last == ' ' || last == '\n');
      case OVERLAPPING -> past >= span - 1;
      case WHOLE_FILES -> false;
    };
  }
}
