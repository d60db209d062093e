// What CUDA C++ has built in, for the host's compiler. It includes no system header: that keeps
// compiles quick, and makes a source that leans on one fail here as it would under NVRTC.
#pragma once

#if !defined(__clang__) && __GNUC__ < 11
#error "the CPU device needs g++ 11 or later, or clang++; set CXX to one"
#endif

#define __CUPRITE_CPU__ 1
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0

// These stay in the preprocessor's output, for the toolchain to translate.
#define __global__ __global__
#define __device__ __device__
#define __constant__ __constant__
#define __shared__ __shared__
#define __launch_bounds__ __launch_bounds__

#define __host__
#define __managed__ __device__
#define __grid_constant__
#define __maxnreg__(count)
#define __forceinline__ inline
#define __inline_hint__
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)

#define __CUPRITE_INLINE inline __attribute__((always_inline))

#ifdef __clang__
namespace __cuprite_compiled_by_clang {}
#else
#define __builtin_assume(condition) ((void)0)
#endif

typedef decltype(sizeof(0)) size_t;
typedef long ptrdiff_t;

namespace __cuprite {

template <class To, class From>
__CUPRITE_INLINE To bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof(To));
  return to;
}

template <bool condition, class Then, class Else>
struct Choose {
  using Type = Then;
};
template <class Then, class Else>
struct Choose<false, Then, Else> {
  using Type = Else;
};

// Applies the device's checks to an access that the compiler does not instrument.
inline void watch(const void* address, size_t bytes, bool write);

}  // namespace __cuprite

// Each of these builds on the ones before it.
// clang-format off
#include "vectors.h"
#include "threads.h"
#include "integers.h"
#include "math.h"
#include "rounding.h"
#include "warp.h"
#include "atomics.h"
#include "library.h"
// clang-format on
