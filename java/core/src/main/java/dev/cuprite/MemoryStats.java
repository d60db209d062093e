package dev.cuprite;

/**
 * One {@link Device}'s memory, at one moment.
 *
 * @param usedBytes in device buffers, closed ones included while work still uses them
 * @param peakBytes the most that has been used
 * @param uploadedBytes moved from the host to the device
 * @param downloadedBytes moved from the device to the host
 * @param pinnedBytes in host buffers
 * @param stagingBytes of pinned memory that transfers go through; at most 232 MiB
 * @param pooledBytes taken from the device, in use or kept for reuse until {@link Device#trim}
 * @param freeBytes left on the device for all of its users
 * @param limitBytes the most that may be used
 */
public record MemoryStats(
    long usedBytes,
    long peakBytes,
    long uploadedBytes,
    long downloadedBytes,
    long pinnedBytes,
    long stagingBytes,
    long pooledBytes,
    long freeBytes,
    long limitBytes) {}
