// The kernels that all jobs share: they sort and move rows, whatever their types.
#pragma once
#include <cuprite/mapreduce/collect.cuh>
#include <cuprite/mapreduce/table.cuh>

namespace cuprite::detail {

// A row, with enough of its cell to decide most comparisons.
struct __align__(16) SortItem {
  static constexpr int prefixBytes = 11;

  // A number in unsigned order; or a string's prefix, and its size up to one more than that.
  Word high;
  unsigned low;
  unsigned row;
};

__device__ inline SortItem sortItem(const Column& column, unsigned row) {
  const Bytes cell = column.at(row);
  SortItem item{0, 0, row};
  if (column.type.kind == opaque) {
    for (int at = 0; at < 8; ++at) item.high = item.high << 8 | cell[at];
    for (int at = 8; at < SortItem::prefixBytes; ++at) item.low = (item.low | cell[at]) << 8;
    item.low |= min(cell.size, SortItem::prefixBytes + 1ll);
    return item;
  }
  const Word bits = cell.read<Word>(0) << (64 - 8 * cell.size), sign = Word(1) << 63;
  item.high = column.type.kind == unsignedInteger         ? bits
              : column.type.kind == real && (bits & sign) ? ~bits
                                                          : bits ^ sign;
  return item;
}

struct Order {
  Column column;
  Word descending;

  __device__ bool before(SortItem a, SortItem b) const {
    if (a.high != b.high) return (a.high < b.high) != descending;
    if (a.low != b.low) return (a.low < b.low) != descending;
    constexpr int known = SortItem::prefixBytes;
    if ((a.low & 0xff) <= known) return false;
    const int order = column.at(a.row).slice(known).compare(column.at(b.row).slice(known));
    return descending ? order > 0 : order < 0;
  }
};

}  // namespace cuprite::detail

extern "C" __global__ void cuprite_sort_items(cuprite::detail::Column column,
                                              cuprite::detail::SortItem* items,
                                              unsigned long long rows) {
  const auto row = cuprite::detail::threadNumber();
  if (row < rows) items[row] = sortItem(column, row);
}

// Merges neighbouring runs of `width` items, stably, as far as the first `limit` of each result.
// A thread makes `span` items, which divides twice the width.
extern "C" __global__ void cuprite_merge(cuprite::detail::Order order,
                                         const cuprite::detail::SortItem* items,
                                         cuprite::detail::SortItem* merged, unsigned rows,
                                         unsigned width, unsigned span, unsigned limit) {
  if (cuprite::detail::threadNumber() * span >= rows) return;
  const unsigned first = cuprite::detail::threadNumber() * span;
  const unsigned rank = first & (2 * width - 1), start = first - rank;
  if (rank >= limit) return;
  const unsigned middle = min(start + width, rows);
  const auto *left = items + start, *right = items + middle;
  const unsigned leftSize = min(middle - start, limit);
  const unsigned rightSize = min(min(width, rows - middle), limit);

  // How many of the items before this thread's come from the left.
  unsigned l = rank - min(rank, rightSize);
  for (unsigned most = min(rank, leftSize); l < most;) {
    const unsigned guess = (l + most) / 2;
    if (order.before(right[rank - guess - 1], left[guess])) {
      most = guess;
    } else {
      l = guess + 1;
    }
  }
  unsigned r = rank - l;
  for (unsigned at = first, end = min(first + min(span, limit - rank), rows); at < end; ++at) {
    const bool fromRight = l == leftSize || (r < rightSize && order.before(right[r], left[l]));
    merged[at] = *(fromRight ? right + r : left + l);
    r += fromRight;
    l += !fromRight;
  }
}

extern "C" __global__ void cuprite_gather(cuprite::detail::Output output,
                                          cuprite::detail::Pairs pairs,
                                          const cuprite::detail::SortItem* items) {
  using namespace cuprite;
  detail::Collector<Bytes, Bytes>::run(output, [&](detail::Word unit, auto& emit) {
    emit(pairs.keys.at(items[unit].row), pairs.values.at(items[unit].row));
  });
}

// Emits what a table holds. A unit is `span` slots.
extern "C" __global__ void cuprite_drain(cuprite::detail::Output output, const unsigned char* slots,
                                         const unsigned long long* arena, unsigned slotBytes,
                                         unsigned span) {
  using namespace cuprite;
  using detail::SlotKey;
  detail::Collector<Bytes, Bytes>::run(output, [&](detail::Word unit, auto& emit) {
    for (detail::Word number = unit * span; number < (unit + 1) * span; ++number) {
      const SlotKey* slot = reinterpret_cast<const SlotKey*>(slots + number * slotBytes);
      if ((slot->head & SlotKey::phaseMask) != SlotKey::ready) continue;
      const auto* key = slot->size() > SlotKey::inlineBytes ? arena + slot->words[1] : slot->words;
      emit(Bytes(key, slot->size()), Bytes(slot + 1, output.pairs.values.type.width));
    }
  });
}

// Copies offsets for strings that have moved, the first of them to `start`.
extern "C" __global__ void cuprite_rebase(const unsigned long long* offsets,
                                          unsigned long long* moved, unsigned long long count,
                                          unsigned long long start) {
  const auto at = cuprite::detail::threadNumber();
  if (at < count) moved[at] = offsets[at] - offsets[0] + start;
}
