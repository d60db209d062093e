// Evaluates each expression of cases.h, in a row of blocks of its own, on every input.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;

template <class Integer>
__device__ long long encode(Integer value) {
  return value;
}
__device__ long long encode(double value) { return __double_as_longlong(value); }
__device__ long long encode(float value) { return encode((double)value); }
__device__ long long encode(__half value) { return encode(__half2float(value)); }
__device__ long long encode(__nv_bfloat16 value) { return encode(__bfloat162float(value)); }

// Twelve bytes, to cross the eight that one shuffle moves.
__device__ int shuffled_triple(cg::thread_block_tile<8> tile, int value) {
  const int3 other = tile.shfl(make_int3(1, 2, value), 5);
  return other.x + other.y + other.z;
}

extern "C" __global__ void evaluate(const long long* integers, const double* reals,
                                    long long* out) {
  const int n = gridDim.x * blockDim.x, i = blockIdx.x * blockDim.x + threadIdx.x;
  [[maybe_unused]] const int lane = threadIdx.x % 32;
  [[maybe_unused]] const long long A = integers[i], B = integers[n + i];
  [[maybe_unused]] const int a = A, b = B, c = integers[2 * n + i];
  [[maybe_unused]] const unsigned u = a, v = b;
  [[maybe_unused]] const double X = reals[i], Y = reals[n + i];
  [[maybe_unused]] const float x = X, y = Y;
  [[maybe_unused]] const __half h = __float2half(x), k = __float2half(y);
  [[maybe_unused]] const __nv_bfloat16 p = __float2bfloat16(x), q = __float2bfloat16(y);
  [[maybe_unused]] const cg::thread_block block = cg::this_thread_block();
  [[maybe_unused]] const cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
  switch (blockIdx.y) {
#define CASE(row, ...)                      \
  case row:                                 \
    out[row * n + i] = encode(__VA_ARGS__); \
    break;
#include "cases.h"
  }
}
