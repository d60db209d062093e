// Kernels as people write them for a GPU. Each takes the same inputs and zeroed outputs.
#include <cooperative_groups.h>

#define KERNEL(name) __global__ void name(const int* __restrict__ in, int* out)

namespace cg = cooperative_groups;

__device__ int global_rank() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL(indices) {
  const dim3 b = blockIdx, t = threadIdx;
  const int block = (b.z * gridDim.y + b.y) * gridDim.x + b.x;
  const int thread = (t.z * blockDim.y + t.y) * blockDim.x + t.x;
  // Warps are cut from the block's threads in this order, whatever its shape.
  out[block * 60 + thread] = __shfl_xor_sync(thread < 32 ? ~0u : 0xfffffff, block * 60 + thread, 1);
}

#define WIDEST_TILE 32

template <int Tile>
__global__ void __launch_bounds__(Tile* Tile) product(const int* in, int* out) {
  __shared__ int left[Tile][Tile], right[Tile][Tile];
  const int n = gridDim.x * Tile, x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * Tile + y, column = blockIdx.x * Tile + x;
  int sum = 0;
  for (int start = 0; start < n; start += Tile) {
    left[y][x] = in[row * n + start + x];
    right[y][x] = in[(start + y) * n + column];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < Tile; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  out[row * n + column] = sum;
}

template <class T>
struct SharedMemory {
  __device__ operator T*() {
    extern __shared__ __align__(16) unsigned char bytes[];
    return reinterpret_cast<T*>(bytes);
  }
};

extern __shared__ int same_memory[];

// Uses the end of 96 KiB, through two names for it.
KERNEL(dynamic_reverse) {
  int* const values = SharedMemory<int>();
  values[24575 - threadIdx.x] = in[global_rank()];
  __syncthreads();
  out[global_rank()] = same_memory[24576 - blockDim.x + threadIdx.x];
}

KERNEL(barrier_votes) {
  const int value = in[global_rank()];
  const int odd = __syncthreads_count(value & 1);
  const int flags = __syncthreads_and(value >= 0) + 2 * __syncthreads_and(threadIdx.x != 77) +
                    4 * __syncthreads_or(threadIdx.x == 77) + 8 * __syncthreads_or(value < 0);
  out[global_rank()] = odd * 16 + flags;
}

KERNEL(early_exit) {
  __shared__ int values[128];
  if (threadIdx.x % 3 == 0) return;
  values[threadIdx.x] = in[global_rank()];
  __syncthreads();
  out[global_rank()] = values[threadIdx.x % 3 == 1 ? threadIdx.x + 1 : threadIdx.x - 1];
}

KERNEL(histogram) {
  __shared__ unsigned counts[256];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = global_rank(); i < 4096; i += gridDim.x * blockDim.x)
    atomicAdd(&counts[in[i] & 255], 1);
  __syncthreads();
  atomicAdd_system(&out[threadIdx.x], counts[threadIdx.x]);
}

// Each result is the same in whatever order the threads come.
KERNEL(atomics) {
  const int value = in[global_rank()];
  unsigned* const bits = reinterpret_cast<unsigned*>(out);
  atomicAdd(&out[0], value);
  atomicSub(&out[1], value);
  atomicMin(&out[2], -value);
  atomicMax(&out[3], value);
  atomicOr(&out[4], value);
  atomicXor(&out[5], value);
  atomicInc(&bits[6], 999);
  atomicDec(&bits[7], 999);
  atomicAdd(reinterpret_cast<unsigned long long*>(&out[8]), (1ull << 32) + 1);
  atomicAdd(reinterpret_cast<double*>(&out[10]), 0.5);
  atomicAdd(reinterpret_cast<float*>(&out[12]), 0.25f);
  for (int seen = 0, expected = -1; seen != expected;) {
    expected = seen;
    seen = atomicCAS(&out[13], expected, expected + 3);
  }
  atomicAdd(&out[14], atomicExch(&out[15], 5));
  atomicMax(reinterpret_cast<long long*>(&out[16]), (long long)value << 32);
  atomicMax(&bits[18], (unsigned)-value);
  atomicAnd(&out[19], value);
}

// Counts each key in a table with linear probing, then reports the counts by key.
__device__ int keys[2048], key_counts[2048], tables_done;

KERNEL(hash_table) {
  const int key = in[global_rank()] + 1;
  unsigned slot = key * 2654435761u >> 21;
  for (int seen; (seen = atomicCAS(&keys[slot], 0, key)) != 0 && seen != key;)
    slot = (slot + 1) % 2048;
  atomicAdd(&key_counts[slot], 1);
  __threadfence();
  __shared__ bool last;
  __syncthreads();
  if (threadIdx.x == 0) last = atomicAdd(&tables_done, 1) == gridDim.x - 1;
  __syncthreads();
  for (int i = threadIdx.x; last && i < 2048; i += blockDim.x) {
    if (__ldcg(&keys[i])) out[__ldcg(&keys[i]) - 1] = __ldcg(&key_counts[i]);
  }
}

KERNEL(spin_lock) {
  while (atomicCAS(&out[0], 0, 1) != 0) {
  }
  __threadfence();
  const int seen = __ldcg(&out[1]);
  __nanosleep(10);
  out[1] = seen + 1;
  __threadfence();
  atomicExch(&out[0], 0);
}

// A barrier for the whole grid, which needs more blocks at once than a small machine has cores.
KERNEL(blocks_wait_for_all) {
  if (threadIdx.x == 0) {
    atomicAdd(&out[0], 1);
    while (atomicAdd(&out[0], 0) < gridDim.x) {
    }
  }
  __syncthreads();
  atomicAdd(&out[1], __ldcv(&out[0]));
}

__device__ int turns[2][256];

KERNEL(grid_sync) {
  const cg::grid_group grid = cg::this_grid();
  const int rank = grid.thread_rank();
  int value = in[rank];
  for (int round = 0; round < 5; ++round) {
    turns[round % 2][rank] = value;
    grid.sync();
    value = turns[round % 2][(rank + 37) % grid.size()];
  }
  out[rank] = value;
}

KERNEL(aggregated_increment) {
  if (in[global_rank()] % 3 != 0) return;
  const cg::coalesced_group active = cg::coalesced_threads();
  int first = 0;
  if (active.thread_rank() == 0) first = atomicAdd(&out[4095], active.size());
  out[active.shfl(first, 0) + active.thread_rank()] += 1;
}

KERNEL(vectors) {
  static_assert(sizeof(float3) == 12 && alignof(float3) == 4 && alignof(double2) == 16, "");
  static_assert(alignof(uchar4) == 4 && alignof(short4) == 8 && alignof(int2) == 8, "");
  const int4 v = reinterpret_cast<const int4*>(in)[global_rank()];
  reinterpret_cast<int4*>(out)[global_rank()] = make_int4(v.w, v.z, v.y, v.x);
}

__constant__ int weights[3] = {2, 3, 5};

struct Shape {
  __device__ virtual int size(int side) const { return side; }
};
struct Square : Shape {
  __device__ int size(int side) const override { return side * side; }
};

__device__ __noinline__ int triangle(int n) { return n == 0 ? 0 : n + triangle(n - 1); }

KERNEL(language) {
  const int value = std::move(in[global_rank()]);
  const Shape line;
  const Square square;
  int* const heap = new int[3];
  memcpy(heap, weights, sizeof weights);
  int sum = 0;
  for (const int index : {0, 1, 2}) sum += heap[index] * (value + index);
  delete[] heap;
  assert(sum > 0);
  out[global_rank()] = sum + (value & 1 ? &square : &line)->size(value) + triangle(value % 8);
}
