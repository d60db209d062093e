// CUB as a C++ program calls it: 32-bit counts, and scratch memory that it keeps.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

template <class T>
static cudaError_t sort(void* scratch, size_t& bytes, void* keys, void* spare, int n,
                        cudaStream_t stream) {
  cub::DoubleBuffer<T> arrays((T*)keys, (T*)spare);
  return cub::DeviceRadixSort::SortKeys(scratch, bytes, arrays, n, 0, 8 * sizeof(T), stream);
}

// Runs an algorithm, numbered as in BuiltIns.java, and waits for it.
extern "C" int run(int algorithm, int* in, int* out, int n, void* scratch, size_t bytes) {
  static cudaStream_t stream;
  cudaError_t error =
      stream ? cudaSuccess : cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  if (error) return error;
  switch (algorithm) {
    case 0:
      error = cub::DeviceReduce::Sum(scratch, bytes, in, out, n, stream);
      break;
    case 1:
      error = cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, n, stream);
      break;
    case 2:
      error = sort<int>(scratch, bytes, in, out, n, stream);
      break;
    default:
      error = sort<float>(scratch, bytes, in, out, n, stream);
  }
  return error ? error : cudaStreamSynchronize(stream);
}
