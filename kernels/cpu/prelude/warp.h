// Warp operations. Each is one meeting, after which a lane can read what its partners brought.
#pragma once

namespace __cuprite {

__CUPRITE_INLINE unsigned lane() { return block.thread % 32; }

// Returns the lanes that met. A mask of 0 takes whichever come to the same line.
__CUPRITE_INLINE unsigned meet(unsigned mask, unsigned long long value, unsigned line) {
  switch_by([=] {
    const unsigned thread = block.thread;
    set(block.contexts[thread].line, line);
    set(block.contexts[thread].mask, mask);
    set(block.offers[thread], value);
    return thread < block.meeting_sweep ? pass_on(thread) : block.meet(&block);
  });
  return block.partners[block.thread];
}

template <class T>
__CUPRITE_INLINE unsigned meet_with(unsigned mask, const T& value, unsigned line) {
  static_assert(sizeof(T) <= 8, "a warp operation takes a value of at most 8 bytes");
  unsigned long long word = 0;
  __builtin_memcpy(&word, &value, sizeof(T));
  return meet(mask, word, line);
}

__CUPRITE_INLINE unsigned long long brought_by(unsigned other) {
  return block.values[block.thread / 32 * 32 + other];
}

template <class T>
__CUPRITE_INLINE T shuffle(unsigned mask, T value, unsigned source, unsigned line) {
  const unsigned long long word =
      meet_with(mask, value, line) >> source & 1 ? brought_by(source) : 0;
  __builtin_memcpy((void*)&value, &word, sizeof(T));
  return value;
}

// Integers narrower than int are shuffled as int, as CUDA's overloads have it.
template <class T, bool = __is_class(T)>
struct Promoted {
  using Type = decltype(+T());
};
template <class T>
struct Promoted<T, true> {
  using Type = T;
};
template <class T>
struct Shuffle : Promoted<T> {};
template <class T>
using Shuffled = typename Shuffle<T>::Type;

template <class T, class Combine>
__CUPRITE_INLINE T reduce(unsigned mask, T value, unsigned line, Combine combine) {
  for (unsigned rest = meet_with(mask, value, line) & ~(1u << lane()); rest; rest &= rest - 1) {
    value = combine(value, (T)brought_by(__builtin_ctz(rest)));
  }
  return value;
}

}  // namespace __cuprite

__CUPRITE_INLINE void __syncwarp(unsigned mask = ~0u, __CUPRITE_LINE) {
  __cuprite::meet(mask, 0, __line);
}
__CUPRITE_INLINE unsigned __activemask(__CUPRITE_LINE) { return __cuprite::meet(0, 0, __line); }

__CUPRITE_INLINE unsigned __ballot_sync(unsigned mask, int vote, __CUPRITE_LINE) {
  const unsigned partners = __cuprite::meet(mask, vote != 0, __line);
  return partners & __cuprite::block.votes[__cuprite::block.thread / 32];
}
__CUPRITE_INLINE int __any_sync(unsigned mask, int vote, __CUPRITE_LINE) {
  return __ballot_sync(mask, vote, __line) != 0;
}
__CUPRITE_INLINE int __all_sync(unsigned mask, int vote, __CUPRITE_LINE) {
  return __ballot_sync(mask, !vote, __line) == 0;
}
__CUPRITE_INLINE int __uni_sync(unsigned mask, int vote, __CUPRITE_LINE) {
  const unsigned votes = __ballot_sync(mask, vote, __line);
  return votes == 0 || votes == __cuprite::block.partners[__cuprite::block.thread];
}

#define __CUPRITE_SHUFFLE(name, Operand, source)                                            \
  template <class T>                                                                        \
  __CUPRITE_INLINE __cuprite::Shuffled<T> name(unsigned mask, T value, Operand operand,     \
                                               int width = 32, __CUPRITE_LINE) {            \
    const unsigned own = __cuprite::lane(), first = own & -width, last = first + width - 1; \
    const unsigned step = operand & 31;                                                     \
    return __cuprite::shuffle<__cuprite::Shuffled<T>>(mask, value, (source) & 31, __line);  \
  }

__CUPRITE_SHUFFLE(__shfl_sync, int, first + (step & (last - first)))
__CUPRITE_SHUFFLE(__shfl_up_sync, unsigned, own >= first + step ? own - step : own)
__CUPRITE_SHUFFLE(__shfl_down_sync, unsigned, own + step <= last ? own + step : own)
__CUPRITE_SHUFFLE(__shfl_xor_sync, int, (own ^ step) <= last ? own ^ step : own)

template <class T>
__CUPRITE_INLINE unsigned __match_any_sync(unsigned mask, T value, __CUPRITE_LINE) {
  const unsigned partners = __cuprite::meet_with(mask, value, __line);
  const unsigned long long own = __cuprite::brought_by(__cuprite::lane());
  unsigned same = 0;
  for (unsigned other = 0; other < 32; ++other) {
    same |= unsigned(__cuprite::brought_by(other) == own) << other;
  }
  return same & partners;
}
template <class T>
__CUPRITE_INLINE unsigned __match_all_sync(unsigned mask, T value, int* all, __CUPRITE_LINE) {
  const unsigned same = __match_any_sync(mask, value, __line);
  *all = same == __cuprite::block.partners[__cuprite::block.thread];
  return *all ? same : 0;
}

#define __CUPRITE_REDUCE(name, T, result)                                                  \
  template <class Value = T>                                                               \
  __CUPRITE_INLINE T __reduce_##name##_sync(unsigned mask, T value, __CUPRITE_LINE) {      \
    return __cuprite::reduce<Value>(mask, value, __line, [](T a, T b) { return result; }); \
  }

__CUPRITE_REDUCE(add, int, a + b)
__CUPRITE_REDUCE(min, int, min(a, b))
__CUPRITE_REDUCE(max, int, max(a, b))
__CUPRITE_REDUCE(add, unsigned, a + b)
__CUPRITE_REDUCE(min, unsigned, min(a, b))
__CUPRITE_REDUCE(max, unsigned, max(a, b))
__CUPRITE_REDUCE(and, unsigned, a& b)
__CUPRITE_REDUCE(or, unsigned, a | b)
__CUPRITE_REDUCE(xor, unsigned, a ^ b)
