// Emitting into columns. A kernel runs twice: first each unit of work counts what it emits, and
// after a scan it writes that to its own place. So sizes are exact and the order is the input's.
#pragma once
#include <cuprite/mapreduce/types.cuh>

namespace cuprite::detail {

struct Output {
  Pairs pairs;
  // The lanes are rows, key bytes and value bytes, less those of fixed width. Unit `i` counts into
  // [i + 1] of each, and once they are scanned it writes from [i] to [i + 1], less [0].
  Word* sizes;
  Word laneStride;
  Word firstUnit, units;
  Word writing;
  State* state;
};

template <class Key, class Value>
class Collector {
 public:
  // Calls `body(unit, emit)` for this thread's unit.
  template <class Body>
  __device__ static void run(const Output& output, Body body) {
    const Word index = threadNumber();
    if (index >= output.units) return;
    Collector emit(output);
    if (output.writing) {
      emit.eachLane([&](Lane& lane, Word* sizes) {
        lane = {sizes[index] - sizes[0], sizes[index + 1] - sizes[0]};
      });
      if (emit.rows.at == emit.rows.end) return;
    }
    body(output.firstUnit + index, emit);
    emit.eachLane([&](Lane& lane, Word* sizes) {
      if (!output.writing) {
        sizes[index + 1] = lane.at;
      } else if (lane.at != lane.end) {
        output.state->impure = inEmits;
      }
    });
  }

  template <class K = Key, class V = Value>
  __device__ void operator()(const K& key, const V& value = {}) {
    put<Key>(output.pairs.keys, keyBytes, key);
    put<Value>(output.pairs.values, valueBytes, value);
    ++rows.at;
  }

  __device__ void count(unsigned counter, long long amount = 1) {
    if (!output.writing && counter < counterCount) {
      atomicAdd(&output.state->counters[counter], Word(amount));
    }
  }

 private:
  // While counting, `end` is 0, so nothing is written.
  struct Lane {
    Word at, end;
  };

  __device__ explicit Collector(const Output& output) : output(output) {}

  template <class Visit>
  __device__ void eachLane(Visit visit) {
    Word* sizes = output.sizes;
    visit(rows, sizes);
    if (output.pairs.keys.type.width < 0) visit(keyBytes, sizes += output.laneStride);
    if (output.pairs.values.type.width < 0) visit(valueBytes, sizes += output.laneStride);
  }

  template <class T, class Given>
  __device__ void put(const Column& column, Lane& bytes, const Given& given) {
    const bool room = rows.at < rows.end;
    if constexpr (same<T, Bytes>) {
      // The kernels that all jobs share move fixed-size values as bytes too.
      const long long width = column.type.width;
      if (width >= 0) bytes = {rows.at * width, room ? (rows.at + 1) * width : 0};
      append(column.data, bytes, given);
      if (width < 0 && room) column.offsets[rows.at + 1] = min(bytes.at, bytes.end);
      if (width < 0 && room && rows.at == 0) column.offsets[0] = 0;
    } else if constexpr (!same<T, None>) {
      const T converted = given;
      if (room) reinterpret_cast<T*>(column.data)[rows.at] = converted;
    }
  }

  template <class Given>
  __device__ static void append(unsigned char* data, Lane& lane, const Given& given) {
    auto take = [&](unsigned char byte) {
      if (lane.at < lane.end) data[lane.at] = byte;
      ++lane.at;
    };
    eachByte(given, take, 0);
  }

  __device__ static void append(unsigned char* data, Lane& lane, const Bytes& given) {
    if (lane.at + given.size <= lane.end) {
      unsigned char* const target = data + lane.at;
      if (given.size == 8 && (Word(target) | Word(given.data)) % 8 == 0) {
        *reinterpret_cast<Word*>(target) = *reinterpret_cast<const Word*>(given.data);
      } else {
        memcpy(target, given.data, given.size);
      }
    }
    lane.at += given.size;
  }

  const Output& output;
  Lane rows{}, keyBytes{}, valueBytes{};
};

}  // namespace cuprite::detail
