package dev.cuprite;

import java.util.List;

/** What a plain wait or test over several requests throws, if one of them did not succeed. */
public interface RequestFailure {
  /**
   * Returns the status of every request that the call reported; empty if no such call threw this.
   */
  List<Status> statuses();
}
