package dev.cuprite.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.io.Writer;
import java.util.Locale;
import java.util.StringJoiner;

/** Standard output and error. A pipe gets rows and nothing else; a terminal gets more. */
final class Output {
  /** Standard output refused a write. */
  static final class WriteFailure extends RuntimeException {
    WriteFailure(IOException cause) {
      super("cannot write the output: " + cause.getMessage(), cause);
    }

    boolean readerLeft() {
      return String.valueOf(getMessage()).contains("Broken pipe");
    }
  }

  private final Writer out;
  private final PrintWriter err;
  private final boolean terminal;

  Output(OutputStream out, OutputStream err, boolean terminal) {
    this.out = new BufferedWriter(new OutputStreamWriter(out, UTF_8), 1 << 16);
    this.err = new PrintWriter(err, true, UTF_8);
    this.terminal = terminal;
  }

  boolean isTerminal() {
    return terminal;
  }

  /** Prints one tab-separated row, whatever its cells hold. */
  void row(Object... cells) {
    StringJoiner row = new StringJoiner("\t");
    for (Object cell : cells) {
      row.add(printable(cell.toString()));
    }
    line(row.toString());
  }

  /** Prints our own text as it is. */
  void line(String text) {
    try {
      out.append(text).append('\n');
    } catch (IOException e) {
      throw new WriteFailure(e);
    }
  }

  void flush() {
    try {
      out.flush();
    } catch (IOException e) {
      throw new WriteFailure(e);
    }
  }

  void error(String message) {
    err.println("cuprite: " + printable(message));
  }

  /** Starts a line of progress, which only a terminal sees. A total of 0 means unknown. */
  Progress progress(long totalBytes) {
    return new Progress(terminal ? out : Writer.nullWriter(), totalBytes);
  }

  /** Escapes control characters, so that text can neither split a row nor steer a terminal. */
  static String printable(String text) {
    StringBuilder shown = new StringBuilder(text.length());
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      switch (c) {
        case '\t' -> shown.append("\\t");
        case '\n' -> shown.append("\\n");
        case '\r' -> shown.append("\\r");
        default -> {
          if (Character.isISOControl(c)) {
            shown.append(String.format("\\x%02x", (int) c));
          } else {
            shown.append(c);
          }
        }
      }
    }
    return shown.toString();
  }

  /** A size for people, such as {@code 173.6 kB}. */
  static String bytes(double count) {
    String[] units = {"B", "kB", "MB", "GB", "TB"};
    int unit = 0;
    for (; count >= 999.95 && unit < units.length - 1; unit++) {
      count /= 1000;
    }
    return String.format(Locale.ROOT, unit == 0 ? "%.0f %s" : "%.1f %s", count, units[unit]);
  }
}
