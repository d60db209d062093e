package dev.cuprite.bench;

import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Prints each row as it comes, and keeps the JSON file up to date. */
final class Report {
  private static final String COLUMNS = "%-54s %11s %11s %-8s %7s  %-17s %s%n";

  private final Path json;
  private final List<String> objects = new ArrayList<>();
  private final Map<String, Integer> verdicts = new TreeMap<>();
  private final List<String> notes = new ArrayList<>();
  private String device = "";

  Report(Path json) {
    this.json = json;
  }

  void begin(String deviceName) {
    if (device.isEmpty()) {
      device = deviceName;
      System.out.printf(
          "%s, %d host cores, Java %s%n",
          device, Runtime.getRuntime().availableProcessors(), Runtime.version());
      System.out.printf(COLUMNS, "", "ours", "peer", "", "ratio", "target", "");
    }
  }

  void add(Row row, Outcome outcome) throws IOException {
    String verdict = outcome.verdict(row.target());
    verdicts.merge(verdict, 1, Integer::sum);
    double ratio = outcome.peer() / outcome.ours();
    boolean newNote = !outcome.note().isEmpty() && !notes.contains(outcome.note());
    if (newNote) {
      notes.add(outcome.note());
    }
    int note = notes.indexOf(outcome.note()) + 1;
    System.out.printf(
        COLUMNS,
        row.title(),
        figure(row, outcome.ours()),
        figure(row, outcome.peer()),
        outcome.peerName(),
        Double.isNaN(ratio) ? "-" : rounded(ratio) + "x",
        bound(row.target()),
        verdict + (note == 0 ? "" : " [" + note + "]"));
    if (newNote) {
      System.out.println("  [" + note + "] " + outcome.note());
    }
    objects.add(
        """
        {"title": %s, "benchmark": %s, "unit": %s, "ours": %s, "peer": %s, "peerName": %s, \
        "ratio": %s, "target": %s, "verdict": %s, "note": %s}\
        """
            .formatted(
                quoted(row.title()),
                quoted(row.ours().benchmark()),
                quoted(row.target().unit().isEmpty() ? "ns" : row.target().unit()),
                number(outcome.ours()),
                number(outcome.peer()),
                quoted(outcome.peerName()),
                number(ratio),
                quoted(bound(row.target())),
                quoted(verdict),
                quoted(outcome.note())));
    Files.createDirectories(json.toAbsolutePath().getParent());
    Files.writeString(
        json,
        "{\"device\": %s, \"rows\": [\n%s\n]}\n"
            .formatted(quoted(device), String.join(",\n", objects)));
  }

  /** Prints the totals, and returns whether every benchmark ran. */
  boolean end(long seconds) {
    System.out.printf(
        "%d met, %d missed, %d failed, %d not judged, in %d s. JSON: %s%n",
        verdicts.getOrDefault("met", 0),
        verdicts.getOrDefault("MISSED", 0),
        verdicts.getOrDefault("FAILED", 0),
        verdicts.getOrDefault("-", 0),
        seconds,
        json);
    return !verdicts.containsKey("FAILED");
  }

  private static String figure(Row row, double value) {
    Target target = row.target();
    if (Double.isNaN(value)) {
      return "-";
    }
    if (!target.bytes().isEmpty()) {
      String size = Objects.requireNonNull(row.ours().parameters().get(target.bytes()));
      return rounded(Rig.parseSize(size) / value) + " GB/s";
    }
    return target.unit().isEmpty() ? duration(value) : rounded(value) + " " + target.unit();
  }

  private static String bound(Target target) {
    List<String> bounds = new ArrayList<>();
    if (target.speedup() > 0) {
      bounds.add(rounded(target.speedup()) + "x");
    }
    if (target.slackNanos() > 0) {
      bounds.add("+" + duration(target.slackNanos()));
    }
    if (target.underMillis() > 0) {
      bounds.add("< " + duration(target.underMillis() * 1e6));
    }
    return String.join(" or ", bounds);
  }

  private static String duration(double nanos) {
    if (nanos < 1e3) {
      return rounded(nanos) + " ns";
    }
    return nanos < 1e6 ? rounded(nanos / 1e3) + " us" : rounded(nanos / 1e6) + " ms";
  }

  private static String rounded(double value) {
    return BigDecimal.valueOf(value).round(new MathContext(3)).stripTrailingZeros().toPlainString();
  }

  private static String number(double value) {
    return Double.isFinite(value) ? Double.toString(value) : "null";
  }

  private static String quoted(String text) {
    return text.chars()
        .mapToObj(
            c ->
                c < ' ' || c == '"' || c == '\\'
                    ? String.format(Locale.ROOT, "\\u%04x", c)
                    : String.valueOf((char) c))
        .collect(Collectors.joining("", "\"", "\""));
  }
}
