package dev.cuprite;

/** The entry points for MapReduce, on the terms of {@link Native}. */
final class JobNative {
  private JobNative() {}

  /** The job keeps the program's code, even once the program is closed. */
  static native long open(
      long device,
      long program,
      String name,
      int keyWidth,
      int keyKind,
      int valueWidth,
      int valueKind);

  /** The place of its {@link Job.Kind}. */
  static native int mode(long job);

  /** Returns the run and its request. The words hold the input's buffers, then the arguments. */
  static native long[] start(
      long job,
      boolean merging,
      long[] input,
      String paths,
      long[] words,
      int count,
      int handleCount);

  /** What is done, and the total or -1. */
  static native long[] progress(long run);

  static native long take(long run);

  static native void join(long run);

  /** The number of rows, then the counters. */
  static native long[] summary(long result);

  /** In the form of {@link FileNative#names}. */
  static native String files(long result);

  static native long sorted(long result, boolean values, boolean descending, long limit);

  /** The size and handle of a new buffer of data and, for byte strings, of one of offsets. */
  static native long[] column(long result, boolean values, long from, long to);

  static native void write(long result, String path);
}
