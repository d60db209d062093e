// Thread indices, the thread loop and barriers. The helper process decides which thread runs.
#pragma once

// A block runs on one system thread. Being static, these stay in registers in a plain kernel.
static __thread uint3 threadIdx __asm__("__cuprite_thread_index");
static __thread uint3 blockIdx __asm__("__cuprite_block_index");
static __thread dim3 blockDim __asm__("__cuprite_block_size") = {0, 0, 0};
static __thread dim3 gridDim __asm__("__cuprite_grid_size") = {0, 0, 0};
static constexpr int warpSize = 32;

namespace __cuprite {

struct Context;

struct Switch {
  Context* from;
  Context* to;
};

// rust/helper/src/block/abi.rs declares the same, and explains the fields.
struct Block {
  unsigned thread;
  uint3 index, threads, blocks;
  unsigned shared_bytes, cooperative, barrier_threads, barrier_votes;
  const char* arguments;
  char* dynamic_shared;
  Switch (*barrier)(Block*, bool vote, unsigned line);
  Switch (*meet)(Block*, unsigned mask, unsigned long long value, unsigned line);
  Switch (*pause)(Block*, unsigned nanos);
  void (*sync_grid)(Block*);
  void (*check)(Block*, const void* address, size_t bytes, bool write);
  void (*bad_store)(Block*, const void* address, size_t bytes);
  void (*fail)(const char* reason);
  unsigned long long (*now)();
  unsigned votes[32];
  unsigned partners[1024];
  unsigned long long values[1024];
};

static __thread Block* block;
// The running thread's place in its block.
static __thread unsigned rank;
// Whether the running thread has waited, so that another fiber has taken the loop over.
static __thread bool detached;
// How much the running thread looks as if it were polling.
static __thread unsigned suspicion;

__CUPRITE_INLINE void switch_to(Switch next) {
  const uint3 index = threadIdx;
  const unsigned own_rank = rank;
  __asm__ __volatile__(
      "lea 1f(%%rip), %%rax\n\t"
      "mov %%rsp, (%0)\n\t"
      "mov %%rbp, 8(%0)\n\t"
      "mov %%rax, 16(%0)\n\t"
      "mov (%1), %%rsp\n\t"
      "mov 8(%1), %%rbp\n\t"
      "jmp *16(%1)\n"
      "1:"
      : "+D"(next.from), "+S"(next.to)
      :
      : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0",
        "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
        "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory");
  threadIdx = index;
  rank = own_rank;
  detached = true;
}

// Lets the block's other threads run.
__CUPRITE_INLINE void pause(unsigned nanos = 0) { switch_to(block->pause(block, nanos)); }

__attribute__((noinline, cold)) inline void pause_polling() {
  pause();
  suspicion = 0;
}

// Notes something that a thread does when it waits for another, but also when it does not.
// Pausing each time would make fibers of all the threads of a hash table's kernel.
__CUPRITE_INLINE void suspect_polling(unsigned weight) {
  if (__builtin_expect((suspicion += weight) > 1024, 0)) pause_polling();
}

[[noreturn]] __CUPRITE_INLINE void fail(const char* reason) {
  block->fail(reason);
  __builtin_unreachable();
}

// Initialises the pointer that an `extern __shared__` array becomes.
struct DynamicShared {
  template <class T>
  operator T*() const {
    return reinterpret_cast<T*>(block->dynamic_shared);
  }
};

// Leaves a label from which the toolchain reads the bound.
template <unsigned threads, unsigned... hints>
__CUPRITE_INLINE void mark_bounds() {
  __asm__ __volatile__("__cuprite_bound_%c0_%=:" : : "i"(threads));
}

template <auto kernel, class... Arguments>
__CUPRITE_INLINE void run_threads(Block* const running, Arguments... arguments) {
  const uint3 size = running->threads;
  const unsigned count = size.x * size.y * size.z;
  block = running;
  blockIdx = running->index;
  blockDim = size;
  gridDim = running->blocks;
  detached = false;
  unsigned thread = running->thread;
  uint3 index = {thread, 0, 0};
  if (thread >= size.x) {
    index = {thread % size.x, thread / size.x % size.y, thread / size.x / size.y};
  }
  do {
    // A fault finds the thread here. As assembly, the store is neither checked nor postponed.
    __asm__ __volatile__("movl %1, %0" : "=m"(running->thread) : "r"(thread));
    threadIdx = index;
    rank = thread;
    suspicion = 0;
    kernel(arguments...);
    if (detached) return;
    if (__builtin_expect(++index.x == size.x, 0)) {
      index.x = 0;
      if (++index.y == size.y) index = {0, 0, index.z + 1};
    }
  } while (++thread < count);
}

template <class... Types>
struct List {};

// Reads the parameters one by one, each at the next multiple of its alignment.
template <auto kernel, size_t end, class... Read>
__CUPRITE_INLINE void unpack(Block* running, List<>, const Read&... read) {
  run_threads<kernel, Read...>(running, read...);
}
template <auto kernel, size_t end, class Next, class... Rest, class... Read>
__CUPRITE_INLINE void unpack(Block* running, List<Next, Rest...>, const Read&... read) {
  constexpr size_t offset = (end + alignof(Next) - 1) / alignof(Next) * alignof(Next);
  const Next& next = *reinterpret_cast<const Next*>(running->arguments + offset);
  unpack<kernel, offset + sizeof(Next)>(running, List<Rest...>(), read..., next);
}

template <auto kernel, class... Parameters>
__CUPRITE_INLINE void enter(Block* running, void (*)(Parameters...)) {
  unpack<kernel, 0>(running, List<Parameters...>());
}

__CUPRITE_INLINE unsigned barrier(bool vote, unsigned line) {
  switch_to(block->barrier(block, vote, line));
  return block->barrier_votes;
}

}  // namespace __cuprite

#define __CUPRITE_LINE unsigned __line = __builtin_LINE()

__CUPRITE_INLINE void __syncthreads(__CUPRITE_LINE) { __cuprite::barrier(false, __line); }
__CUPRITE_INLINE int __syncthreads_count(int vote, __CUPRITE_LINE) {
  return __cuprite::barrier(vote, __line);
}
__CUPRITE_INLINE int __syncthreads_or(int vote, __CUPRITE_LINE) {
  return __cuprite::barrier(vote, __line) != 0;
}
__CUPRITE_INLINE int __syncthreads_and(int vote, __CUPRITE_LINE) {
  return __cuprite::barrier(!vote, __line) == 0;
}

// A fence in a loop is how some kernels poll.
inline void __threadfence_block() {
  __asm__ __volatile__("" : : : "memory");
  __cuprite::suspect_polling(16);
}
inline void __threadfence() {
  __asm__ __volatile__("lock orq $0, (%%rsp)" : : : "cc", "memory");
  __cuprite::suspect_polling(16);
}
inline void __threadfence_system() { __threadfence(); }

inline void __nanosleep(unsigned nanos) { __cuprite::pause(nanos < 1000000 ? nanos : 1000000); }

typedef long clock_t;

// The clock runs at 1 GHz.
inline long long clock64() {
  __cuprite::suspect_polling(64);
  return __cuprite::block->now();
}
inline clock_t clock() { return clock64(); }

[[noreturn]] inline void __trap() { __cuprite::fail("it called __trap()"); }
[[noreturn]] inline void __brkpt() { __cuprite::fail("it called __brkpt()"); }
