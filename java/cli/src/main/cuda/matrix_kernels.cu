// The kernels and the job of the matmul and similarity commands. Matrices lie row after row. Each
// sum is taken in one order, by explicit fused steps, so both devices give the same bits.
#include <cuprite/grid.cuh>
#include <cuprite/mapreduce.cuh>

// MatrixJobs.java sizes its grids by TILE, THREADS and STRETCH.
constexpr int SIDE = 16, THREADS = SIDE * SIDE;
// A thread keeps CELLS x CELLS sums in registers, and so does 4 steps for each number that it
// loads.
constexpr int CELLS = 8, TILE = SIDE * CELLS;
constexpr int DEPTH = 16;
constexpr int STRETCH = 64;

// The extra column spreads the stores of `stage` over the banks.
using Stage = double[DEPTH][TILE + 1];

// Copies TILE lines of DEPTH numbers, with zeros past the edges. Neighbours read neighbours.
__device__ __forceinline__ void stage(Stage& to, const double* from, int lines, int depth,
                                      long long lineStride, long long depthStride) {
#pragma unroll
  for (int step = 0; step < TILE * DEPTH / THREADS; ++step) {
    const int i = step * THREADS + threadIdx.x;
    const int line = depthStride == 1 ? i / DEPTH : i % TILE;
    const int k = depthStride == 1 ? i % DEPTH : i / TILE;
    to[k][line] = line < lines && k < depth ? from[line * lineStride + k * depthStride] : 0;
  }
}

// One block a tile of the product. With `transposed`, the rows of `b` stand for its columns.
__global__ void __launch_bounds__(THREADS)
    multiply(const double* a, const double* b, bool transposed, int rows, int depth, int columns,
             double* product) {
  __shared__ Stage left, right;
  const int across = (columns + TILE - 1) / TILE;
  const long long top = blockIdx.x / across * TILE, first = blockIdx.x % across * TILE;
  const int height = rows - top, width = columns - first;
  const int y = threadIdx.x / SIDE, x = threadIdx.x % SIDE;
  const long long lineStride = transposed ? depth : 1, depthStride = transposed ? 1 : columns;

  double sums[CELLS][CELLS] = {};
  for (int done = 0; done < depth; done += DEPTH) {
    stage(left, a + top * depth + done, height, depth - done, depth, 1);
    stage(right, b + first * lineStride + done * depthStride, width, depth - done, lineStride,
          depthStride);
    __syncthreads();
    const int steps = y < height && x < width ? min(DEPTH, depth - done) : 0;
#pragma unroll 2
    for (int k = 0; k < steps; ++k) {
      double factors[CELLS];
#pragma unroll
      for (int j = 0; j < CELLS; ++j) factors[j] = right[k][x + j * SIDE];
#pragma unroll
      for (int i = 0; i < CELLS; ++i) {
        const double factor = left[k][y + i * SIDE];
#pragma unroll
        for (int j = 0; j < CELLS; ++j) sums[i][j] = fma(factor, factors[j], sums[i][j]);
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < CELLS; ++i) {
#pragma unroll
    for (int j = 0; j < CELLS; ++j) {
      const int row = y + i * SIDE, column = x + j * SIDE;
      if (row < height && column < width)
        product[(top + row) * columns + first + column] = sums[i][j];
    }
  }
}

// Scales each row to length 1. A row of zeros stays so, and is counted.
__global__ void normalise(const double* matrix, int rows, int columns, double* units,
                          int* zeroRows) {
  const long long row = cuprite::threadIndex();
  if (row >= rows) return;
  const double* from = matrix + row * columns;
  // Dividing by the largest first keeps tiny squares from vanishing.
  double largest = 0, squares = 0;
  for (int i = 0; i < columns; ++i) largest = fmax(largest, fabs(from[i]));
  if (largest == 0) return static_cast<void>(atomicAdd(zeroRows, 1));
  for (int i = 0; i < columns; ++i) squares = fma(from[i] / largest, from[i] / largest, squares);
  const double length = sqrt(squares);
  for (int i = 0; i < columns; ++i) units[row * columns + i] = from[i] / largest / length;
}

// The pairs i < j of a panel of cosines that beat a threshold, in order. A key is i << 32 | j.
struct SimilarPairs {
  using Key = long long;
  using Value = double;

  // Its first row and its first column are both the matrix's row `first`.
  const double* panel;
  long long cells;
  int width, first;
  double threshold;

  template <class Emit>
  __device__ void map(long long stretch, Emit& emit) const {
    for (long long at = stretch * STRETCH, end = min(at + STRETCH, cells); at < end; ++at) {
      if (panel[at] < threshold) continue;
      // Rounding errors must not order equal cosines. Adding 0 turns -0 into 0.
      const double cosine = fmin(fmax(rint(panel[at] * 1e12) / 1e12, -1.0), 1.0) + 0.0;
      const long long i = first + at / width, j = first + at % width;
      if (i < j && cosine > threshold) emit(i << 32 | j, cosine);
    }
  }
};
CUPRITE_JOB(SimilarPairs)
