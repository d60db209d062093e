package dev.cuprite;

/** Hears how far a long job has come. */
@FunctionalInterface
public interface ProgressListener {
  /**
   * Called as the job advances.
   *
   * @param done how many bytes are behind it
   * @param total how many there are in all, or -1 if an input is a pipe
   */
  void progressed(long done, long total);
}
