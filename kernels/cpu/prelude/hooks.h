// What the compiler's instrumentation calls, in place of a sanitizer's library. It follows the
// preprocessed source, so the prelude's macros are gone. __CUPRITE_WATCH is 1 if only stores are
// instrumented, 2 if volatile accesses pause as well, and 3 if the helper judges every access.
#pragma once

#define __CUPRITE_UNWATCHED __attribute__((no_sanitize("thread", "kernel-address")))
#define __CUPRITE_HOOK extern "C" __attribute__((used)) __CUPRITE_UNWATCHED

namespace __cuprite {

inline void publish(unsigned thread) {
#if __CUPRITE_WATCH == 1
  *(volatile unsigned*)&block.thread = thread;
#else
  // Here a volatile store would pause.
  __asm__ __volatile__("movl %1, %0" : "=m"(block.thread) : "r"(thread));
#endif
}

#if __CUPRITE_WATCH == 3
// The toolchain fills this in.
unsigned short static_sizes[1024] __asm__("__cuprite_static_sizes") = {1};
#endif

__attribute__((always_inline)) __CUPRITE_UNWATCHED inline void judge(const void* address,
                                                                     size_t bytes, bool write) {
#if __CUPRITE_WATCH == 3
  if (block.check) block.check(&block, address, bytes, write, static_sizes);
#else
  if (!write) return;
  const size_t last = (size_t)address + bytes - 1;
  // What is this small and of known size is aligned, and so lies in one word.
  const size_t first = __builtin_constant_p(bytes) && bytes <= 8 ? last : (size_t)address;
  for (size_t word = first / 8; word <= last / 8; ++word) {
    const signed char allowed = ((const signed char*)__CUPRITE_SHADOW)[word];
    if (__builtin_expect(allowed != 0, 0) && (word < last / 8 || (int)(last % 8) >= allowed)) {
      block.bad_store(&block, address, bytes);
      __builtin_unreachable();
    }
  }
#endif
}

#if __CUPRITE_WATCH != 1
__CUPRITE_UNWATCHED
#endif
inline void watch(const void* address, size_t bytes, bool write) { judge(address, bytes, write); }

}  // namespace __cuprite

#if __CUPRITE_WATCH == 1

#ifdef __clang__
#define __CUPRITE_REPORT(size) __asan_report_store##size##_noabort
#else
#define __CUPRITE_REPORT(size) __asan_report_store##size
#endif

#define __CUPRITE_HOOKS(bytes)                                     \
  __CUPRITE_HOOK void __CUPRITE_REPORT(bytes)(void* address) {     \
    __cuprite::block.bad_store(&__cuprite::block, address, bytes); \
  }

__CUPRITE_HOOK void __CUPRITE_REPORT(_n)(void* address, long bytes) {
  __cuprite::block.bad_store(&__cuprite::block, address, bytes);
}
__CUPRITE_HOOK void __asan_handle_no_return() {}
__CUPRITE_HOOK void __asan_before_dynamic_init(const void*) {}
__CUPRITE_HOOK void __asan_after_dynamic_init() {}

#else

// A GPU faults on these. The compiler vouches for no more than 8 of a 16-byte access's alignment.
__attribute__((always_inline)) __CUPRITE_UNWATCHED inline void __cuprite_align(void* address,
                                                                               size_t bytes) {
  if (__CUPRITE_WATCH == 3 && (size_t)address % bytes % 8 != 0) {
    __cuprite::block.misaligned(&__cuprite::block, address, bytes);
  }
}

// Pausing before each volatile access keeps a warp's lanes in step, as old warp code expects.
__CUPRITE_HOOK __attribute__((noinline)) void __cuprite_volatile(void* address, long bytes,
                                                                 bool write) {
  __cuprite::judge(address, bytes, write);
  if (write || !__cuprite::is_shared(address)) __cuprite::stir();
  if (__cuprite::block.pause) __cuprite::pause();
}

#define __CUPRITE_ACCESS(prefix, name, bytes, write, alignment) \
  __CUPRITE_HOOK void prefix##name(void* address) {             \
    __cuprite_align(address, alignment);                        \
    __cuprite::judge(address, bytes, write);                    \
  }                                                             \
  __CUPRITE_HOOK void prefix##volatile_##name(void* address) {  \
    __cuprite_align(address, alignment);                        \
    __cuprite_volatile(address, bytes, write);                  \
  }
#define __CUPRITE_ACCESSES(prefix, bytes, alignment)             \
  __CUPRITE_ACCESS(prefix, read##bytes, bytes, false, alignment) \
  __CUPRITE_ACCESS(prefix, write##bytes, bytes, true, alignment)

#ifdef __clang__
#define __CUPRITE_HOOKS(bytes) \
  __CUPRITE_ACCESSES(__tsan_, bytes, bytes) __CUPRITE_ACCESSES(__tsan_unaligned_, bytes, 1)

__CUPRITE_HOOK void* __tsan_memmove(void* target, const void* source, size_t bytes) {
  if (bytes) __cuprite::judge(source, bytes, false), __cuprite::judge(target, bytes, true);
  return __builtin_memmove(target, source, bytes);
}
__CUPRITE_HOOK void* __tsan_memcpy(void* target, const void* source, size_t bytes) {
  return __tsan_memmove(target, source, bytes);
}
__CUPRITE_HOOK void* __tsan_memset(void* target, int value, size_t bytes) {
  return memset(target, value, bytes);
}
#else
#define __CUPRITE_HOOKS(bytes) __CUPRITE_ACCESSES(__tsan_, bytes, bytes)
#endif

__CUPRITE_HOOK void __tsan_init() {}
__CUPRITE_HOOK void __tsan_vptr_read(void*) {}
__CUPRITE_HOOK void __tsan_vptr_update(void*, void*) {}
__CUPRITE_HOOK void __tsan_read_range(void* address, long bytes) {
  __cuprite::judge(address, bytes, false);
}
__CUPRITE_HOOK void __tsan_write_range(void* address, long bytes) {
  __cuprite::judge(address, bytes, true);
}

#endif

__CUPRITE_HOOKS(1)
__CUPRITE_HOOKS(2)
__CUPRITE_HOOKS(4)
__CUPRITE_HOOKS(8)
__CUPRITE_HOOKS(16)

#if __CUPRITE_WATCH == 3

// An index outside an array of known size: static shared memory, a local array or a variable.
__CUPRITE_HOOK void __ubsan_handle_out_of_bounds(void* data, void* value) {
  struct Type {
    unsigned short kind, is_signed : 1, log_bits : 15;
    char name[1];
  };
  struct Site {
    const char* file;
    unsigned line, column;
    const Type *array, *index;
  };
  const Site& site = *(const Site*)data;
  const int spare =
      site.index->is_signed && site.index->log_bits < 6 ? 64 - (1 << site.index->log_bits) : 0;
  char reason[512];
  __builtin_snprintf(reason, sizeof reason, "out-of-bounds index %ld into an array %s on line %u",
                     (long)value << spare >> spare, site.array->name, site.line);
  __cuprite::fail(reason);
}

#endif

// What the C++ library would provide.
void* operator new(size_t bytes) { return malloc(bytes); }
void* operator new[](size_t bytes) { return malloc(bytes); }
void operator delete(void* memory) noexcept { free(memory); }
void operator delete[](void* memory) noexcept { free(memory); }
void operator delete(void* memory, size_t) noexcept { free(memory); }
void operator delete[](void* memory, size_t) noexcept { free(memory); }
extern "C" {
void* __dso_handle __asm__("__dso_handle");
// A GPU runs no destructor of shared memory either.
int __cxa_thread_atexit(void (*)(void*), void*, void*) noexcept { return 0; }
void __cxa_pure_virtual() { __cuprite::fail("it called a pure virtual function"); }
}
