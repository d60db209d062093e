// MapReduce jobs. A job is a struct with the types `Key` and `Value`, a `map`, and perhaps a
// `combine` or a `reduce`; its fields are its parameters. docs/mapreduce.md describes them.
#pragma once
#include <cuprite/mapreduce/boundaries.cuh>
#include <cuprite/mapreduce/shuffle.cuh>

namespace cuprite::detail {

// Defines `name<Job>` as the given type, or as `Otherwise` if a job does not allow that.
#define CUPRITE_OPTIONAL(name, ...)              \
  template <class Job, class Otherwise>          \
  __device__ __VA_ARGS__ name##Test(int);        \
  template <class Job, class Otherwise>          \
  __device__ Otherwise name##Test(long);         \
  template <class Job, class Otherwise = Absent> \
  using name = decltype(name##Test<Job, Otherwise>(0));

struct Absent {};
template <bool>
struct Flag {};

CUPRITE_OPTIONAL(OutKeyOf, typename Job::OutKey)
CUPRITE_OPTIONAL(OutValueOf, typename Job::OutValue)
CUPRITE_OPTIONAL(GroupedOf, Flag<Job::grouped>)
CUPRITE_OPTIONAL(OrderedOf, Flag<Job::ordered>)

// A name is ambiguous here exactly if the job has it too. So a function with a mistake in its
// signature fails to compile, rather than being taken for absent.
struct Names {
  int combine, reduce, recordEnd;
};
template <class Job>
struct BothNames : Job, Names {};
CUPRITE_OPTIONAL(LacksCombine, decltype(&BothNames<Job>::combine))
CUPRITE_OPTIONAL(LacksReduce, decltype(&BothNames<Job>::reduce))
CUPRITE_OPTIONAL(LacksRecordEnd, decltype(&BothNames<Job>::recordEnd))
#undef CUPRITE_OPTIONAL

// Initialises one of a job's fields, and notes its type: a width and a kind, then the same of what
// it points to.
struct FieldProbe {
  Type* noted;

  template <class T>
  __device__ void note(T*) const {
    // An empty base counts as a field here, and has no width.
    noted[0] = typeOf<typename If<__is_empty(T), None, T>::Type>(), noted[1] = typeOf<None>();
  }
  template <class T>
  __device__ void note(const T**) const {
    noted[0] = {8, opaque}, noted[1] = typeOf<typename If<same<T, void>, Absent, T>::Type>();
  }
  template <class T>
  __device__ void note(T** field) const {
    note(const_cast<const T**>(field));
  }

  template <class T>
  __device__ operator T() const {
    T field{};
    note(&field);
    return field;
  }
};

constexpr int mostFields = 32;

template <class Job, class... Probes>
__device__ long long probeFields(Type*, long, Probes... probes) {
  const Job job{probes...};
  return static_cast<void>(job), sizeof...(Probes);
}
template <class Job, class... Probes,
          class = decltype(Job{declared<Probes>()..., declared<FieldProbe>()})>
__device__ long long probeFields(Type* fields, int, Probes... probes) {
  static_assert(sizeof...(Probes) < mostFields, "a job has too many fields");
  return probeFields<Job>(fields, 0, probes..., FieldProbe{fields + 2 * sizeof...(Probes)});
}

enum Mode : long long { mapOnly, group, reduce, combine };

struct Description {
  Mode mode;
  // 0 if pairs are not combined in a table.
  long long slotBytes;
  Takes takes;
  Type inKey, inValue, key, value, outKey, outValue;
  long long fieldCount;
  Type fields[2 * mostFields];
};

template <class Job>
struct Engine {
  using Key = typename Job::Key;
  using Value = typename Job::Value;
  static constexpr bool combines = same<LacksCombine<Job>, Absent>;
  static constexpr bool reduces = same<LacksReduce<Job>, Absent>;
  static constexpr Mode mode = combines                           ? combine
                               : reduces                          ? reduce
                               : same<GroupedOf<Job>, Flag<true>> ? group
                                                                  : mapOnly;
  using OutKey = typename If<reduces, OutKeyOf<Job, Key>, Key>::Type;
  using OutValue = typename If<reduces, OutValueOf<Job, Value>, Value>::Type;

  static_assert(!(combines && reduces), "a job has combine or reduce, not both");
  static_assert(mode == mapOnly || oneOf<Key, Bytes, None, float, double> ||
                    __has_unique_object_representations(Key),
                "keys are compared by their bytes, so a struct must have no padding and no "
                "floating-point field");

  // Larger values would leave a block's cache too few entries.
  static constexpr bool hashes =
      combines && !same<OrderedOf<Job>, Flag<true>> && !same<Value, Bytes> && sizeof(Value) <= 512;
  // A table's latency needs a second block on each multiprocessor more than it needs registers.
  static constexpr int leastBlocks = hashes && sizeof(Value) <= 16 ? 2 : 1;
  using Emitter = typename If<hashes, Combiner<Job>, Collector<Key, Value>>::Type;
  using Target = typename If<hashes, Table, Output>::Type;
  using MapReader = decltype(readerOf(&Job::template map<Emitter>));
  static constexpr bool endsRecords = same<LacksRecordEnd<Job>, Absent>;
  static_assert(!endsRecords || MapReader::takes == takesRecords,
                "with recordEnd, map takes Bytes or Record");
  using Input = typename If<endsRecords, OwnRecordReader<Job>, MapReader>::Type;

  __device__ static void describe(Description& job) {
    job.mode = mode;
    job.slotBytes = 0;
    if constexpr (hashes) job.slotBytes = sizeof(Slot<Job>);
    job.takes = Input::takes;
    job.inKey = typeOf<typename Input::Key>(), job.inValue = typeOf<typename Input::Value>();
    job.key = typeOf<Key>(), job.value = typeOf<Value>();
    job.outKey = typeOf<OutKey>(), job.outValue = typeOf<OutValue>();
    if constexpr (__is_empty(Job)) {
      job.fieldCount = 0;
    } else {
      job.fieldCount = probeFields<Job>(job.fields, 0);
    }
  }

  __device__ static void bound(const Source& source, Word units, bool settling, State* state,
                               const Job& job) {
    if constexpr (endsRecords) {
      if (threadNumber() < units) Input::bound(job, source, threadNumber(), state, settling);
    }
  }

  __device__ static void map(const Target& target, const Source& source, const Job& job) {
    const auto body = [&](Word unit, Emitter& emit) {
      Input::map(job, source, unit, target.state, emit);
    };
    if constexpr (hashes) {
      Emitter::run(job, target, body);
    } else {
      Emitter::run(target, body);
    }
  }

  // The pairs are sorted, and the unit of each key's first row does all of that key.
  __device__ static void finish(const Output& output, const Pairs& pairs, const Job& job) {
    if constexpr (combines || reduces) {
      Collector<OutKey, OutValue>::run(output, [&](Word first, auto& emit) {
        const Bytes key = pairs.keys.at(first);
        if (first > 0 && pairs.keys.at(first - 1) == key) return;
        const auto isInside = [&](Word row) {
          return row < pairs.rows && pairs.keys.at(row) == key;
        };
        Word last = first, step = 1;
        for (; isInside(last + step); step *= 2) last += step;
        while (step /= 2) last += isInside(last + step) ? step : 0;
        const long long start = first, size = last + 1 - first;
        const Values<Value> values{pairs.values, start, size};
        if constexpr (reduces) {
          job.reduce(pairs.keys.at<Key>(first), values, emit);
        } else {
          Value value = values[0];
          for (long long i = 1; i < size; ++i) value = job.combine(value, values[i]);
          emit(pairs.keys.at<Key>(first), value);
        }
      });
    }
  }
};

}  // namespace cuprite::detail

// Defines a job's kernels, for Job.of. Job.compile does this by itself.
#define CUPRITE_JOB(Job)                                                                       \
  extern "C" __global__ void Job##_describe(cuprite::detail::Description* description) {       \
    cuprite::detail::Engine<Job>::describe(*description);                                      \
  }                                                                                            \
  extern "C" __global__ void Job##_bound(cuprite::detail::Source source,                       \
                                         cuprite::detail::Word units, bool settling,           \
                                         cuprite::detail::State* state, Job job) {             \
    cuprite::detail::Engine<Job>::bound(source, units, settling, state, job);                  \
  }                                                                                            \
  extern "C" __global__ void __launch_bounds__(512, cuprite::detail::Engine<Job>::leastBlocks) \
      Job##_map(cuprite::detail::Engine<Job>::Target target, cuprite::detail::Source source,   \
                Job job) {                                                                     \
    cuprite::detail::Engine<Job>::map(target, source, job);                                    \
  }                                                                                            \
  extern "C" __global__ void Job##_finish(cuprite::detail::Output output,                      \
                                          cuprite::detail::Pairs pairs, Job job) {             \
    cuprite::detail::Engine<Job>::finish(output, pairs, job);                                  \
  }
