// What a job's functions are given, and the structs that rust/mapreduce passes to its kernels.
#pragma once
#include <cuprite/bytes.cuh>

namespace cuprite {

// A line or other record of a file, without its delimiter.
struct Record : Bytes {
  // The index in Result.files(), and where in that file the record starts.
  int file;
  long long offset;
};

// One thread's share of a text: `map` handles what starts in [begin, end), and may read all of it.
struct Window {
  // Whole records, of one file.
  Bytes text;
  long long begin, end;
  // The index in Result.files(), and where in that file `text` starts.
  int file;
  long long offset;
};

// A row of a device buffer.
template <class T>
struct Row {
  const T* data;
  long long size, index;
  __device__ const T& operator[](long long column) const { return data[column]; }
};

// A key or value of no bytes.
struct None {};

// A base for jobs that add their values, which hardware does faster than any other `combine`.
template <class T>
struct Sum {
  using Value = T;
  __device__ static T combine(T a, T b) { return a + b; }
};

// A base for jobs whose result is their distinct keys.
struct Distinct {
  using Value = None;
  __device__ static None combine(None, None) { return {}; }
};

namespace detail {

using Word = unsigned long long;

template <class A, class B>
constexpr bool same = false;
template <class A>
constexpr bool same<A, A> = true;
template <class T, class... Choices>
constexpr bool oneOf = (same<T, Choices> || ...);

template <bool condition, class Then, class Else>
struct If {
  using Type = Then;
};
template <class Then, class Else>
struct If<false, Then, Else> {
  using Type = Else;
};

template <class T>
__device__ T declared();

enum Kind : long long { opaque, signedInteger, unsignedInteger, real };

template <class T>
constexpr Kind kindOf =
    oneOf<T, char, signed char, short, int, long, long long>                       ? signedInteger
    : oneOf<T, bool, unsigned char, unsigned short, unsigned, unsigned long, Word> ? unsignedInteger
    : oneOf<T, float, double>                                                      ? real
                                                                                   : opaque;

// A byte string has a negative width.
struct Type {
  long long width;
  Kind kind;
};

template <class T>
__device__ Type typeOf() {
  return {same<T, Bytes> ? -1 : same<T, None> ? 0 : static_cast<long long>(sizeof(T)), kindOf<T>};
}

struct Column {
  unsigned char* data;
  // Of byte strings only: where each starts in `data`, and where the last ends.
  Word* offsets;
  Type type;

  template <class T = Bytes>
  __device__ T at(Word row) const {
    if constexpr (same<T, None>) {
      return {};
    } else if constexpr (!same<T, Bytes>) {
      return reinterpret_cast<const T*>(data)[row];
    } else {
      if (type.width >= 0) return Bytes(data + row * type.width, type.width);
      return Bytes(data + offsets[row], offsets[row + 1] - offsets[row]);
    }
  }
};

struct Pairs {
  Column keys, values;
  Word rows;
};

constexpr int counterCount = 16;

// Where a job gave another answer when it ran again.
enum Impurity : Word { inEmits = 1, inRecordEnd };

// What kernels tell the host.
struct State {
  // Four times the number of a file that is not UTF-8, plus its `Refusal`.
  Word refused;
  // An `Impurity`, or 0.
  Word impure;
  // The `Shortage`s for which threads have stopped.
  Word shortages;
  Word arenaUsed;
  // The longest key that did not fit in the arena.
  Word longestKey;
  Word counters[counterCount];
};

__device__ inline Word threadNumber() { return Word(blockIdx.x) * blockDim.x + threadIdx.x; }

}  // namespace detail

// One key's values, in the order of the input.
template <class T>
struct Values {
  detail::Column column;
  long long first, size;

  __device__ T operator[](long long index) const { return column.at<T>(first + index); }

  struct Iterator {
    const Values& values;
    long long index;
    __device__ T operator*() const { return values[index]; }
    __device__ void operator++() { ++index; }
    __device__ bool operator!=(const Iterator& other) const { return index != other.index; }
  };
  __device__ Iterator begin() const { return {*this, 0}; }
  __device__ Iterator end() const { return {*this, size}; }
};

}  // namespace cuprite
