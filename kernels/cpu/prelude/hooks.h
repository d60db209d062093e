// What the compiler's instrumentation calls, in place of a sanitizer's library. It follows the
// preprocessed source, so the prelude's macros are gone. __CUPRITE_WATCH is 1 if only stores are
// instrumented, 2 if volatile accesses pause as well, and 3 if the helper judges every access.
#pragma once

#define __CUPRITE_UNWATCHED __attribute__((no_sanitize("thread", "kernel-address")))
#define __CUPRITE_HOOK extern "C" __attribute__((used)) __CUPRITE_UNWATCHED

namespace __cuprite {

// Null while the library's initialisers run, which touch no buffer.
__CUPRITE_UNWATCHED inline void watch(const void* address, size_t bytes, bool write) {
#if __CUPRITE_WATCH == 3
  if (block) block->check(block, address, bytes, write);
#else
  if (!write) return;
  const size_t last = (size_t)address + bytes - 1;
  for (size_t word = (size_t)address / 8; word <= last / 8; ++word) {
    const signed char allowed = ((const signed char*)__CUPRITE_SHADOW)[word];
    if (__builtin_expect(allowed != 0, 0) && (word < last / 8 || (int)(last % 8) >= allowed)) {
      block->bad_store(block, address, bytes);
    }
  }
#endif
}

}  // namespace __cuprite

#if __CUPRITE_WATCH == 1

#define __CUPRITE_HOOKS(bytes)                                     \
  __CUPRITE_HOOK void __asan_report_store##bytes(void* address) {  \
    __cuprite::block->bad_store(__cuprite::block, address, bytes); \
    __builtin_unreachable();                                       \
  }

__CUPRITE_HOOK void __asan_report_store_n(void* address, long bytes) {
  __cuprite::block->bad_store(__cuprite::block, address, bytes);
  __builtin_unreachable();
}
__CUPRITE_HOOK void __asan_handle_no_return() {}
__CUPRITE_HOOK void __asan_before_dynamic_init(const void*) {}
__CUPRITE_HOOK void __asan_after_dynamic_init() {}

#else

// Pausing before each volatile access keeps a warp's lanes in step, as old warp code expects.
__CUPRITE_HOOK __attribute__((noinline)) void __cuprite_volatile(void* address, long bytes,
                                                                 bool write) {
  __cuprite::watch(address, bytes, write);
  if (__cuprite::block) __cuprite::pause();
}

#define __CUPRITE_ACCESS(name, bytes, write)                                                    \
  __CUPRITE_HOOK void __tsan_##name(void* address) { __cuprite::watch(address, bytes, write); } \
  __CUPRITE_HOOK void __tsan_volatile_##name(void* address) {                                   \
    __cuprite_volatile(address, bytes, write);                                                  \
  }                                                                                             \
  __CUPRITE_CLANG_ALIASES(name)

#ifdef __clang__
#define __CUPRITE_CLANG_ALIASES(name)                                                    \
  __CUPRITE_HOOK void __tsan_unaligned_##name(void* address) { __tsan_##name(address); } \
  __CUPRITE_HOOK void __tsan_unaligned_volatile_##name(void* address) {                  \
    __tsan_volatile_##name(address);                                                     \
  }
#else
#define __CUPRITE_CLANG_ALIASES(name)
#endif

#define __CUPRITE_HOOKS(bytes) \
  __CUPRITE_ACCESS(read##bytes, bytes, false) __CUPRITE_ACCESS(write##bytes, bytes, true)

__CUPRITE_HOOK void __tsan_init() {}
__CUPRITE_HOOK void __tsan_vptr_read(void*) {}
__CUPRITE_HOOK void __tsan_vptr_update(void*, void*) {}
__CUPRITE_HOOK void __tsan_read_range(void* address, long bytes) {
  __cuprite::watch(address, bytes, false);
}
__CUPRITE_HOOK void __tsan_write_range(void* address, long bytes) {
  __cuprite::watch(address, bytes, true);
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
