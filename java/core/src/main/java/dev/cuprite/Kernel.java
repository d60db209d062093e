package dev.cuprite;

/** One {@code __global__} function. It can be launched until its program is closed. */
public final class Kernel {
  private final Program program;
  private final String name;
  private final long handle;

  Kernel(Program program, String name, long handle) {
    this.program = program;
    this.name = name;
    this.handle = handle;
  }

  /** Returns the name that it was looked up by. */
  public String name() {
    return name;
  }

  /** Returns the program that it belongs to. */
  public Program program() {
    return program;
  }

  /** Returns its name and parameters. */
  public KernelSignature signature() {
    return KernelSignature.decode(program.call(unused -> ProgramNative.signature(handle)));
  }

  /** Returns what it uses and allows. */
  public KernelAttributes attributes() {
    long[] v = program.call(unused -> ProgramNative.attributes(handle));
    return new KernelAttributes((int) v[0], (int) v[1], (int) v[2], (int) v[3], (int) v[4]);
  }

  /**
   * Returns the occupancy: how many blocks of this shape one multiprocessor runs at a time. Times
   * {@link DeviceProperties#multiprocessors}, that is the largest cooperative grid.
   *
   * @param sharedBytes each block's dynamic shared memory
   */
  public int residentBlocks(int threadsPerBlock, int sharedBytes) {
    return program.call(
        unused -> ProgramNative.residentBlocks(handle, threadsPerBlock, sharedBytes));
  }

  @Override
  public String toString() {
    return "Kernel[" + name + "]";
  }

  /** Its user keeps this kernel reachable, and so its program. */
  long handle() {
    return handle;
  }
}
