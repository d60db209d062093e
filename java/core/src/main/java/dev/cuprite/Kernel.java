package dev.cuprite;

/** One kernel of a program, ready to launch. */
public final class Kernel {
  private final NativeHandle handle;

  Kernel(NativeHandle handle) {
    this.handle = handle;
  }

  long handle() {
    return handle.value();
  }
}
