package dev.cuprite;

/** How the CPU device is opened. It is immutable: each setter returns a changed copy. */
public final class CpuOptions {
  private static final CpuOptions DEFAULTS = new CpuOptions(false);

  final boolean checked;

  private CpuOptions(boolean checked) {
    this.checked = checked;
  }

  /** Returns the options of {@link Device#cpu()}. */
  public static CpuOptions defaults() {
    return DEFAULTS;
  }

  /** Sets whether every read and write is checked against its buffer or slice, which is slower. */
  public CpuOptions checked(boolean enabled) {
    return new CpuOptions(enabled);
  }
}
