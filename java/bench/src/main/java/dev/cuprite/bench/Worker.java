package dev.cuprite.bench;

import dev.cuprite.bench.Row.Trial;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.format.OutputFormat;
import org.openjdk.jmh.runner.format.OutputFormatFactory;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** The JVM that measures. It tells {@link Main} its device, and then each row's outcome. */
final class Worker {
  /** Starts the lines that are meant for {@link Main}. */
  static final String MARK = "cuprite-bench\t";

  static final OutputFormat SILENT =
      OutputFormatFactory.createFormatInstance(
          new PrintStream(OutputStream.nullOutputStream()), VerboseMode.SILENT);

  private final boolean quick;
  private final Map<Trial, double[]> measured = new HashMap<>();

  private Worker(boolean quick) {
    this.quick = quick;
  }

  /** Takes whether to be quick, the filter, and the range of rows. */
  public static void main(String[] arguments) {
    try {
      Worker worker = new Worker(Boolean.parseBoolean(arguments[0]));
      Rig.quick = worker.quick;
      List<Row> rows =
          Row.matching(arguments[1])
              .subList(Integer.parseInt(arguments[2]), Integer.parseInt(arguments[3]));
      System.out.println(MARK + Rig.device().name());
      for (Row row : rows) {
        System.out.println(MARK + worker.run(row).encode());
      }
    } catch (RuntimeException | Error e) {
      System.err.println(e);
    }
    // A failed benchmark may have left threads behind.
    System.exit(0);
  }

  private Outcome run(Row row) {
    Target target = row.target();
    boolean complete = Rig.hasGpu() || target.needs() == Target.Needs.NOTHING;
    if (!complete && target.needs() == Target.Needs.GPU) {
      return new Outcome(Double.NaN, Double.NaN, "", false, "left out: needs a GPU");
    }
    double ours;
    try {
      ours = figure(row.ours(), target);
    } catch (RunnerException | RuntimeException e) {
      return Outcome.failure(explain(e));
    }
    if (!complete && !row.peers().isEmpty()) {
      return new Outcome(ours, Double.NaN, "", false, "peer left out: needs a GPU");
    }
    double best = Double.NaN;
    String bestName = "";
    String note = "";
    for (Trial peer : row.peers()) {
      Map<String, String> own = new HashMap<>(peer.parameters());
      own.keySet().removeAll(row.ours().parameters().keySet());
      String name = String.join(" ", own.values());
      try {
        double figure = figure(peer, target);
        if (Double.isNaN(best) || figure < best) {
          best = figure;
          bestName = name;
        }
      } catch (RunnerException | RuntimeException e) {
        note += "without peer " + name + ": " + explain(e) + " ";
      }
    }
    return new Outcome(ours, best, bestName, Double.isNaN(best) && !note.isEmpty(), note.strip());
  }

  private double figure(Trial trial, Target target) throws RunnerException {
    double[] samples = measured.get(trial);
    if (samples == null) {
      samples = measure(trial, target);
      Arrays.sort(samples);
      measured.put(trial, samples);
    }
    if (samples.length == 0) {
      throw new IllegalStateException("the benchmark recorded no sample");
    }
    return samples[(int) Math.round((samples.length - 1) * target.percentile() / 100)];
  }

  private double[] measure(Trial trial, Target target) throws RunnerException {
    boolean tail = target.percentile() != 50;
    ChainedOptionsBuilder options =
        new OptionsBuilder()
            .include("^" + Pattern.quote(trial.benchmark()) + "$")
            .mode(Mode.AverageTime)
            .timeUnit(TimeUnit.NANOSECONDS)
            .forks(0)
            .syncIterations(false)
            .shouldFailOnError(true)
            .warmupIterations(quick ? 1 : 2)
            .warmupTime(TimeValue.milliseconds(quick ? 350 : 1000))
            .measurementIterations(quick ? (target.slow() ? 1 : 5) : 9)
            .measurementTime(TimeValue.milliseconds((quick ? 20L : 200L) * (tail ? 3 : 1)));
    trial.parameters().forEach(options::param);
    Stopwatch.take(new double[0]);
    return Stopwatch.take(
        new Runner(options.build(), SILENT)
            .runSingle().getAggregatedResult().getIterationResults().stream()
                .mapToDouble(iteration -> iteration.getPrimaryResult().getScore())
                .toArray());
  }

  /** JMH wraps what a benchmark throws, and attaches it as suppressed. */
  private static String explain(Throwable thrown) {
    Throwable inner =
        thrown.getSuppressed().length > 0 ? thrown.getSuppressed()[0] : thrown.getCause();
    if (inner != null) {
      return explain(inner);
    }
    return thrown.toString();
  }
}
