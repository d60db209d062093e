// Reductions and prefix sums.
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "algorithm.cuh"

template <class T>
static cudaError_t extreme(Algorithm& a, cudaStream_t stream) {
  using Limits = cuda::std::numeric_limits<T>;
  T most = Limits::has_infinity ? Limits::infinity() : Limits::max();
  T least = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  return cub::DeviceReduce::Reduce(a.scratch, a.scratch_bytes, (const T*)a.keys, (T*)a.out_keys,
                                   a.length, Combine<T>{a.reduction},
                                   a.reduction == Reduction::Min ? most : least, stream);
}

template <class T>
static cudaError_t sum(Algorithm& a, cudaStream_t stream) {
  T *in = (T*)a.keys, *out = (T*)a.out_keys;
  switch (a.kind) {
    case Kind::InclusiveSum:
      return cub::DeviceScan::InclusiveSum(a.scratch, a.scratch_bytes, in, out, a.length, stream);
    case Kind::ExclusiveSum:
      return cub::DeviceScan::ExclusiveSum(a.scratch, a.scratch_bytes, in, out, a.length, stream);
    default:
      return cub::DeviceReduce::Sum(a.scratch, a.scratch_bytes, in, out, a.length, stream);
  }
}

static cudaError_t run(Algorithm& a, cudaStream_t stream) {
  return by_type(a.key_type, [&](auto zero) {
    using T = decltype(zero);
    if (a.reduction != Reduction::Sum) return extreme<T>(a, stream);
    // Unsigned, so that overflow wraps.
    if constexpr (cuda::std::is_integral_v<T>) {
      return sum<cuda::std::make_unsigned_t<T>>(a, stream);
    } else {
      return sum<T>(a, stream);
    }
  });
}

EXPORT_FAMILY(sums)
