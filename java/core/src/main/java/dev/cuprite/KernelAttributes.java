package dev.cuprite;

/**
 * What a compiled kernel uses and allows.
 *
 * @param registers for each thread; 0 on the CPU device
 * @param localBytes each thread's arrays and spilled registers
 * @param staticSharedBytes what its {@code __shared__} variables take in each block
 * @param maxDynamicSharedBytes the most that {@link Grid#sharedBytes} may ask for
 * @param maxThreadsPerBlock what the device, the registers and {@code __launch_bounds__} allow
 */
public record KernelAttributes(
    int registers,
    int localBytes,
    int staticSharedBytes,
    int maxDynamicSharedBytes,
    int maxThreadsPerBlock) {}
