// Mistakes for the CPU device to find. Thread 5 of block 2 makes each.
#include <cooperative_groups.h>

#define BUG(name, ...)                                             \
  __global__ void name(const int* in, int* out, long long index) { \
    if (blockIdx.x == 2 && threadIdx.x == 5) {                     \
      __VA_ARGS__;                                                 \
    }                                                              \
  }

extern __shared__ int dynamic[];
__shared__ int fixed[16];

__device__ __noinline__ int descend(int* previous, long long depth) {
  int frame[64] = {*previous};
  return depth == 0 ? 0 : descend(frame, depth - 1) + frame[depth % 64];
}

__device__ __noinline__ void store(int* array, long long index) { array[index] = 1; }

BUG(write, out[index] = 1)
BUG(read, *out = in[index])
BUG(read_shifted, *out = *reinterpret_cast<const int*>(reinterpret_cast<const char*>(in) + index))
BUG(write_byte, reinterpret_cast<char*>(out)[index] = 1)
BUG(write_atomically, atomicAdd(&out[index], 1))
BUG(write_many, memset(out, 0, index))
BUG(write_const, const_cast<int*>(in)[index] = 1)
BUG(write_address, *reinterpret_cast<int*>(index) = 1)
BUG(write_dynamic, dynamic[index] = 1)
BUG(write_static, store(fixed, index); *out = fixed[0])
BUG(read_local, int local[4] = {in[0], in[1]}; *out = local[index])
BUG(divide, *out = 7 / in[0] + int(7ull % index))
BUG(recurse, *out = descend(out, index))
BUG(fail, assert(index < 10))
BUG(trap, __trap())

__global__ void warp_waits_for_barrier(const int*, int*, long long) {
  if (blockIdx.x == 2 && threadIdx.x == 5) __syncwarp();
  __syncthreads();
}

// Gives up after `patience` tries, unless that is 0.
__global__ void spin_before_barrier(const int*, int*, long long patience) {
  __shared__ int ready;
  if (threadIdx.x == 0) ready = 0;
  __syncthreads();
  if (blockIdx.x == 2 && threadIdx.x == 5) {
    while (atomicAdd(&ready, 0) == 0 && (patience == 0 || --patience > 0)) {
    }
  }
  __syncthreads();
  ready = 1;
}

__global__ void two_barriers(const int*, int*, long long) {
  if (blockIdx.x == 2 && threadIdx.x == 5) {
    __syncthreads();
  } else {
    __syncthreads();
  }
}

__global__ void skipped_grid_sync(const int*, int*, long long) {
  if (blockIdx.x != 2) cooperative_groups::this_grid().sync();
}

__global__ void endless(const int*, int* out, long long) {
  for (;;) atomicAdd(out, 1);
}
