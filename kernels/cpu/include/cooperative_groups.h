// The common part of cooperative groups, for the CPU device: blocks, the grid, tiles of up to a
// warp, coalesced groups, and their reduce, scans and copies.
#pragma once

namespace cooperative_groups {

class thread_group {
 public:
  // `lanes` is 0 for a whole block.
  thread_group(unsigned lanes, unsigned meta_rank, unsigned meta_size)
      : __lanes(lanes), __meta_rank(meta_rank), __meta_size(meta_size) {}

  unsigned num_threads() const {
    return __lanes ? __popc(__lanes) : blockDim.x * blockDim.y * blockDim.z;
  }
  unsigned size() const { return num_threads(); }
  unsigned thread_rank() const {
    return __lanes ? __popc(__lanes & ((1u << __cuprite::lane()) - 1)) : __cuprite::block.thread;
  }
  void sync(__CUPRITE_LINE) const { __lanes ? __syncwarp(__lanes, __line) : __syncthreads(__line); }

  unsigned __lanes, __meta_rank, __meta_size;
};

class thread_block : public thread_group {
 public:
  thread_block() : thread_group(0, 0, 1) {}
  static void sync(__CUPRITE_LINE) { __syncthreads(__line); }
  static unsigned thread_rank() { return __cuprite::block.thread; }
  static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned size() { return num_threads(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

class grid_group {
 public:
  static bool is_valid() { return __cuprite::block.cooperative; }
  static void sync(__CUPRITE_LINE) {
    __syncthreads(__line);
    // The first thread to come out of a barrier stands for its block.
    if (__cuprite::block.barrier_threads) {
      __cuprite::block.barrier_threads = 0;
      __cuprite::block.sync_grid(&__cuprite::block);
    }
  }
  static unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long block_rank() {
    return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
  static unsigned long long size() { return num_threads(); }
  static unsigned long long thread_rank() {
    return block_rank() * thread_block::size() + __cuprite::block.thread;
  }
  static dim3 dim_blocks() { return gridDim; }
  static dim3 group_dim() { return gridDim; }
  static dim3 block_index() { return blockIdx; }
};

// Some lanes of a warp. Ranks, and the bits of its masks, count only those lanes.
class coalesced_group : public thread_group {
 public:
  using thread_group::thread_group;
  unsigned meta_group_rank() const { return __meta_rank; }
  unsigned meta_group_size() const { return __meta_size; }

  template <class _T>
  _T shfl(_T value, unsigned source, __CUPRITE_LINE) const {
    const unsigned from = __lanes == ~0u ? source % 32 : __fns(__lanes, 0, source % size() + 1);
    for (size_t done = 0; done < sizeof(_T); done += 8) {
      const size_t bytes = min(sizeof(_T) - done, size_t(8));
      unsigned long long word = 0;
      __builtin_memcpy(&word, (char*)&value + done, bytes);
      word = __cuprite::shuffle(__lanes, word, from, __line);
      __builtin_memcpy((char*)&value + done, &word, bytes);
    }
    return value;
  }
  template <class _T>
  _T shfl_up(_T value, unsigned delta, __CUPRITE_LINE) const {
    return __shfl_if_member(value, thread_rank() - delta, __line);
  }
  template <class _T>
  _T shfl_down(_T value, unsigned delta, __CUPRITE_LINE) const {
    return __shfl_if_member(value, thread_rank() + delta, __line);
  }
  int any(int vote, __CUPRITE_LINE) const { return __any_sync(__lanes, vote, __line); }
  int all(int vote, __CUPRITE_LINE) const { return __all_sync(__lanes, vote, __line); }
  unsigned ballot(int vote, __CUPRITE_LINE) const {
    return __by_rank(__ballot_sync(__lanes, vote, __line));
  }
  template <class _T>
  unsigned match_any(_T value, __CUPRITE_LINE) const {
    return __by_rank(__match_any_sync(__lanes, value, __line));
  }
  template <class _T>
  unsigned match_all(_T value, int& all_match, __CUPRITE_LINE) const {
    return __by_rank(__match_all_sync(__lanes, value, &all_match, __line));
  }

 protected:
  template <class _T>
  _T __shfl_if_member(_T value, unsigned source, unsigned line) const {
    return shfl(value, source < size() ? source : thread_rank(), line);
  }

  unsigned __by_rank(unsigned lanes) const {
    if (__lanes == ~0u) return lanes;
    unsigned ranks = 0;
    for (unsigned rest = __lanes, bit = 1; rest; rest &= rest - 1, bit <<= 1) {
      if (lanes & rest & -rest) ranks |= bit;
    }
    return ranks;
  }
};

inline coalesced_group tiled_partition(const thread_group& parent, unsigned threads) {
  if (threads == 0 || threads > 32 || (threads & (threads - 1))) {
    __cuprite::fail("a tile has 1, 2, 4, 8, 16 or 32 threads");
  }
  const unsigned tile = parent.thread_rank() / threads;
  unsigned lanes = ~0u >> (32 - threads) << (__cuprite::lane() & -threads);
  if (parent.__lanes && parent.__lanes != ~0u) {
    lanes = 0;
    for (unsigned rest = parent.__lanes, member = 0; rest; rest &= rest - 1, ++member) {
      if (member / threads == tile) lanes |= rest & -rest;
    }
  }
  return {lanes, tile, (parent.size() + threads - 1) / threads};
}

template <unsigned _Threads, class _Parent = void>
class thread_block_tile;

template <unsigned _Threads>
class thread_block_tile<_Threads, void> : public coalesced_group {
  static_assert(_Threads <= 32, "the CPU device cannot run tiles of more than 32 threads");

 public:
  explicit thread_block_tile(const coalesced_group& lanes) : coalesced_group(lanes) {}
  static constexpr unsigned num_threads() { return _Threads; }
  static constexpr unsigned size() { return _Threads; }
  static unsigned thread_rank() { return __cuprite::block.thread % _Threads; }
  template <class _T>
  _T shfl_xor(_T value, unsigned bits, __CUPRITE_LINE) const {
    return __shfl_if_member(value, thread_rank() ^ bits, __line);
  }
};

template <unsigned _Threads, class _Parent>
class thread_block_tile : public thread_block_tile<_Threads> {
 public:
  using thread_block_tile<_Threads>::thread_block_tile;
};

template <unsigned _Threads, class _Parent>
thread_block_tile<_Threads, _Parent> tiled_partition(const _Parent& parent) {
  return thread_block_tile<_Threads, _Parent>(tiled_partition(parent, _Threads));
}

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
inline thread_block_tile<1> this_thread() { return tiled_partition<1>(thread_block()); }
inline coalesced_group coalesced_threads(__CUPRITE_LINE) { return {__activemask(__line), 0, 1}; }

inline coalesced_group binary_partition(const coalesced_group& parent, bool side, __CUPRITE_LINE) {
  return {__match_any_sync(parent.__lanes, side, __line), side, 2};
}

template <class _Label>
coalesced_group labeled_partition(const coalesced_group& parent, _Label label, __CUPRITE_LINE) {
  const unsigned lanes = __match_any_sync(parent.__lanes, label, __line);
  const unsigned first = lanes & -lanes;
  const unsigned firsts = __ballot_sync(parent.__lanes, first == 1u << __cuprite::lane(), __line);
  return {lanes, (unsigned)__popc(firsts & (first - 1)), (unsigned)__popc(firsts)};
}

template <class _Group>
void sync(const _Group& group, __CUPRITE_LINE) {
  group.sync(__line);
}
template <class _Group>
auto thread_rank(const _Group& group) {
  return group.thread_rank();
}
template <class _Group>
auto group_size(const _Group& group) {
  return group.size();
}

#define __CUPRITE_OPERATION(name, result)                  \
  template <class _T>                                      \
  struct name {                                            \
    _T operator()(_T __a, _T __b) const { return result; } \
  };

__CUPRITE_OPERATION(plus, __a + __b)
__CUPRITE_OPERATION(less, __b < __a ? __b : __a)
__CUPRITE_OPERATION(greater, __a < __b ? __b : __a)
__CUPRITE_OPERATION(bit_and, __a& __b)
__CUPRITE_OPERATION(bit_or, __a | __b)
__CUPRITE_OPERATION(bit_xor, __a ^ __b)

template <class _T, class _Combine = plus<_T>>
_T inclusive_scan(const coalesced_group& group, _T value, _Combine combine = {}, __CUPRITE_LINE) {
  for (unsigned delta = 1; delta < group.size(); delta *= 2) {
    const _T earlier = group.shfl_up(value, delta, __line);
    if (group.thread_rank() >= delta) value = combine(earlier, value);
  }
  return value;
}

template <class _T, class _Combine = plus<_T>>
_T exclusive_scan(const coalesced_group& group, _T value, _Combine combine = {}, __CUPRITE_LINE) {
  value = group.shfl_up(inclusive_scan(group, value, combine, __line), 1, __line);
  return group.thread_rank() ? value : _T{};
}

template <class _T, class _Combine>
_T reduce(const coalesced_group& group, _T value, _Combine combine, __CUPRITE_LINE) {
  return group.shfl(inclusive_scan(group, value, combine, __line), group.size() - 1, __line);
}

// The copy is made at once, so waiting for it is only a barrier.
template <class _Group>
void memcpy_async(const _Group& group, void* target, const void* source, size_t bytes) {
  const size_t share = (bytes + group.size() - 1) / group.size();
  const size_t start = min(bytes, share * group.thread_rank());
  memcpy((char*)target + start, (const char*)source + start, min(share, bytes - start));
}
template <class _Group>
void wait(const _Group& group, __CUPRITE_LINE) {
  group.sync(__line);
}
template <unsigned _Stages, class _Group>
void wait_prior(const _Group& group, __CUPRITE_LINE) {
  group.sync(__line);
}

}  // namespace cooperative_groups
