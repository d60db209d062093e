// Turns a unit of the input into calls of `map`. Its parameters say what it takes.
#pragma once
#include <cuprite/mapreduce/types.cuh>

namespace cuprite::detail {

// A stretch of a chunk that came from one file.
struct Segment {
  Word firstUnit, file, position, offset, bytes;
};

struct Source {
  // A chunk's bytes or a buffer's rows are the keys. The values are each unit's `Boundary`, if any.
  Pairs pairs;
  // The number of the first index or row.
  long long base;
  const Segment* segments;
  Word segmentCount;
  // Of each unit.
  Word unitBytes;
  // Negative if each file is one record.
  long long delimiter;
  Word binary;
};

enum Refusal : Word { accepted, utf16, gzip };

__device__ inline Refusal judge(Bytes start) {
  if (start.startsWith("\x1f\x8b")) return gzip;
  const bool marked = start.startsWith("\xff\xfe") || start.startsWith("\xfe\xff") ||
                      start.startsWith("\0\0\xfe\xff");
  // With no mark, every other byte of Latin text is 0.
  unsigned zeros = 0;
  for (int at = 0; at < 4; ++at) zeros |= unsigned(start[at] == 0) << at;
  return marked || (start.size >= 4 && (zeros == 0b0101 || zeros == 0b1010)) ? utf16 : accepted;
}

__device__ inline Window windowOf(const Source& source, Word unit, State* state) {
  Word low = 0;
  for (Word high = source.segmentCount; high - low > 1;) {
    const Word middle = (low + high) / 2;
    (source.segments[middle].firstUnit <= unit ? low : high) = middle;
  }
  const Segment segment = source.segments[low];
  const Bytes text(source.pairs.keys.data + segment.offset, segment.bytes);
  const long long begin = (unit - segment.firstUnit) * source.unitBytes;
  long long mark = 0;
  if (segment.position == 0 && !source.binary) {
    const Refusal refusal = begin == 0 ? judge(text) : accepted;
    if (refusal != accepted) atomicCAS(&state->refused, Word(0), segment.file * 4 + refusal);
    mark = text.startsWith("\xef\xbb\xbf") ? 3 : 0;
  }
  const long long end = min(begin + static_cast<long long>(source.unitBytes), text.size);
  return {text.slice(mark), max(begin - mark, 0ll), end - mark, int(segment.file),
          static_cast<long long>(segment.position) + mark};
}

template <class Take>
__device__ void eachRecord(const Source& source, const Window& window, Take take) {
  const Bytes text = window.text;
  const char delimiter = source.delimiter;
  const bool whole = source.delimiter < 0;
  long long start = window.begin;
  if (start > 0) {
    start = whole ? window.end : text.slice(0, window.end).find(delimiter, start - 1) + 1;
  }
  while (start < window.end) {
    const long long end = whole ? text.size : text.find(delimiter, start);
    const bool returns = source.delimiter == '\n' && !source.binary && text[end - 1] == '\r';
    take(Record{text.slice(start, end - returns), window.file, window.offset + start});
    start = end + 1;
  }
}

enum Takes : long long {
  takesRecords,
  takesWindows,
  takesIndices,
  takesRows,
  takesPairs,
  takesOwnRecords
};

template <class T>
struct Plain {
  using Type = T;
};
template <class T>
struct Plain<const T&> : Plain<T> {};

// By the parameters of `map` before the emitter. `Key` and `Value` describe what it reads.
template <class First>
struct Reader {
  static_assert(oneOf<First, Bytes, Record, Window> ||
                    (kindOf<First> != opaque && kindOf<First> != real),
                "map takes Bytes, Record, Window, an integer, Row<T>, or a key and a value");
  static constexpr Takes takes = kindOf<First> != opaque ? takesIndices
                                 : same<First, Window>   ? takesWindows
                                                         : takesRecords;
  using Key = First;
  using Value = None;

  template <class Job, class Emit>
  __device__ static void map(const Job& job, const Source& source, Word unit, State* state,
                             Emit& emit) {
    if constexpr (takes == takesIndices) {
      job.map(First(source.base + unit), emit);
    } else if constexpr (same<First, Window>) {
      job.map(windowOf(source, unit, state), emit);
    } else {
      eachRecord(source, windowOf(source, unit, state),
                 [&](const Record& record) { job.map(record, emit); });
    }
  }
};

template <class T>
struct Reader<Row<T>> {
  static constexpr Takes takes = takesRows;
  using Key = T;
  using Value = None;

  template <class Job, class Emit>
  __device__ static void map(const Job& job, const Source& source, Word unit, State*, Emit& emit) {
    const Bytes row = source.pairs.keys.at(unit);
    const long long size = row.size / sizeof(T), index = source.base + unit;
    job.map(Row<T>{reinterpret_cast<const T*>(row.data), size, index}, emit);
  }
};

template <class K, class V>
struct PairReader {
  static constexpr Takes takes = takesPairs;
  using Key = K;
  using Value = V;

  template <class Job, class Emit>
  __device__ static void map(const Job& job, const Source& source, Word unit, State*, Emit& emit) {
    job.map(source.pairs.keys.at<K>(unit), source.pairs.values.at<V>(unit), emit);
  }
};

template <class First, class Emit>
__device__ Reader<typename Plain<First>::Type> readerOf(void (*)(First, Emit&));
template <class K, class V, class Emit>
__device__ PairReader<typename Plain<K>::Type, typename Plain<V>::Type> readerOf(void (*)(K, V,
                                                                                          Emit&));
template <class Job, class... Parameters>
__device__ auto readerOf(void (Job::*)(Parameters...) const)
    -> decltype(readerOf(declared<void (*)(Parameters...)>()));
// So that the compiler's message is about the missing const.
template <class Job, class... Parameters>
__device__ auto readerOf(void (Job::*)(Parameters...))
    -> decltype(readerOf(declared<void (*)(Parameters...)>()));

}  // namespace cuprite::detail
