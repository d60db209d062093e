#pragma once

namespace cuprite {

// This thread's place along x in the whole grid. `blockIdx.x * blockDim.x` wraps past 2^32 threads,
// which Grid.cover can ask for; this does not.
__device__ inline long long threadIndex() {
  return static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
}

// How many threads the grid has along x.
__device__ inline long long threadCount() { return static_cast<long long>(gridDim.x) * blockDim.x; }

}  // namespace cuprite
