package dev.cuprite.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.DoubleStream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.apache.commons.io.input.BOMInputStream;

/** Reads a matrix from delimited text, as spreadsheets and scripts save it. */
final class MatrixFile {
  /** No sum of products of such numbers can overflow. */
  private static final double LARGEST = 1e100;

  private static final int SAMPLE_BYTES = 1 << 20;
  private static final int MOST_SHOWN = 40;

  /** A cell that is meant as a number, even a bad or missing one, and so is not a heading. */
  private static final Pattern NUMERIC =
      Pattern.compile("(?i)[\\p{Punct}\\p{Sc}\u2212]*(\\d.*|(nan|inf|infinity|n/?a|null)$)");

  private final Path file;
  private final boolean decimalComma;
  private final DoubleStream.Builder numbers = DoubleStream.builder();
  private long count;
  private long line;
  private boolean hasHeading;

  // Of the first row of numbers.
  private long firstLine;
  private int margin;
  private int columns;

  private MatrixFile(Path file, boolean decimalComma) {
    this.file = file;
    this.decimalComma = decimalComma;
  }

  static MatrixSource read(Path file, boolean decimalComma, Output output) {
    BadInputException.requireReadable(file);
    MatrixFile reader = new MatrixFile(file, decimalComma);
    double[] values = reader.parse();
    int columns = reader.columns;
    if (reader.hasHeading) {
      output.error(file + ": took the text before line " + reader.firstLine + " for a heading");
    }
    return new MatrixSource(
        values.length / columns, columns, device -> Matrix.upload(device, values, columns));
  }

  private double[] parse() {
    // Unlike the stream of Files, this one can be buffered when it is a pipe.
    try (InputStream raw = new FileInputStream(file.toFile());
        InputStream in =
            new BufferedInputStream(BOMInputStream.builder().setInputStream(raw).get())) {
      in.mark(SAMPLE_BYTES);
      String sample = new String(in.readNBytes(SAMPLE_BYTES), UTF_8);
      in.reset();
      if (sample.startsWith("\u001f\uFFFD")) {
        throw new BadInputException(file + " is compressed with gzip; pipe it through zcat to -");
      }
      if (sample.indexOf(0) >= 0) {
        throw new BadInputException(file + " is UTF-16 or not text; save it as CSV in UTF-8");
      }
      char separator = separator(sample);
      CSVFormat format =
          CSVFormat.DEFAULT
              .builder()
              .setDelimiter(separator)
              .setIgnoreSurroundingSpaces(separator != ' ' && separator != '\t')
              .setTrailingData(true)
              .setTrim(true)
              .get();
      try (CSVParser parser = format.parse(new InputStreamReader(in, UTF_8))) {
        for (CSVRecord record : parser) {
          line = parser.getCurrentLineNumber();
          List<String> cells = record.toList();
          if (separator == ' ') {
            cells.removeIf(String::isEmpty);
          }
          add(cells);
        }
      }
      if (count == 0) {
        throw new BadInputException(file + " has no row of numbers");
      }
      return numbers.build().toArray();
    } catch (IOException e) {
      throw BadInputException.unreadable(file, e);
    } catch (UncheckedIOException e) {
      throw new BadInputException("cannot read " + file + ": " + e.getMessage());
    }
  }

  /** Headings can hold anything, so a line from amid the numbers decides. */
  private char separator(String sample) {
    List<String> rows =
        sample.lines().map(String::strip).filter(NUMERIC.asMatchPredicate()).toList();
    List<String> deciding = rows.isEmpty() ? sample.lines().toList() : rows;
    String row = deciding.isEmpty() ? "" : deciding.get(deciding.size() / 2);
    for (char separator : (decimalComma ? ";\t|" : ";\t|,").toCharArray()) {
      if (row.indexOf(separator) >= 0) {
        return separator;
      }
    }
    return row.contains(" ") ? ' ' : decimalComma ? ';' : ',';
  }

  private void add(List<String> cells) {
    int end = cells.size();
    while (end > 0 && cells.get(end - 1).isBlank()) {
      end--;
    }
    if (end == 0 || isComment(cells.get(0))) {
      return;
    }
    if (count == 0) {
      if (cells.stream().noneMatch(cell -> NUMERIC.matcher(cell).matches())) {
        hasHeading = true;
        return;
      }
      while (cells.get(margin).isBlank()) {
        margin++;
      }
      firstLine = line;
      columns = end - margin;
    }
    int start = 0;
    while (start < margin && cells.get(start).isBlank()) {
      start++;
    }
    for (int column = start; column < end; column++) {
      numbers.add(number(cells.get(column), column));
    }
    if (start != margin || end - start != columns) {
      throw refusal(
          " has numbers in columns %d to %d, but line %d in %d to %d; every row needs the same"
              .formatted(start + 1, end, firstLine, margin + 1, margin + columns));
    }
    count += columns;
    if (count > Matrix.MOST_NUMBERS) {
      throw refusal(" is past the limit of " + Matrix.MOST_NUMBERS + " numbers in a matrix");
    }
  }

  /** Not a spreadsheet's error, such as #DIV/0!. */
  private static boolean isComment(String firstCell) {
    return firstCell.equals("#") || firstCell.startsWith("# ");
  }

  private double number(String cell, int column) {
    double value = parseDecimal(cell.replace('\u2212', '-'), decimalComma);
    if (Math.abs(value) <= LARGEST) {
      return value;
    }
    String shown = cell.length() > MOST_SHOWN ? cell.substring(0, MOST_SHOWN) + "..." : cell;
    String cause;
    if (cell.isBlank()) {
      cause = "the cell is empty; give it a number";
    } else if (!Double.isNaN(value)) {
      cause = shown + " is past the limit of 1e100; scale the numbers down";
    } else if (!decimalComma && !Double.isNaN(parseDecimal(cell, true))) {
      cause = "\"" + shown + "\" has a comma; if that is a decimal mark, pass --decimal-comma";
    } else {
      cause =
          "\"" + shown + "\" is not a number such as " + (decimalComma ? "-1,5" : "-1.5 or 2e3");
    }
    throw refusal(", column " + (column + 1) + ": " + cause);
  }

  /** NaN for anything else, such as the 1f, 0x1p3 and Infinity that Java would take. */
  private static double parseDecimal(String cell, boolean comma) {
    String allowed = comma ? "+-,eE" : "+-.eE";
    for (int i = 0; i < cell.length(); i++) {
      char c = cell.charAt(i);
      if ((c < '0' || c > '9') && allowed.indexOf(c) < 0) {
        return Double.NaN;
      }
    }
    try {
      return Double.parseDouble(cell.replace(',', '.'));
    } catch (NumberFormatException e) {
      return Double.NaN;
    }
  }

  private BadInputException refusal(String cause) {
    return new BadInputException(file + ": line " + line + cause);
  }
}
