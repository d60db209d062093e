package dev.cuprite.bench;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.openjdk.jmh.runner.BenchmarkList;
import org.openjdk.jmh.runner.BenchmarkListEntry;

/** One target at one combination of parameters: our trial, and the peers' to compare it with. */
record Row(String title, Target target, Trial ours, List<Trial> peers) {
  /** A benchmark with a value for each of its parameters. */
  record Trial(String benchmark, Map<String, String> parameters) {}

  /** Returns the rows whose title or benchmark contains a match of the pattern. */
  static List<Row> matching(String filter) {
    Pattern pattern = Pattern.compile(filter, Pattern.CASE_INSENSITIVE);
    Map<String, BenchmarkListEntry> entries = new LinkedHashMap<>();
    for (var entry : BenchmarkList.defaultList().getAll(Worker.SILENT, List.of())) {
      entries.put(entry.getUsername(), entry);
    }
    List<Row> rows = new ArrayList<>();
    for (BenchmarkListEntry entry : entries.values()) {
      for (Target target : method(entry).getAnnotationsByType(Target.class)) {
        for (Trial ours : trials(entry)) {
          if (!admits(target.only(), ours)) {
            continue;
          }
          String title = target.value();
          for (var parameter : ours.parameters.entrySet()) {
            title = title.replace("{" + parameter.getKey() + "}", parameter.getValue());
          }
          if (pattern.matcher(title).find() || pattern.matcher(ours.benchmark).find()) {
            rows.add(new Row(title, target, ours, peers(entries, entry, target, ours)));
          }
        }
      }
    }
    return rows;
  }

  private static List<Trial> peers(
      Map<String, BenchmarkListEntry> entries, BenchmarkListEntry own, Target target, Trial ours) {
    if (target.peer().isEmpty()) {
      return List.of();
    }
    String name = own.getUserClassQName() + "." + target.peer();
    return trials(Objects.requireNonNull(entries.get(name), "there is no benchmark " + name))
        .stream()
        .filter(
            peer ->
                peer.parameters.entrySet().stream()
                    .allMatch(
                        p ->
                            p.getValue()
                                .equals(ours.parameters.getOrDefault(p.getKey(), p.getValue()))))
        .toList();
  }

  private static boolean admits(String only, Trial trial) {
    List<String> words = Arrays.asList(only.split("[=,]"));
    return only.isEmpty() || words.indexOf(trial.parameters.get(words.getFirst())) > 0;
  }

  private static List<Trial> trials(BenchmarkListEntry entry) {
    List<Map<String, String>> combinations = List.of(Map.of());
    for (var parameter : entry.getParams().orElse(Map.of()).entrySet()) {
      List<Map<String, String>> longer = new ArrayList<>();
      for (Map<String, String> combination : combinations) {
        for (String value : parameter.getValue()) {
          longer.add(new LinkedHashMap<>(combination));
          longer.getLast().put(parameter.getKey(), value);
        }
      }
      combinations = longer;
    }
    return combinations.stream().map(values -> new Trial(entry.getUsername(), values)).toList();
  }

  private static Method method(BenchmarkListEntry entry) {
    String owner = entry.getUserClassQName();
    try {
      return Arrays.stream(Class.forName(owner, false, Row.class.getClassLoader()).getMethods())
          .filter(method -> entry.getUsername().equals(owner + "." + method.getName()))
          .findFirst()
          .orElseThrow();
    } catch (ClassNotFoundException e) {
      throw new IllegalStateException("a benchmark must be in a top-level class", e);
    }
  }
}
