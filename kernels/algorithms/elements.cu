// Histograms, random fills and the clock. rust/helper/src/algorithms has the same arithmetic.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_histogram.cuh>

#include "algorithm.cuh"

// Gives an element's bin, or -1. The type is chosen at run time, for one instantiation of CUB.
struct Bin {
  const void* keys;
  Number type;
  uint64_t length, lower, upper, bins;

  __device__ int of_integer(int64_t x) const {
    if (x < int64_t(lower) || x >= int64_t(upper)) return -1;
    uint64_t above = uint64_t(x) - lower, range = upper - lower;
    return int(range >> 33 ? (unsigned __int128)above * bins / range : above * bins / range);
  }

  __device__ int of_floating(double x) const {
    double from = __longlong_as_double(lower), to = __longlong_as_double(upper);
    if (!(x >= from && x < to)) return -1;
    return min(int((x - from) * double(bins) / (to - from)), int(bins - 1));
  }

  __device__ int operator()(int64_t i) const {
    if (uint64_t(i) >= length) return -1;
    switch (type) {
      case Number::Int:
        return of_integer(((const int32_t*)keys)[i]);
      case Number::Long:
        return of_integer(((const int64_t*)keys)[i]);
      case Number::Float:
        return of_floating(((const float*)keys)[i]);
      default:
        return of_floating(((const double*)keys)[i]);
    }
  }
};

struct Count {
  unsigned long long* counts;
  __device__ void operator()(uint64_t, int bin) const {
    if (bin >= 0) atomicAdd(counts + bin, 1);
  }
};

static cudaError_t histogram(Algorithm& a, cudaStream_t stream) {
  // CUB keeps a copy of all bins for each block, which past this outweighs the contention it saves.
  constexpr uint64_t MOST_PRIVATE_BINS = 4096;
  Bin bin{a.keys, a.key_type, a.length, a.parameters[0], a.parameters[1], a.out_length};
  auto* counts = (unsigned long long*)a.out_values;
  if (a.out_length <= MOST_PRIVATE_BINS) {
    auto samples = thrust::make_transform_iterator(thrust::counting_iterator<int64_t>(0), bin);
    int bins = int(a.out_length);
    // CUB counts a row's samples in an int. The last row is padded with samples of no bin.
    int64_t rows = int64_t((a.length - 1) >> 30) + 1, row = int64_t(a.length - 1) / rows + 1;
    return cub::DeviceHistogram::HistogramEven(a.scratch, a.scratch_bytes, samples, counts,
                                               bins + 1, 0, bins, row, rows, row * sizeof(int),
                                               stream);
  }
  if (!a.scratch) return cudaSuccess;
  TRY(cudaMemsetAsync(counts, 0, a.out_length * sizeof *counts, stream));
  return each(a.length, bin, Count{counts}, stream);
}

// SplitMix64, which can jump to any place in its sequence.
__device__ static uint64_t draw(uint64_t seed, uint64_t index) {
  uint64_t z = seed + (index + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

template <class T>
struct Uniform {
  uint64_t seed, offset;

  __device__ T operator()(uint64_t i) const {
    uint64_t bits = draw(seed, offset + i);
    if constexpr (cuda::std::is_integral_v<T>) {
      return T(bits >> (64 - 8 * sizeof(T)));
    } else {
      constexpr int digits = cuda::std::numeric_limits<T>::digits;
      return T(bits >> (64 - digits)) * (T(1) / T(uint64_t{1} << digits));
    }
  }
};

// Box and Muller's transform.
struct Normal {
  uint64_t seed, offset;

  __device__ double operator()(uint64_t i) const {
    Uniform<double> uniform{seed, 2 * (offset + i)};
    return sqrt(-2 * log(1 - uniform(0))) * cospi(2 * uniform(1));
  }
};

struct Clock {
  __device__ uint64_t operator()(uint64_t) const {
    uint64_t nanos;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanos));
    return nanos;
  }
};

static cudaError_t run(Algorithm& a, cudaStream_t stream) {
  if (a.kind == Kind::Histogram) return histogram(a, stream);
  if (a.kind == Kind::Clock) return each(1, Clock{}, Store<uint64_t>{a.out_count}, stream);
  return by_type(a.key_type, [&](auto zero) {
    using T = decltype(zero);
    uint64_t seed = a.parameters[0], offset = a.parameters[1];
    Store<T> store{(T*)a.out_keys};
    if constexpr (cuda::std::is_floating_point_v<T>) {
      if (a.kind == Kind::Normal) return each(a.length, Normal{seed, offset}, store, stream);
    }
    return each(a.length, Uniform<T>{seed, offset}, store, stream);
  });
}

EXPORT_FAMILY(elements)
