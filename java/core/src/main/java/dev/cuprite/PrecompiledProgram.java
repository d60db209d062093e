package dev.cuprite;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * A source compiled ahead of time, with no device. Its {@linkplain #toBytes bytes} hold machine
 * code, signatures and the source with its headers. {@link Device#load(byte[])} turns them into an
 * ordinary {@link Program}: on a GPU with only the driver, and on the CPU device from the source.
 */
public final class PrecompiledProgram {
  private final byte[] bytes;
  private final List<Path> includedFiles;

  private PrecompiledProgram(byte[] bytes, List<Path> includedFiles) {
    this.bytes = bytes;
    this.includedFiles = includedFiles;
  }

  /**
   * Compiles with NVRTC for each architecture, such as {@code sm_90}, and keeps PTX for cards newer
   * than all of them. With no architecture it needs no NVIDIA software: the CPU device's compiler
   * checks the source, and a GPU compiles it when it is loaded.
   *
   * @throws CompileException with the compiler's log
   */
  public static PrecompiledProgram compile(
      String source, CompileOptions options, List<String> architectures) {
    String[] request = options.encode(source);
    String[] targets = List.copyOf(architectures).toArray(new String[0]);
    byte[] bytes = Compilers.run(() -> ProgramNative.precompile(request, targets));
    return new PrecompiledProgram(
        bytes, Arrays.stream(ProgramNative.includedFiles(request)).map(Path::of).toList());
  }

  /** What to store, and give to {@link Device#load(byte[])}. */
  public byte[] toBytes() {
    return bytes.clone();
  }

  /** Its kernels, by name. */
  public List<KernelSignature> kernels() {
    return KernelSignature.decodeAll(ProgramNative.precompiledKernels(bytes));
  }

  /** The compiler's warnings. */
  public String log() {
    return ProgramNative.precompiledLog(bytes);
  }

  /** The headers that were read from disk, for a build tool to watch. */
  public List<Path> includedFiles() {
    return includedFiles;
  }

  /** The machine code for an architecture, if it was compiled for that one. */
  public Optional<byte[]> cubin(String architecture) {
    requireNonNull(architecture, "architecture");
    return Optional.ofNullable(ProgramNative.precompiledImage(bytes, architecture));
  }

  /** The PTX for the newest architecture, if it was compiled for any. */
  public Optional<String> ptx() {
    return Optional.ofNullable(ProgramNative.precompiledImage(bytes, null))
        .map(text -> new String(text, UTF_8).replace("\0", ""));
  }
}
