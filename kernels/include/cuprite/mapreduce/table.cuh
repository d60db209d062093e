// Emitting into a hash table that combines values as they come.
//
// A key is found in the table in device memory, whose keys never change once they are there. Its
// value is combined in the block's cache, in shared memory and by slot number, so that hot keys do
// not contend across the device and emptying the cache cannot fail. A thread that finds no room
// notes how many of its unit's emits are done, and the next launch skips that many.
#pragma once
#include <cuprite/lock.cuh>
#include <cuprite/mapreduce/types.cuh>

// Tests lower it, to make keys collide.
#ifndef CUPRITE_HASH_BITS
#define CUPRITE_HASH_BITS 64
#endif

namespace cuprite::detail {

enum Shortage : Word { ofSlots = 1, ofArena = 2, ofPatience = 4 };

// A slot starts with this, and its value follows.
struct SlotKey {
  enum : Word { empty, claimed, ready, abandoned, phaseMask = 3 };
  static constexpr Word inlineBytes = 16;

  // 24 bits of the hash, 38 of the key's size, and the phase.
  Word head;
  // The key, padded with zeros; for a longer one its first word and its place in the arena.
  Word words[2];

  __device__ Word size() const { return head << 24 >> 26; }
};

struct Table {
  unsigned char* slots;
  // A power of two.
  Word capacity;
  Word* arena;
  Word arenaWords;
  // For each unit, the emits that are done.
  Word* progress;
  Word firstUnit, units;
  Word resuming;
  State* state;
};

// Reads what other blocks write, in program order.
template <class T>
__device__ T fresh(const T* address) {
#ifdef __CUPRITE_CPU__
  return ::__cuprite::load_acquire(address);
#else
  return *static_cast<const volatile T*>(address);
#endif
}

// Gives `take` the key's bytes as words, the last padded with zeros, and returns its size.
template <class Key, class Take>
__device__ Word eachWord(const Key& key, Take take) {
  Word size = 0, word = 0;
  auto gather = [&](unsigned char byte) {
    word |= Word(byte) << size % 8 * 8;
    if (++size % 8 == 0) take(size / 8 - 1, word), word = 0;
  };
  if constexpr (!same<Key, None>) eachByte(key, gather, 0);
  if (size % 8 != 0) take(size / 8, word);
  return size;
}

__device__ inline Word mix(Word word) {
  word = (word ^ word >> 32) * 0x9e3779b97f4a7c15;
  return word ^ word >> 29;
}

template <class Job, class Value = typename Job::Value>
constexpr bool isSum() {
  if constexpr (kindOf<Value> != opaque && sizeof(Value) >= 4 && __is_base_of(Sum<Value>, Job)) {
    if constexpr (same<decltype(&Job::combine), decltype(&Sum<Value>::combine)>) {
      return &Job::combine == &Sum<Value>::combine;
    }
  }
  return false;
}

// A value that many threads combine into: by compare-and-swap if it fits a word, else locked.
template <class Job, Scope scope>
struct Cell {
  using Value = typename Job::Value;
  static constexpr bool locked = sizeof(Value) > sizeof(Word);

  // The last is the lock, if there is one.
  Word words[(sizeof(Value) + 7) / 8 + locked];

  __device__ static Value decode(const Word* words) {
    Value value;
    memcpy(&value, words, sizeof(Value));
    return value;
  }

  __device__ Value get() const { return decode(words); }

  __device__ void start(const Value& value) {
    words[sizeof(words) / 8 - 1] = 0;
    memcpy(words, &value, sizeof(Value));
  }

  __device__ void merge(const Job& job, const Value& value) {
    if constexpr (isSum<Job>()) {
      add(value);
    } else if constexpr (locked) {
      reinterpret_cast<BasicMutex<scope>&>(words[sizeof(words) / 8 - 1]).with([&] {
        const Value merged = job.combine(get(), value);
        memcpy(words, &merged, sizeof(Value));
      });
    } else {
      for (Word seen = fresh(words), expected = ~seen; seen != expected;) {
        Word desired = expected = seen;
        const Value merged = job.combine(decode(&expected), value);
        memcpy(&desired, &merged, sizeof(Value));
        if (desired != expected) seen = atomicCAS(words, expected, desired);
      }
    }
  }

  __device__ void add(Value value) {
    unsigned* const halves = reinterpret_cast<unsigned*>(words);
    if constexpr (kindOf<Value> == real) {
      atomicAdd(reinterpret_cast<Value*>(words), value);
    } else if constexpr (sizeof(Value) == 4) {
      atomicAdd(halves, unsigned(value));
    } else if constexpr (scope == Scope::device) {
      atomicAdd(words, Word(value));
    } else {
      // Shared memory adds only 32 bits in one step.
      const unsigned low = value, sum = atomicAdd(halves, low) + low;
      const unsigned high = unsigned(Word(value) >> 32) + (sum < low);
      if (high != 0) atomicAdd(halves + 1, high);
    }
  }
};

template <class Job>
struct Slot : SlotKey {
  Cell<Job, Scope::device> value;
};

template <class Job>
class Combiner {
  using Key = typename Job::Key;
  using Value = typename Job::Value;
  static constexpr bool hasValues = !same<Value, None>;

 public:
  // Calls `body(unit, emit)` for this block's share of the units.
  template <class Body>
  __device__ static void run(const Job& job, const Table& table, Body body) {
    __shared__ Cache cache;
    for (unsigned i = threadIdx.x; i < entries; i += blockDim.x) cache.tags[i] = 0;
    __syncthreads();

    Combiner emit(job, table, cache);
    const Word share = (table.units + gridDim.x - 1) / gridDim.x;
    const Word end = min((blockIdx.x + 1) * share, table.units);
    for (Word index = blockIdx.x * share + threadIdx.x; index < end; index += blockDim.x) {
      emit.skipped = table.resuming ? table.progress[index] : 0;
      emit.done = 0;
      if (emit.skipped != finished && emit.shortage == 0) body(table.firstUnit + index, emit);
      table.progress[index] = emit.shortage == 0 ? finished : max(emit.done, emit.skipped);
    }
    if (emit.shortage != 0) atomicOr(&table.state->shortages, emit.shortage);
    emit.release();

    __syncthreads();
    for (unsigned i = threadIdx.x; i < entries; i += blockDim.x) {
      if (cache.tags[i] != 0) emit.slot(cache.tags[i] - 1).value.merge(job, cache.cells[i].get());
    }
  }

  template <class K = Key, class V = Value>
  __device__ void operator()(const K& key, const V& value = {}) {
    if (shortage != 0 || done++ < skipped) return;
    if constexpr (same<Key, Bytes>) {
      insert(key, value);
    } else {
      insert<Key>(key, value);
    }
    if (shortage != 0) --done;
  }

  __device__ void count(unsigned counter, long long amount = 1) {
    if (shortage == 0 && done++ >= skipped && counter < counterCount) {
      atomicAdd(&table.state->counters[counter], Word(amount));
    }
  }

 private:
  static constexpr Word finished = ~Word(0);
  static constexpr unsigned nothing = ~0u;

  // Linear probing first goes this far when a large table is about 60% full.
  static constexpr unsigned mostProbes = 128;

  // How often a thread looks again at an entry that another is writing, which takes a few steps.
  static constexpr unsigned patience = 1024;

  using CacheCell = Cell<Job, Scope::block>;
  static constexpr unsigned entries = hasValues ? 40960 / (sizeof(CacheCell) + 4) : 1;
  static constexpr unsigned cacheWays = 2, filling = 1u << 31;

  // An entry belongs to the first slot that comes, and hot keys come early.
  struct Cache {
    CacheCell cells[entries];
    // The slot's number plus 1.
    unsigned tags[entries];
  };

  __device__ Combiner(const Job& job, const Table& table, Cache& cache)
      : job(job), table(table), cache(cache) {}

  __device__ Slot<Job>& slot(Word number) const {
    return reinterpret_cast<Slot<Job>*>(table.slots)[number];
  }

  template <class K>
  __device__ void insert(const K& key, const Value& value) {
    Word hash = 0, first = 0, second = 0;
    const Word size = eachWord(key, [&](Word index, Word word) {
      first = index == 0 ? word : first;
      second = index == 1 ? word : second;
      hash = mix(hash + word) + 1;
    });
    hash = mix(hash + size) & ((Word(CUPRITE_HASH_BITS < 64) << CUPRITE_HASH_BITS % 64) - 1);
    const Word label = hash >> 40 << 40 | size << 2;

    unsigned found = nothing;
    for (unsigned probes = 0, waits = 0; found == nothing;) {
      const unsigned number = (hash + probes) & (table.capacity - 1);
      Slot<Job>& candidate = slot(number);
      Word head = fresh(&candidate.head);
      if (head == SlotKey::empty) {
        head = atomicCAS(&candidate.head, SlotKey::empty, label | SlotKey::claimed);
      }
      if (head == SlotKey::empty) {
        candidate.words[0] = first;
        candidate.words[1] = size > SlotKey::inlineBytes ? store(key, size) : second;
        candidate.value.start(value);
        __threadfence();
        atomicExch(&candidate.head, label | (shortage ? SlotKey::abandoned : SlotKey::ready));
        return;
      }
      if (head == (label | SlotKey::claimed)) {
        if (++waits == patience) return stop(ofPatience);
        __nanosleep(64);
        continue;
      }
      if (head == (label | SlotKey::ready)) {
        const Word words[] = {fresh(&candidate.words[0]), fresh(&candidate.words[1])};
        if (words[0] == first &&
            (size > SlotKey::inlineBytes ? isStoredAt(words[1], key) : words[1] == second)) {
          found = number;
        }
      }
      if (found == nothing && ++probes == mostProbes) return stop(ofSlots);
    }
    if constexpr (hasValues) hold(found, value);
  }

  __device__ void stop(Shortage cause) { shortage = cause; }

  template <class K>
  __device__ Word store(const K& key, Word size) {
    const Word words = (size + 7) / 8, place = atomicAdd(&table.state->arenaUsed, words);
    if (place + words > table.arenaWords) {
      atomicMax(&table.state->longestKey, size);
      stop(ofArena);
    } else {
      eachWord(key, [&](Word index, Word word) {
        if (index < words) table.arena[place + index] = word;
      });
    }
    return place;
  }

  template <class K>
  __device__ bool isStoredAt(Word place, const K& key) const {
    Word difference = 0;
    eachWord(key, [&](Word index, Word word) {
      difference |= fresh(&table.arena[min(place + index, table.arenaWords - 1)]) ^ word;
    });
    return difference == 0;
  }

  // A run of one key is combined in registers.
  __device__ void hold(unsigned number, const Value& value) {
    if (number == heldSlot) {
      held = job.combine(held, value);
    } else {
      release();
      heldSlot = number;
      held = value;
    }
  }

  __device__ void release() {
    if (heldSlot == nothing) return;
    const unsigned tag = heldSlot + 1, home = __umulhi(tag * 0x9e3779b1, entries - cacheWays + 1);
    for (unsigned way = 0, waits = 0; way < cacheWays && waits < patience;) {
      const unsigned entry = home + way;
      unsigned seen = fresh(&cache.tags[entry]);
      if (seen == 0) seen = atomicCAS(&cache.tags[entry], 0u, tag | filling);
      if (seen == 0) {
        cache.cells[entry].start(held);
        __threadfence_block();
        atomicExch(&cache.tags[entry], tag);
        return;
      }
      if (seen == tag) return cache.cells[entry].merge(job, held);
      if (seen == (tag | filling)) {
        ++waits;
        __nanosleep(16);
      } else {
        ++way;
      }
    }
    slot(heldSlot).value.merge(job, held);
  }

  const Job& job;
  const Table& table;
  Cache& cache;
  Word done = 0, skipped = 0, shortage = 0;
  unsigned heldSlot = nothing;
  Value held{};
};

}  // namespace cuprite::detail
