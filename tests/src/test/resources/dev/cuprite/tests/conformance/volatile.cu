// Code from before warps could diverge, and polling. Both rely on volatile.

__device__ void finish_in_warp(volatile int* sums, int thread) {
  sums[thread] += sums[thread + 32];
  sums[thread] += sums[thread + 16];
  sums[thread] += sums[thread + 8];
  sums[thread] += sums[thread + 4];
  sums[thread] += sums[thread + 2];
  sums[thread] += sums[thread + 1];
}

__global__ void warp_reduce(const int* in, int* out) {
  __shared__ int sums[256];
  const int thread = threadIdx.x;
  sums[thread] = in[blockIdx.x * 256 + thread];
  __syncthreads();
  for (int half = 128; half > 32; half /= 2) {
    if (thread < half) sums[thread] += sums[thread + half];
    __syncthreads();
  }
  if (thread < 32) finish_in_warp(sums, thread);
  if (thread == 0) out[blockIdx.x] = sums[0];
}

__global__ void warp_scan(const int* in, int* out) {
  volatile __shared__ int sums[128];
  const int thread = threadIdx.x, i = blockIdx.x * 128 + thread;
  sums[thread] = in[i];
  for (int step = 1; step < 32; step *= 2) {
    if (thread % 32 >= step) sums[thread] += sums[thread - step];
  }
  out[i] = sums[thread];
}

__global__ void first_waits_for_last(const int* in, int* out) {
  volatile __shared__ int message;
  if (threadIdx.x == 0) message = 0;
  __syncthreads();
  if (threadIdx.x == blockDim.x - 1) message = in[blockIdx.x] + 1;
  if (threadIdx.x == 0) {
    while (message == 0) {
    }
    out[blockIdx.x] = message;
  }
}

__global__ void chained_blocks(const int* in, int* out) {
  volatile int* const sums = out;
  if (threadIdx.x != 0) return;
  while (blockIdx.x > 0 && sums[blockIdx.x - 1] == 0) {
  }
  sums[blockIdx.x] = (blockIdx.x > 0 ? sums[blockIdx.x - 1] : 0) + in[blockIdx.x] + 1;
}
