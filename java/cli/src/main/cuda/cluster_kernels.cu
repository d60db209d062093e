// The kernels and the job of the kmeans command. No result depends on the order in which threads
// run. `byColumn` is the points' matrix transposed, so that neighbouring threads read neighbours.
#include <cuprite/grid.cuh>
#include <cuprite/mapreduce.cuh>

// KMeans.java sizes its input by this.
constexpr int PIECE = 256;

__global__ void transpose(const double* points, int rows, int columns, double* byColumn) {
  const long long row = cuprite::threadIndex();
  if (row >= rows) return;
  for (long long i = 0; i < columns; ++i) byColumn[i * rows + row] = points[row * columns + i];
}

// SplitMix64's number with this index, in (0, 1).
__device__ double uniform(unsigned long long seed, unsigned long long index) {
  unsigned long long bits = seed + (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return (((bits ^ bits >> 31) >> 12) + 0.5) / (1ll << 52);
}

// One round of k-means++: draws a point with a chance in proportion to its squared distance from
// the earlier draws. That is the point whose weight over an exponential variate is greatest, so a
// draw is the high half of that score and then the point's number. It stays 0 if no point has
// weight.
__global__ void draw(const double* byColumn, int rows, int columns, long long seed, int round,
                     double* nearest, unsigned long long* draws) {
  const long long row = cuprite::threadIndex();
  if (row >= rows) return;
  double weight = 1;
  if (round > 0) {
    const unsigned last = draws[round - 1];
    weight = 0;
    for (long long i = 0; i < columns; ++i) {
      const double gap = byColumn[i * rows + row] - byColumn[i * rows + last];
      weight = fma(gap, gap, weight);
    }
    nearest[row] = weight = round == 1 ? weight : fmin(weight, nearest[row]);
  }
  const double score = weight / -log(uniform(seed, static_cast<long long>(round) * rows + row));
  const unsigned long long bid = __double_as_longlong(score) >> 32 << 32 | row;
  if (weight > 0 && bid > draws[round]) atomicMax(draws + round, bid);
}

__global__ void startCentres(const double* points, int k, int columns,
                             const unsigned long long* draws, double* centres) {
  const long long at = cuprite::threadIndex();
  if (at >= static_cast<long long>(k) * columns) return;
  const long long row = static_cast<unsigned>(draws[at / columns]);
  centres[at] = points[row * columns + at % columns];
}

// Labels each point with its nearest centre, the first of equal ones, and numbers the points.
__global__ void assign(const double* byColumn, int rows, int columns, const double* centres, int k,
                       int* labels, int* members) {
  // Centres that share each load of a coordinate.
  constexpr int GROUP = 8;
  const long long row = cuprite::threadIndex();
  if (row >= rows) return;
  double least = 0;
  int label = -1;
  for (int first = 0; first < k; first += GROUP) {
    double squares[GROUP] = {};
    for (int i = 0; i < columns; ++i) {
      const double coordinate = byColumn[static_cast<long long>(i) * rows + row];
#pragma unroll
      for (int c = 0; c < GROUP; ++c) {
        const double gap = coordinate - centres[min(first + c, k - 1) * columns + i];
        squares[c] = fma(gap, gap, squares[c]);
      }
    }
#pragma unroll
    for (int c = 0; c < GROUP; ++c) {
      if (label < 0 || squares[c] < least) least = squares[c], label = first + c;
    }
  }
  labels[row] = label;
  members[row] = row;
}

// Each cluster's sum of each column, and its size as one column more. The points are sorted by
// label, and a unit adds up one column of a piece of them.
struct ClusterSums {
  using Key = long long;
  using Value = double;
  static constexpr bool ordered = true;

  const double* points;
  const int* labels;
  const int* members;
  int rows, columns;

  template <class Emit>
  __device__ void map(long long unit, Emit& emit) const {
    const long long width = columns + 1, column = unit % width;
    const int start = unit / width * PIECE, end = min(start + PIECE, rows);
    double sum = 0;
    for (int at = start; at < end; ++at) {
      sum += column < columns ? points[static_cast<long long>(members[at]) * columns + column] : 1;
      if (at + 1 == end || labels[at + 1] != labels[at]) {
        emit(labels[at] * width + column, sum);
        sum = 0;
      }
    }
  }

  __device__ static double combine(double a, double b) { return a + b; }
};
CUPRITE_JOB(ClusterSums)
