package dev.cuprite;

import org.jspecify.annotations.Nullable;

/** The entry points for compilers, programs and the probe, on the terms of {@link Native}. */
final class ProgramNative {
  private ProgramNative() {}

  static native void configure(
      String cacheFolder, long cacheBytes, @Nullable String nvrtc, @Nullable String bundledNvrtc);

  /** Whether something has found that none of the known copies of NVRTC suits it. */
  static native boolean lacksNvrtc();

  static native String[] probe();

  static native long compile(long device, boolean checked, String[] request);

  static native long load(long device, boolean checked, byte[] image);

  /** The program owns the handle, and gives the same one for the same name. */
  static native long kernel(long program, String name);

  static native String[] kernels(long program);

  static native String log(long program);

  /** A new buffer handle, and the number of elements. */
  static native long[] global(long device, long program, String name, int elementBytes);

  static native String signature(long kernel);

  static native long[] attributes(long kernel);

  static native int residentBlocks(long kernel, int threads, int sharedBytes);

  static native byte[] precompile(String[] request, String[] architectures);

  static native String[] includedFiles(String[] request);

  static native String[] precompiledKernels(byte[] image);

  static native String precompiledLog(byte[] image);

  /** A cubin, or the PTX for no architecture. */
  static native byte @Nullable [] precompiledImage(byte[] image, @Nullable String architecture);
}
