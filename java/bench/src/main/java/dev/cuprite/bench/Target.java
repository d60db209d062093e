package dev.cuprite.bench;

import java.lang.annotation.ElementType;
import java.lang.annotation.Repeatable;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/**
 * Makes a JMH benchmark a row of the table, once for each combination of its parameters. Less is
 * better: the figure is the time of an operation, or what the benchmark gave its {@link Stopwatch}.
 * With no bound, the row only informs.
 */
@Retention(RetentionPolicy.RUNTIME)
@java.lang.annotation.Target(ElementType.METHOD)
@Repeatable(Target.All.class)
public @interface Target {
  /** The row's title, in which <code>{name}</code> stands for a parameter's value. */
  String value();

  /**
   * The benchmark of the same class to compare with. It runs with the parameters that the two
   * share, and over all values of its others, of which the fastest counts.
   */
  String peer() default "";

  /** Narrows the rows to some values of one parameter, as in {@code size=4K,1M}. */
  String only() default "";

  /** The least ratio of the peer's figure to ours. */
  double speedup() default 0;

  /** How much longer than the peer we may take. Beside a speedup, meeting either is enough. */
  double slackNanos() default 0;

  /** The most that we may take. */
  double underMillis() default 0;

  /** Which percentile of the iterations, or of the stopwatch's samples, is the figure. */
  double percentile() default 50;

  /**
   * A parameter whose value, such as {@code 16M}, is the bytes moved; figures then show as rates.
   */
  String bytes() default "";

  /** What the figure counts, if not nanoseconds. */
  String unit() default "";

  /** Whether an operation takes seconds, so that a quick run does it only twice. */
  boolean slow() default false;

  /** Where the benchmark can run. */
  Needs needs() default Needs.GPU_FOR_PEER;

  /** What is left out on a machine with no GPU. */
  enum Needs {
    /** Nothing. */
    NOTHING,
    /** The peer, and so the verdict. */
    GPU_FOR_PEER,
    /** The whole row. */
    GPU
  }

  /** Holds a benchmark's several targets. */
  @Retention(RetentionPolicy.RUNTIME)
  @java.lang.annotation.Target(ElementType.METHOD)
  @interface All {
    Target[] value();
  }
}
