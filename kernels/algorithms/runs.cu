// The algorithms whose output has a length that depends on the data.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/tabulate_output_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "algorithm.cuh"

// Keys are equal when these bits are.
template <class Bits>
struct KeyBits {
  bool floating;
  __host__ __device__ Bits operator()(Bits bits) const {
    return floating ? FloatBits<Bits>::canonical(bits) : bits;
  }
};

struct IsSet {
  __host__ __device__ bool operator()(uint8_t flag) const { return flag != 0; }
};

// Run lengths are sums of ones. CUB's own run-length encoding stops at 2^31 elements.
template <class T>
struct ValueOrOne {
  const T* values;
  __host__ __device__ T operator()(int64_t i) const { return values ? values[i] : T(1); }
};

// CUB's selection counts in 32 bits within parts of 2^31 - 1 elements, and writes outside its
// output when nearly all of such a part are selected. Past this length, a prefix sum selects
// instead.
constexpr uint64_t LONGEST_SELECTION = (1ull << 31) - (1 << 20);

// Selects by flags or, without any, the first of each run of keys.
template <class K>
struct Selection {
  const K* in;
  const uint8_t* flags;
  KeyBits<K> bits;
  K* out;
  int64_t* count;
  int64_t length;

  __host__ __device__ int64_t operator()(int64_t i) const {
    return flags ? flags[i] != 0 : i == 0 || bits(in[i]) != bits(in[i - 1]);
  }

  __host__ __device__ void operator()(int64_t i, int64_t selected_so_far) const {
    if ((*this)(i)) out[selected_so_far - 1] = flags ? in[i] : bits(in[i]);
    if (i == length - 1) *count = selected_so_far;
  }
};

static cudaError_t run(Algorithm& a, cudaStream_t stream) {
  return by_width(a.key_type, [&](auto key) {
    using K = decltype(key);
    K *in = (K*)a.keys, *out = (K*)a.out_keys;
    auto keys = thrust::make_transform_iterator(in, KeyBits<K>{is_floating(a.key_type)});
    auto* count = (int64_t*)a.out_count;
    if ((a.kind == Kind::Select || a.kind == Kind::Unique) && a.length > LONGEST_SELECTION) {
      auto* flags = a.kind == Kind::Select ? (const uint8_t*)a.values : nullptr;
      Selection<K> selection{in, flags, {is_floating(a.key_type)}, out, count, int64_t(a.length)};
      auto marks =
          thrust::make_transform_iterator(thrust::counting_iterator<int64_t>(0), selection);
      return cub::DeviceScan::InclusiveSum(a.scratch, a.scratch_bytes, marks,
                                           thrust::make_tabulate_output_iterator(selection),
                                           a.length, stream);
    }
    if (a.kind == Kind::Select) {
      auto flags = thrust::make_transform_iterator((const uint8_t*)a.values, IsSet{});
      return cub::DeviceSelect::Flagged(a.scratch, a.scratch_bytes, in, flags, out, count, a.length,
                                        stream);
    }
    if (a.kind == Kind::Unique) {
      return cub::DeviceSelect::Unique(a.scratch, a.scratch_bytes, keys, out, count, a.length,
                                       stream);
    }
    return by_type(a.value_type, [&](auto value) {
      using V = decltype(value);
      auto values = thrust::make_transform_iterator(thrust::counting_iterator<int64_t>(0),
                                                    ValueOrOne<V>{(const V*)a.values});
      return cub::DeviceReduce::ReduceByKey(a.scratch, a.scratch_bytes, keys, out, values,
                                            (V*)a.out_values, count, Combine<V>{a.reduction},
                                            a.length, stream);
    });
  });
}

EXPORT_FAMILY(runs)
