package dev.cuprite.junit;

import dev.cuprite.Device;

/**
 * Puts a test's device in the states that are hard to reach on purpose. A test that takes one as a
 * parameter runs on the CPU device.
 */
public final class CpuControl {
  private final Device device;
  private final long usualLimit;

  CpuControl(Device device) {
    this.device = device;
    usualLimit = device.memory().limitBytes();
  }

  /** Holds all work that has not started, so that it can be seen pending. Blocking calls run. */
  public void pause() {
    device.setPaused(true);
  }

  /** Lets held work run. The end of the test does so too. */
  public void resume() {
    device.setPaused(false);
  }

  /** Makes every allocation fail with {@link dev.cuprite.OutOfDeviceMemoryException}. */
  public void exhaustMemory() {
    device.setMemoryLimit(0);
  }

  /** Leaves room for this many bytes beside those in use now. */
  public void leaveMemory(long bytes) {
    if (bytes < 0) {
      throw new IllegalArgumentException("cannot leave " + bytes + " bytes; give 0 or more");
    }
    device.setMemoryLimit(device.memory().usedBytes() + Math.min(bytes, usualLimit));
  }

  /** Undoes {@link #exhaustMemory} and {@link #leaveMemory}. */
  public void restoreMemory() {
    device.setMemoryLimit(usualLimit);
  }

  /** Fails all pending and later work with {@link dev.cuprite.DeviceLostException}. */
  public void lose() {
    device.abort();
  }
}
