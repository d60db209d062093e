// What the built-in GPU algorithms share. rust/wire/src/algorithm.rs says what each one does.
//
// Every instantiation of CUB costs build time and jar size for each architecture, so code that only
// moves or compares bits is instantiated by width, and operators are chosen at run time.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <cuda/std/limits>
#include <cuda/std/type_traits>

enum class Kind : uint32_t {
  Reduce,
  InclusiveSum,
  ExclusiveSum,
  Sort,
  SortPairs,
  TopK,
  ReduceByKey,
  RunLengths,
  Unique,
  Select,
  Histogram,
  Uniform,
  Normal,
  Clock,
};
enum class Number : uint32_t { Int, Long, Float, Double };
enum class Reduction : uint32_t { Sum, Min, Max };

struct Algorithm {
  Kind kind;
  Number key_type;
  Number value_type;
  Reduction reduction;
  bool descending;
  uint64_t length;
  void* keys;
  void* values;
  void* out_keys;
  void* out_values;
  uint64_t* out_count;
  uint64_t out_length;
  uint64_t parameters[2];
  void* scratch;
  size_t scratch_bytes;
};
static_assert(sizeof(Algorithm) == 112, "the layout is that of cuprite_wire::Algorithm");

#define TRY(call)                                 \
  do {                                            \
    if (cudaError_t error = (call)) return error; \
  } while (false)

// Exports this file's `run`. With no scratch it only sets scratch_bytes, as CUB does. The anchor is
// a kernel by which the caller finds this file's module, to load it ahead of the first launch.
#define EXPORT_FAMILY(name)                                                       \
  static __global__ void name##_anchor() {}                                       \
  extern "C" int cuprite_##name##_anchor(cudaFunction_t* function) {              \
    return cudaGetFuncBySymbol(function, reinterpret_cast<void*>(name##_anchor)); \
  }                                                                               \
  extern "C" int cuprite_##name(Algorithm* algorithm, cudaStream_t stream) {      \
    cudaGetLastError(); /* CUB would report an earlier call's error again. */     \
    return run(*algorithm, stream);                                               \
  }

inline bool is_wide(Number type) { return type == Number::Long || type == Number::Double; }
inline bool is_floating(Number type) { return type == Number::Float || type == Number::Double; }

// Calls `body` with a value of the type.
template <class Body>
cudaError_t by_type(Number type, Body body) {
  switch (type) {
    case Number::Int:
      return body(int32_t{});
    case Number::Long:
      return body(int64_t{});
    case Number::Float:
      return body(float{});
    default:
      return body(double{});
  }
}

// Calls `body` with a signed integer of the type's width.
template <class Body>
cudaError_t by_width(Number type, Body body) {
  return is_wide(type) ? body(int64_t{}) : body(int32_t{});
}

// The bits of the float that is as wide as the signed integer Bits.
template <class Bits>
struct FloatBits {
  static constexpr int fraction = sizeof(Bits) == 4 ? 23 : 52;
  static constexpr Bits magnitude = cuda::std::numeric_limits<Bits>::max();
  static constexpr Bits nans = (Bits{1} << fraction) - 1;
  static constexpr Bits infinity = magnitude - nans;

  // Turns every NaN into Java's.
  __host__ __device__ static Bits canonical(Bits bits) {
    return (bits & magnitude) > infinity ? infinity | Bits{1} << (fraction - 1) : bits;
  }
};

// Java's +, Math.min and Math.max: integers wrap, a NaN wins, and -0.0 is less than 0.0.
template <class T>
struct Combine {
  Reduction reduction;

  __device__ T operator()(T a, T b) const {
    if constexpr (cuda::std::is_integral_v<T>) {
      if (reduction == Reduction::Sum) return T(cuda::std::make_unsigned_t<T>(a) + b);
      return (a < b) == (reduction == Reduction::Min) ? a : b;
    } else {
      if (reduction == Reduction::Sum || a != a || b != b) return a + b;
      return (a == b ? bool(signbit(a)) : a < b) == (reduction == Reduction::Min) ? a : b;
    }
  }
};

// Four elements a thread keep enough loads in flight to fill the memory bus.
constexpr int EACH_THREADS = 256, EACH_ITEMS = 4;

template <class Read, class Write>
__global__ void each_kernel(uint64_t length, Read read, Write write) {
  uint64_t first = uint64_t{blockIdx.x} * (EACH_THREADS * EACH_ITEMS) + threadIdx.x;
  decltype(read(0)) items[EACH_ITEMS] = {};
#pragma unroll
  for (int i = 0; i < EACH_ITEMS; i++) {
    if (first + i * EACH_THREADS < length) items[i] = read(first + i * EACH_THREADS);
  }
#pragma unroll
  for (int i = 0; i < EACH_ITEMS; i++) {
    if (first + i * EACH_THREADS < length) write(first + i * EACH_THREADS, items[i]);
  }
}

// Calls write(i, read(i)) for each i below `length`, which is not 0.
template <class Read, class Write>
cudaError_t each(uint64_t length, Read read, Write write, cudaStream_t stream) {
  unsigned blocks = unsigned((length - 1) / (EACH_THREADS * EACH_ITEMS) + 1);
  each_kernel<<<blocks, EACH_THREADS, 0, stream>>>(length, read, write);
  return cudaGetLastError();
}

template <class T>
struct Store {
  T* target;
  __device__ void operator()(uint64_t i, T value) const { target[i] = value; }
};
