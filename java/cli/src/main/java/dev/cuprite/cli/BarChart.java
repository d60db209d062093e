package dev.cuprite.cli;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Labelled counts as a table with bars, for a terminal. */
final class BarChart {
  private static final int BAR_CELLS = 40;
  private static final String EIGHTHS = "▏▎▍▌▋▊▉█";

  private record Row(String label, long count) {}

  private final String labelHeading;
  private final List<Row> rows = new ArrayList<>();

  BarChart(String labelHeading) {
    this.labelHeading = labelHeading;
  }

  void add(String label, long count) {
    rows.add(new Row(Output.printable(label), count));
  }

  void print(Output output) {
    long most = rows.stream().mapToLong(Row::count).max().orElse(0);
    int labels =
        rows.stream()
            .mapToInt(row -> row.label().length())
            .reduce(labelHeading.length(), Math::max);
    int counts = Math.max("count".length(), grouped(most).length());
    String layout = "%-" + labels + "s  %" + counts + "s";
    output.line(String.format(layout, labelHeading, "count"));
    for (Row row : rows) {
      output.line(
          String.format(layout, row.label(), grouped(row.count())) + "  " + bar(row.count(), most));
    }
  }

  private static String grouped(long count) {
    return String.format(Locale.ROOT, "%,d", count);
  }

  private static String bar(long count, long most) {
    if (count <= 0) {
      return "";
    }
    int last = (int) Math.ceil((double) count / most * BAR_CELLS * 8) - 1;
    return "█".repeat(last / 8) + EIGHTHS.charAt(last % 8);
  }
}
