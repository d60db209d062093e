// Counts byte values. Each thread has its own counters, so the hot loop has no atomics, and a file
// of one repeated byte is as fast as any other.

// Histogram.java sizes its grid by these.
constexpr int THREADS = 64;
constexpr int TILE_BYTES = 128 << 10;

static_assert(THREADS == 64, "the column of a thread assumes two warps");
static_assert(TILE_BYTES / THREADS + sizeof(uint4) <= 0xffff, "a thread's counter must not wrap");

__device__ __forceinline__ void countWord(unsigned short* column, unsigned word) {
  ++column[(word & 0xff) * THREADS];
  ++column[(word >> 8 & 0xff) * THREADS];
  ++column[(word >> 16 & 0xff) * THREADS];
  ++column[(word >> 24) * THREADS];
}

// One block a tile. `bytes` is aligned to 16.
__global__ void histogram(const unsigned char* bytes, int length, unsigned long long* totals) {
  __shared__ unsigned short counts[256 * THREADS];
  const int thread = threadIdx.x;
  // Two counters fill a bank's word: they go to different warps, so no warp has a bank conflict.
  unsigned short* column = counts + thread % 32 * 2 + thread / 32;
  for (int value = 0; value < 256; ++value) column[value * THREADS] = 0;

  const unsigned char* tile = bytes + blockIdx.x * TILE_BYTES;
  const int left = length - static_cast<int>(blockIdx.x) * TILE_BYTES;
  const int size = left < TILE_BYTES ? left : TILE_BYTES;
  const int vectors = size / 16;
#pragma unroll 4
  for (int i = thread; i < vectors; i += THREADS) {
    const uint4 vector = reinterpret_cast<const uint4*>(tile)[i];
    countWord(column, vector.x);
    countWord(column, vector.y);
    countWord(column, vector.z);
    countWord(column, vector.w);
  }
  if (vectors * 16 + thread < size) ++column[tile[vectors * 16 + thread] * THREADS];
  __syncthreads();

  for (int value = thread; value < 256; value += THREADS) {
    unsigned sum = 0;
    // Each lane starts at its own bank.
    for (int i = 0; i < THREADS; ++i) sum += counts[value * THREADS + (i + 2 * thread) % THREADS];
    if (sum != 0) atomicAdd(&totals[value], static_cast<unsigned long long>(sum));
  }
}
