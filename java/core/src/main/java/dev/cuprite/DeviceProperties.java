package dev.cuprite;

/**
 * What a device can do. The CPU device gives the limits of the GPU that it imitates.
 *
 * @param computeCapabilityMajor 9 for compute capability 9.0
 * @param computeCapabilityMinor 0 for compute capability 9.0
 * @param totalBytes the size of its memory
 * @param multiprocessors how many units run blocks
 * @param maxThreadsPerBlock the most threads in a block
 * @param maxSharedBytesPerBlock the most shared memory in a block, static and dynamic together
 */
public record DeviceProperties(
    int computeCapabilityMajor,
    int computeCapabilityMinor,
    long totalBytes,
    int multiprocessors,
    int maxThreadsPerBlock,
    int maxSharedBytesPerBlock) {}
