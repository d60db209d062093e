// Fair locks for device code. They need no other header and no set-up: zeroed memory is unlocked.
//
//   __global__ void add(cuprite::Mutex* mutex, int* total) {
//     mutex->with([&] { *total += 1; });
//   }
//
// Locking acquires and unlocking releases, so guarded data takes plain reads and writes. It must
// not be reached through a __restrict__ pointer, which lets the compiler keep stale copies.
#pragma once

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error \
    "<cuprite/lock.cuh> needs compute capability 7.0, from which a warp's lanes can wait for each other"
#endif

namespace cuprite {

// Which threads a mutex orders: those of one block, or all on the device.
enum class Scope { block, device };

namespace lock_detail {

using Word = unsigned long long;

#ifdef __CUPRITE_CPU__

template <Scope>
struct Access {
  static Word load(const Word* word) { return ::__cuprite::load_acquire(word); }
  static Word join(Word* word, Word change) {
    return ++::__cuprite::tickets, atomicAdd(word, change);
  }
  static void leave(Word* word, Word change) { --::__cuprite::tickets, atomicAdd(word, change); }
  static Word raise(Word* word, Word least) {
    const Word seen = atomicMax(word, least);
    ::__cuprite::tickets += seen < least;
    return seen;
  }
  static void back_off(unsigned, unsigned polls) { ::__cuprite::wait_for_ticket(polls); }
};

#else

// A waiter sleeps this long for each one ahead of it but the holder. It is well under the time
// that passing a lock on takes, since a sleep can last twice what was asked.
constexpr unsigned nanos_per_waiter = 256;

template <Scope>
struct Access;

// Through a generic address a 64-bit atomic must wait to learn whether it needs emulating.
#define CUPRITE_LOCK_ATOMIC(instruction, operands, ...)                                          \
  if (__isGlobal(word)) {                                                                        \
    asm volatile(instruction ".global.u64 " operands                                             \
                 : __VA_ARGS__                                                                   \
                 : "l"(__cvta_generic_to_global(word)), "l"(value)                               \
                 : "memory");                                                                    \
  } else {                                                                                       \
    asm volatile(instruction ".u64 " operands : __VA_ARGS__ : "l"(word), "l"(value) : "memory"); \
  }

#define CUPRITE_LOCK_ACCESS(name, ptx)                                                      \
  template <>                                                                               \
  struct Access<Scope::name> {                                                              \
    __device__ static Word load(const Word* word) {                                         \
      Word seen;                                                                            \
      asm volatile("ld.acquire." ptx ".u64 %0, [%1];" : "=l"(seen) : "l"(word) : "memory"); \
      return seen;                                                                          \
    }                                                                                       \
    __device__ static Word join(Word* word, Word value) {                                   \
      Word seen;                                                                            \
      CUPRITE_LOCK_ATOMIC("atom.acquire." ptx ".add", "%0, [%1], %2;", "=l"(seen));         \
      return seen;                                                                          \
    }                                                                                       \
    __device__ static Word raise(Word* word, Word value) {                                  \
      Word seen;                                                                            \
      CUPRITE_LOCK_ATOMIC("atom.acquire." ptx ".max", "%0, [%1], %2;", "=l"(seen));         \
      return seen;                                                                          \
    }                                                                                       \
    __device__ static void leave(Word* word, Word value) {                                  \
      CUPRITE_LOCK_ATOMIC("red.release." ptx ".add", "[%0], %1;", );                        \
    }                                                                                       \
    __device__ static void back_off(unsigned ahead, unsigned) {                             \
      if (ahead > 1) __nanosleep((ahead - 1) * nanos_per_waiter);                           \
    }                                                                                       \
  };

CUPRITE_LOCK_ACCESS(block, "cta")
CUPRITE_LOCK_ACCESS(device, "gpu")
#undef CUPRITE_LOCK_ACCESS
#undef CUPRITE_LOCK_ATOMIC

#endif

template <class Result>
struct Outcome {
  Result value;
  template <class Section>
  __device__ void run(Section& section) {
    value = section();
  }
  __device__ Result take() { return value; }
};

template <>
struct Outcome<void> {
  template <class Section>
  __device__ void run(Section& section) {
    section();
  }
  __device__ void take() {}
};

}  // namespace lock_detail

// A ticket lock: threads get it in the order in which they asked. It is not reentrant.
template <Scope scope>
class BasicMutex {
 public:
  // Does nothing, so that a mutex can be __shared__.
  BasicMutex() = default;
  BasicMutex(const BasicMutex&) = delete;
  BasicMutex& operator=(const BasicMutex&) = delete;

  // Unlocks memory that was not zeroed. No other thread may use the mutex until after a barrier.
  __device__ void reset() { state_ = 0; }

  __device__ void lock() {
    Word seen = Access::join(&state_, one_queued);
    if (seen < carry) return;
    const unsigned ticket = unsigned(seen) + unsigned(seen / one_queued);
    for (unsigned polls = 0; unsigned(seen) != ticket; ++polls) {
      Access::back_off(ticket - unsigned(seen), polls);
      seen = Access::load(&state_);
    }
    if (seen & carry) atomicAdd(&state_, 0 - carry);
  }

  // Never waits, and never overtakes a thread that does.
  __device__ bool try_lock() {
    if (take_if_free()) return true;
    // A caller that tries again at once must not keep a holder in its own warp from running.
    __nanosleep(0);
    return false;
  }

  __device__ void unlock() { Access::leave(&state_, 1 - one_queued); }

  // Runs `section` under the lock, and returns what it returns. Lanes of a warp that come here
  // together for the same mutex share one acquisition and take turns, which is many times faster.
  template <class Section>
  __device__ auto with(Section&& section) -> decltype(section()) {
    lock_detail::Outcome<decltype(section())> outcome;
#ifdef __CUPRITE_CPU__
    lock();
    outcome.run(section);
    unlock();
#else
    // Finding the peers takes time, so a free mutex is taken first.
    unsigned taken = take_if_free();
    if (taken) {
      outcome.run(section);
      unlock();
    }
    // Hiding the value makes the warp come together here, before the rest queue.
    asm volatile("" : "+r"(taken));
    if (!taken) run_with_peers(outcome, section);
#endif
    return outcome.take();
  }

 private:
  using Word = lock_detail::Word;
  using Access = lock_detail::Access<scope>;

  // The low half is the ticket being served. The bit above catches its carry, which the next holder
  // clears, and the rest counts the holder and the waiters. So one addition takes a ticket and
  // tells whether it is served, and one passes the lock on.
  static constexpr Word carry = Word(1) << 32;
  static constexpr Word one_queued = carry << 1;

  // A maximum changes only a state with nobody queued, in which tickets may start again from 0.
  __device__ bool take_if_free() { return Access::raise(&state_, one_queued) < one_queued; }

#ifndef __CUPRITE_CPU__
  template <class Outcome, class Section>
  __device__ void run_with_peers(Outcome& outcome, Section& section) {
    unsigned own;
    asm("mov.u32 %0, %%lanemask_eq;" : "=r"(own));
    const unsigned peers = __match_any_sync(__activemask(), reinterpret_cast<Word>(this));
    const bool leads = (peers & (own - 1)) == 0;
    if (leads) lock();
    // Each __syncwarp orders memory among the peers, which extends the leader's lock to them.
    for (unsigned waiting = peers; waiting != 0; waiting &= waiting - 1) {
      if (peers != own) __syncwarp(peers);
      if ((waiting & (0 - waiting)) == own) outcome.run(section);
    }
    if (peers != own) __syncwarp(peers);
    if (leads) unlock();
  }
#endif

  Word state_;
};

using Mutex = BasicMutex<Scope::device>;
using BlockMutex = BasicMutex<Scope::block>;

// Holds a mutex until the end of the scope: `cuprite::LockGuard guard(*mutex);`
template <class Lockable>
class LockGuard {
 public:
  __device__ explicit LockGuard(Lockable& mutex) : mutex_(mutex) { mutex_.lock(); }
  __device__ ~LockGuard() { mutex_.unlock(); }
  LockGuard(const LockGuard&) = delete;
  LockGuard& operator=(const LockGuard&) = delete;

 private:
  Lockable& mutex_;
};

}  // namespace cuprite
