// Atomics, and loads and stores with cache hints. They are assembly, which no sanitizer rewrites.
#pragma once

namespace __cuprite {

int yield_core() __asm__("sched_yield");

// Shared memory lies just below the block.
__CUPRITE_INLINE bool is_shared(const void* address) {
  return (size_t)&block - (size_t)address <= __CUPRITE_SHARED_SPAN;
}

template <class T>
using Word =
    typename Choose<sizeof(T) == 2, unsigned short,
                    typename Choose<sizeof(T) == 4, unsigned, unsigned long long>::Type>::Type;

template <class W>
__CUPRITE_INLINE W load_word(const W* address) {
  W word;
  __asm__ __volatile__("mov %1, %0" : "=r"(word) : "m"(*address));
  return word;
}

template <class W>
__CUPRITE_INLINE W exchange_word_if(W* address, W expected, W desired) {
  __asm__ __volatile__("lock cmpxchg %2, %1"
                       : "+a"(expected), "+m"(*address)
                       : "r"(desired)
                       : "cc", "memory");
  return expected;
}

static __thread const void* last_polled;

// An atomic that changes nothing, again and again at one address, is a thread that waits.
__CUPRITE_INLINE void changed_nothing(const void* address, unsigned weight_if_repeated) {
  const bool repeated = address == last_polled;
  last_polled = address;
  if (!is_shared(address)) stir();
  suspect_polling(repeated ? weight_if_repeated : 1);
}

// Replaces the value with `change` of it, and returns the old one. Only one system thread reaches
// shared memory, and a change that changes nothing needs no write, so neither takes the bus lock.
template <unsigned weight = 128, class T, class Change>
__CUPRITE_INLINE T update(T* address, Change change) {
  using W = Word<T>;
  watch(address, sizeof(T), true);
  W* const word = (W*)address;
  for (W old = load_word(word);;) {
    const W changed = bits<W>(T(change(bits<T>(old))));
    if (changed == old) {
      __asm__ __volatile__("" : : : "memory");
      changed_nothing(address, weight);
      return bits<T>(old);
    }
    stir();
    if (is_shared(address)) {
      __asm__ __volatile__("mov %1, %0" : "=m"(*word) : "r"(changed) : "memory");
    } else if (const W seen = exchange_word_if(word, old, changed); seen != old) {
      old = seen;
      continue;
    }
    return bits<T>(old);
  }
}

template <class T>
__CUPRITE_INLINE T add(T* address, T amount) {
  if (amount == 0 || is_shared(address))
    return update(address, [=](T old) { return old + amount; });
  watch(address, sizeof(T), true);
  stir();
  __asm__ __volatile__("lock xadd %0, %1" : "+r"(amount), "+m"(*address) : : "cc", "memory");
  return amount;
}

// Rereads memory, which polling loops count on.
template <class T>
__CUPRITE_INLINE T load_fresh(const T* address) {
  __asm__ __volatile__("" : : : "memory");
  const T value = *address;
  changed_nothing(address, 128);
  return value;
}

// Neither pauses nor hints at polling, for callers that choose how to wait.
template <class W>
__CUPRITE_INLINE W load_acquire(const W* address) {
  watch(address, sizeof(W), false);
  if (!is_shared(address)) stir();
  const W word = load_word(address);
  __asm__ __volatile__("" : : : "memory");
  return word;
}

// Pausing would let the whole block queue up, and each handover would then cost a pass over it.
// So a block's only waiter first gives the holder, who is in another block, time to finish.
inline void wait_for_ticket(unsigned polls) {
  if (tickets > 1 || polls > 20000) {
    pause();
  } else if (polls < 100) {
    __builtin_ia32_pause();
  } else {
    yield_core();
  }
}

}  // namespace __cuprite

// Every scope is the whole system here.
#define __CUPRITE_SCOPES(T, name, parameters, ...) \
  template <class = void>                          \
  inline T name parameters {                       \
    return __VA_ARGS__;                            \
  }                                                \
  template <class = void>                          \
  inline T name##_block parameters {               \
    return __VA_ARGS__;                            \
  }                                                \
  template <class = void>                          \
  inline T name##_system parameters {              \
    return __VA_ARGS__;                            \
  }
#define __CUPRITE_WEIGHTED(T, name, weight, result) \
  __CUPRITE_SCOPES(T, name, (T * address, T value), \
                   __cuprite::update<weight>(address, [=](T old) { return result; }))
#define __CUPRITE_ATOMIC(T, name, result) __CUPRITE_WEIGHTED(T, name, 128, result)
#define __CUPRITE_CAS(T)                                \
  __CUPRITE_SCOPES(                                     \
      T, atomicCAS, (T * address, T expected, T value), \
      __cuprite::update(address, [=](T old) { return old == expected ? value : old; }))
// A running minimum or maximum seldom changes, and that is no sign of waiting.
#define __CUPRITE_BITWISE(T)                           \
  __CUPRITE_WEIGHTED(T, atomicMin, 1, min(old, value)) \
  __CUPRITE_WEIGHTED(T, atomicMax, 1, max(old, value)) \
  __CUPRITE_ATOMIC(T, atomicAnd, old& value)           \
  __CUPRITE_ATOMIC(T, atomicOr, old | value)           \
  __CUPRITE_ATOMIC(T, atomicXor, old ^ value)
#define __CUPRITE_INTEGER_ATOMICS(T)                                                     \
  __CUPRITE_SCOPES(T, atomicAdd, (T * address, T value), __cuprite::add(address, value)) \
  __CUPRITE_ATOMIC(T, atomicExch, value)                                                 \
  __CUPRITE_CAS(T)                                                                       \
  __CUPRITE_BITWISE(T)

__CUPRITE_INTEGER_ATOMICS(int)
__CUPRITE_INTEGER_ATOMICS(unsigned)
__CUPRITE_INTEGER_ATOMICS(unsigned long long)
__CUPRITE_BITWISE(long long)
__CUPRITE_CAS(unsigned short)
__CUPRITE_SCOPES(int, atomicSub, (int* address, int value), atomicAdd(address, -value))
__CUPRITE_SCOPES(unsigned, atomicSub, (unsigned* address, unsigned value),
                 atomicAdd(address, -value))
__CUPRITE_ATOMIC(unsigned, atomicInc, old >= value ? 0 : old + 1)
__CUPRITE_ATOMIC(unsigned, atomicDec, old == 0 || old > value ? value : old - 1)
__CUPRITE_ATOMIC(float, atomicExch, value)
__CUPRITE_WEIGHTED(float, atomicAdd, 1, old + __cuprite::opaque(value))
__CUPRITE_WEIGHTED(double, atomicAdd, 1, old + __cuprite::opaque(value))

#define __CUPRITE_LOAD(name, result) \
  template <class T>                 \
  inline T name(const T* address) {  \
    return result;                   \
  }
#define __CUPRITE_STORE(name)                                                        \
  template <class T>                                                                 \
  inline void name(T* address, typename __cuprite::Choose<true, T, T>::Type value) { \
    *address = value;                                                                \
    __asm__ __volatile__("" : : : "memory");                                         \
  }

__CUPRITE_LOAD(__ldg, *address)
__CUPRITE_LOAD(__ldca, *address)
__CUPRITE_LOAD(__ldcs, *address)
__CUPRITE_LOAD(__ldlu, *address)
__CUPRITE_LOAD(__ldcg, __cuprite::load_fresh(address))
__CUPRITE_LOAD(__ldcv, __cuprite::load_fresh(address))
__CUPRITE_STORE(__stwb)
__CUPRITE_STORE(__stcg)
__CUPRITE_STORE(__stcs)
__CUPRITE_STORE(__stwt)

inline unsigned __isShared(const void* address) { return __cuprite::is_shared(address); }
