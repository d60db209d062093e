package dev.cuprite;

/** How far a request has come. */
public enum RequestState {
  /** Held on the host, where it can be cancelled. */
  QUEUED,
  /** Given to the device, or running. */
  SUBMITTED,
  /** Finished with success. */
  COMPLETE,
  /** Finished with an error, its own or that of work it depended on. */
  FAILED,
  /** Stopped before it started. */
  CANCELLED
}
