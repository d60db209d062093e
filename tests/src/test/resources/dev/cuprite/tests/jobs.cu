// The jobs of the MapReduce tests, in one program so that the shared kernels compile once.
#include <cuprite/mapreduce.cuh>

using cuprite::Bytes;

// Each record, with its file in the high bits of its offset.
struct Records {
  using Key = Bytes;
  using Value = long long;
  template <class Emit>
  __device__ static void map(cuprite::Record record, Emit& emit) {
    emit(record, record.offset + (static_cast<long long>(record.file) << 40));
  }
};
CUPRITE_JOB(Records)

// A record ends with a semicolon that is outside quotes, which no look at its surroundings tells.
struct Statements : Records {
  char quote;
  __device__ long long recordEnd(Bytes text, long long at) const {
    for (; at < text.size && text[at] != ';'; ++at) {
      if (text[at] == quote) at = text.find(quote, at + 1);
    }
    return at + 1;
  }
};
CUPRITE_JOB(Statements)

// Takes a quote that seems not to close for an ordinary character.
struct Lenient : Records {
  __device__ static long long recordEnd(Bytes text, long long at) {
    const long long closing = text[at] == '"' ? text.find('"', at + 1) : text.size;
    return text.find('\n', closing < text.size ? closing : at) + 1;
  }
};
CUPRITE_JOB(Lenient)

struct NeverAdvances : Records {
  __device__ static long long recordEnd(Bytes, long long) { return -5; }
};
CUPRITE_JOB(NeverAdvances)

// Counter 0 counts words and counter 1 lines.
struct Words {
  using Key = Bytes;
  using Value = long long;
  template <class Emit>
  __device__ static void map(Bytes line, Emit& emit) {
    for (long long at = 0, end; at < line.size; at = end + 1) {
      end = line.find(' ', at);
      emit.count(0);
      emit(line.slice(at, end), 1);
    }
    emit.count(1);
  }
  __device__ static Value combine(Value a, Value b) { return a + b; }
};
CUPRITE_JOB(Words)

// Index `i` has `copies` pairs, under one of `keys` keys that are negative and positive.
struct Spread {
  using Key = int;
  using Value = long long;
  int keys, copies;
  template <class Emit>
  __device__ void map(long long i, Emit& emit) const {
    for (int copy = 0; copy < copies; ++copy) emit(i * 7919 % keys - keys / 2, i * copies + copy);
  }
};
CUPRITE_JOB(Spread)

struct Sums : cuprite::Sum<long long> {
  using Key = int;
  int keys;
  long long scale;
  template <class Emit>
  __device__ void map(long long i, Emit& emit) const {
    emit(i * 7919 % keys - keys / 2, i * scale);
  }
};
CUPRITE_JOB(Sums)

// A value too large for one atomic operation.
struct Ranges {
  using Key = int;
  struct Value {
    long long least, most, count;
  };
  int keys;
  template <class Emit>
  __device__ void map(long long i, Emit& emit) const {
    emit(i % keys, {i, i, 1});
  }
  __device__ static Value combine(Value a, Value b) {
    return {min(a.least, b.least), max(a.most, b.most), a.count + b.count};
  }
};
CUPRITE_JOB(Ranges)

// Takes Spread's result.
struct Grouped {
  using Key = int;
  using Value = long long;
  static constexpr bool grouped = true;
  template <class Emit>
  __device__ static void map(int key, long long value, Emit& emit) {
    emit(key, value);
  }
};
CUPRITE_JOB(Grouped)

// The same, with a hash of each key's values that depends on their order.
struct Digests : Grouped {
  using OutKey = Bytes;
  template <class Emit>
  __device__ static void reduce(int key, cuprite::Values<long long> values, Emit& emit) {
    unsigned long long digest = 1;
    for (long long value : values) digest = 31 * digest + value;
    emit(cuprite::join("key", ':', key), digest);
  }
};
CUPRITE_JOB(Digests)

// The last second field of each first field: a combine of byte strings, which is not commutative.
struct Latest {
  using Key = Bytes;
  using Value = Bytes;
  template <class Emit>
  __device__ static void map(Bytes line, Emit& emit) {
    emit(line.field(0, ','), line.field(1, ',').trim());
  }
  __device__ static Bytes combine(Bytes, Bytes later) { return later; }
};
CUPRITE_JOB(Latest)

struct Numbers : cuprite::Distinct {
  using Key = long long;
  template <class Emit>
  __device__ static void map(Bytes line, Emit& emit) {
    emit(line.toLong(-1));
  }
};
CUPRITE_JOB(Numbers)

struct Dots {
  using Key = long long;
  using Value = float;
  const float* weights;
  float bias;
  template <class Emit>
  __device__ void map(cuprite::Row<float> row, Emit& emit) const {
    float sum = bias;
    for (int i = 0; i < row.size; ++i) sum += row[i] * weights[i];
    emit(row.index, sum);
  }
};
CUPRITE_JOB(Dots)

// Emits more each time that it runs.
struct Impure {
  using Key = int;
  using Value = int;
  int* runs;
  template <class Emit>
  __device__ void map(int i, Emit& emit) const {
    for (int left = ++runs[i]; left > 0; --left) emit(i, left);
  }
};
CUPRITE_JOB(Impure)
