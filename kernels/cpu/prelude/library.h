// The part of the C and C++ libraries that kernels have without a header.
#pragma once

#define NULL __null
#define offsetof(type, member) __builtin_offsetof(type, member)

extern "C" int printf(const char* format, ...);
extern "C" void* malloc(size_t bytes);
extern "C" void free(void* memory);

inline void* operator new(size_t, void* place) noexcept { return place; }
inline void* operator new[](size_t, void* place) noexcept { return place; }

// The compiler checks a small copy of known size itself, as loads and stores.
__CUPRITE_INLINE void* memcpy(void* target, const void* source, size_t bytes) {
  if (!(__builtin_constant_p(bytes) && bytes <= 8 && (bytes & (bytes - 1)) == 0) && bytes) {
    __cuprite::watch(source, bytes, false);
    __cuprite::watch(target, bytes, true);
  }
  return __builtin_memcpy(target, source, bytes);
}
__CUPRITE_INLINE void* memset(void* target, int value, size_t bytes) {
  if (bytes) __cuprite::watch(target, bytes, true);
  return __builtin_memset(target, value, bytes);
}

namespace __cuprite {

template <class T>
struct Referent {
  using Type = T;
};
template <class T>
struct Referent<T&> : Referent<T> {};

[[noreturn]] __attribute__((noinline, cold)) inline void assertion_failed(const char* condition,
                                                                          const char* file,
                                                                          int line) {
  char reason[2048];
  __builtin_snprintf(reason, sizeof reason, "assert(%s) failed at %s:%d", condition, file, line);
  fail(reason);
}

}  // namespace __cuprite

// NDEBUG is defined after the prelude, if at all, so each use looks at how it is spelled.
#define __CUPRITE_QUOTE(...) #__VA_ARGS__
#define __CUPRITE_SPELL(...) __CUPRITE_QUOTE(__VA_ARGS__)
#define assert(...)                                   \
  (__CUPRITE_SPELL(NDEBUG)[0] != 'N' || (__VA_ARGS__) \
       ? (void)0                                      \
       : ::__cuprite::assertion_failed(#__VA_ARGS__, __FILE__, __LINE__))

namespace std {

using ::ptrdiff_t;
using ::size_t;
using nullptr_t = decltype(nullptr);

template <class T>
constexpr typename __cuprite::Referent<T>::Type&& move(T&& value) {
  return static_cast<typename __cuprite::Referent<T>::Type&&>(value);
}
template <class T>
constexpr T&& forward(typename __cuprite::Referent<T>::Type& value) {
  return static_cast<T&&>(value);
}

template <class T>
class initializer_list {
 public:
  constexpr initializer_list() = default;
  constexpr size_t size() const { return count; }
  constexpr const T* begin() const { return first; }
  constexpr const T* end() const { return first + count; }

 private:
  constexpr initializer_list(const T* first, size_t count) : first(first), count(count) {}
  const T* first = nullptr;
  size_t count = 0;
};

}  // namespace std
