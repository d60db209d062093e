package dev.cuprite;

/** How {@link Algorithms} makes one number of many. */
public enum Reduction {
  /** As {@code +}: integers wrap around. */
  SUM,
  /** As {@link Math#min}: a NaN wins, and -0.0 is less than 0.0. */
  MIN,
  /** As {@link Math#max}. */
  MAX
}
