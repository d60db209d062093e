// Shares out a file whose records end where the job's `recordEnd` says.
//
// Only reading from the file's start tells where a record begins. So each unit guesses its first
// record, by reading from a little before it, and notes where that leads. One thread then follows
// the true path, and reads a unit itself only where the guess was wrong.
#pragma once
#include <cuprite/mapreduce/input.cuh>

namespace cuprite::detail {

// The first record that starts in a unit or after it, and the same for the next unit.
struct Boundary {
  static constexpr int unknown = -1;
  int first, next;
};

template <class Job>
class OwnRecordReader {
 public:
  static constexpr Takes takes = takesOwnRecords;
  using Key = Record;
  using Value = None;

  // Runs for every unit to guess, and then again to settle.
  __device__ static void bound(const Job& job, const Source& source, Word unit, State* state,
                               bool settling) {
    const Window window = windowOf(source, unit, state);
    if (!isShared(source, window)) return;
    Boundary* const boundary = boundaries(source) + unit;
    if (!settling) {
      *boundary = guess(job, window);
    } else if (window.begin == 0) {
      settle(job, window, source.unitBytes, boundary);
    }
  }

  template <class Emit>
  __device__ static void map(const Job& job, const Source& source, Word unit, State* state,
                             Emit& emit) {
    const Window window = windowOf(source, unit, state);
    const bool shared = isShared(source, window);
    if (!shared && window.begin > 0) return;
    const long long stop = shared ? window.end : window.text.size;
    long long start = shared ? boundaries(source)[unit].first : 0;
    for (long long end; start < stop; start = end) {
      end = endOf(job, window.text, start);
      job.map(Record{window.text.slice(start, end), window.file, window.offset + start}, emit);
    }
    // This thread saw the whole text, so it finds out a guess that the cut misled.
    if (stop < window.text.size && start != boundaries(source)[unit + 1].first) {
      state->impure = inRecordEnd;
    }
  }

 private:
  // Sharing reads a file twice, so one thread keeps a file of up to this many units.
#ifdef __CUPRITE_CPU__
  static constexpr long long mostUnitsAlone = 64;
#else
  static constexpr long long mostUnitsAlone = 4;
#endif

  static constexpr long long runUpBytes = 512;

  // A guess sees only this far past its unit, or wrong ones could each read to the file's end.
  static constexpr long long reachBytes = 4096;

  // How far past the end that it returns `recordEnd` may look.
  static constexpr long long lookAheadBytes = 1024;

  __device__ static Boundary* boundaries(const Source& source) {
    return reinterpret_cast<Boundary*>(source.pairs.values.data);
  }

  __device__ static bool isShared(const Source& source, const Window& window) {
    return window.text.size > mostUnitsAlone * static_cast<long long>(source.unitBytes);
  }

  __device__ static long long endOf(const Job& job, Bytes text, long long start) {
    const long long end = job.recordEnd(text, start);
    return min(max(end, start + 1), text.size);
  }

  // From a record that starts at `start`, to the first that starts at `least` or after it.
  __device__ static int advance(const Job& job, Bytes text, long long start, long long least) {
    while (start < least) start = endOf(job, text, start);
    return start;
  }

  __device__ static Boundary guess(const Job& job, const Window& window) {
    const Bytes near = window.text.slice(0, window.end + reachBytes);
    const int first = advance(job, near, max(window.begin - runUpBytes, 0ll), window.begin);
    const int next = advance(job, near, first, window.end);
    const bool sure = near.size == window.text.size || next < near.size - lookAheadBytes;
    return {first, sure ? next : Boundary::unknown};
  }

  __device__ static void settle(const Job& job, const Window& firstUnit, long long unitBytes,
                                Boundary* boundary) {
    const Bytes text = firstUnit.text;
    int start = 0;
    for (long long end = firstUnit.end; end - unitBytes < text.size; end += unitBytes, ++boundary) {
      const Boundary guessed = *boundary;
      if (guessed.first != start) boundary->first = start;
      start = guessed.first == start && guessed.next != Boundary::unknown
                  ? guessed.next
                  : advance(job, text, start, min(end, text.size));
    }
  }
};

}  // namespace cuprite::detail
