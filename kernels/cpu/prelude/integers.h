// Integer intrinsics, with a GPU's results at the edges.
#pragma once

#define __CUPRITE_MIN_MAX(T, A, B)                          \
  constexpr T min(A a, B b) { return (T)a < (T)b ? a : b; } \
  constexpr T max(A a, B b) { return (T)a > (T)b ? a : b; }
#define __CUPRITE_INTEGER(T)                            \
  __CUPRITE_MIN_MAX(T, T, T)                            \
  __CUPRITE_MIN_MAX(unsigned T, unsigned T, unsigned T) \
  __CUPRITE_MIN_MAX(unsigned T, T, unsigned T)          \
  __CUPRITE_MIN_MAX(unsigned T, unsigned T, T)          \
  inline T abs(T a) { return a < 0 ? -a : a; }

__CUPRITE_INTEGER(int)
__CUPRITE_INTEGER(long)
__CUPRITE_INTEGER(long long)

inline long labs(long a) { return abs(a); }
inline long long llabs(long long a) { return abs(a); }
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

inline int __popc(unsigned a) { return __builtin_popcount(a); }
inline int __popcll(unsigned long long a) { return __builtin_popcountll(a); }
inline int __clz(int a) { return a ? __builtin_clz(a) : 32; }
inline int __clzll(long long a) { return a ? __builtin_clzll(a) : 64; }
inline int __ffs(int a) { return __builtin_ffs(a); }
inline int __ffsll(long long a) { return __builtin_ffsll(a); }

inline unsigned long long __brevll(unsigned long long a) {
  a = (a >> 1 & 0x5555555555555555) | (a & 0x5555555555555555) << 1;
  a = (a >> 2 & 0x3333333333333333) | (a & 0x3333333333333333) << 2;
  return __builtin_bswap64((a >> 4 & 0x0f0f0f0f0f0f0f0f) | (a & 0x0f0f0f0f0f0f0f0f) << 4);
}
inline unsigned __brev(unsigned a) { return __brevll(a) >> 32; }

// The position of the set bit that is number `offset` from `base`, which counts itself.
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) ? base : ~0u;
  const int step = offset < 0 ? -1 : 1;
  for (; base < 32; base += step) {
    if ((mask >> base & 1) && (offset -= step) == 0) return base;
  }
  return ~0u;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const unsigned long long bytes = (unsigned long long)high << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return ((unsigned long long)high << 32 | low) << min(shift, 32u) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return ((unsigned long long)high << 32 | low) >> min(shift, 32u);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift & 31);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift & 31);
}

inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}
inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
inline int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
inline unsigned __uhadd(unsigned a, unsigned b) { return ((unsigned long long)a + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return ((unsigned long long)a + b + 1) >> 1; }
inline unsigned __sad(int a, int b, unsigned c) { return max(a, b) - min(a, b) + c; }
inline unsigned __usad(unsigned a, unsigned b, unsigned c) { return max(a, b) - min(a, b) + c; }

namespace __cuprite {

// Part `index` of a word that holds several `Lane`s.
template <class Lane>
inline int lane_of(unsigned word, int index) {
  return (Lane)(word >> 8 * sizeof(Lane) * index);
}

template <class Lane, class Operation>
inline unsigned lanewise(unsigned a, unsigned b, Operation operation) {
  constexpr unsigned width = 8 * sizeof(Lane), mask = (1 << width) - 1;
  unsigned result = 0;
  for (unsigned i = 0; i < 32 / width; ++i) {
    result |= (operation(lane_of<Lane>(a, i), lane_of<Lane>(b, i)) & mask) << width * i;
  }
  return result;
}

template <class Lane>
inline int saturate(int value) {
  constexpr int span = 1 << 8 * sizeof(Lane), least = (Lane)-1 < 0 ? -span / 2 : 0;
  return min(max(value, least), least + span - 1);
}

template <class A, class B>
inline unsigned dot(unsigned a, unsigned b, unsigned sum) {
  for (unsigned i = 0; i < 4 / sizeof(A); ++i) sum += lane_of<A>(a, i) * lane_of<B>(b, i);
  return sum;
}

}  // namespace __cuprite

#define __CUPRITE_DOTS(T, sign, Bytes, Shorts)                                                 \
  inline T __dp4a(T a, T b, T c) { return __cuprite::dot<sign char, sign char>(a, b, c); }     \
  inline T __dp2a_lo(T a, T b, T c) { return __cuprite::dot<sign short, sign char>(a, b, c); } \
  inline T __dp2a_hi(T a, T b, T c) { return __dp2a_lo(a, b >> 16, c); }                       \
  inline T __dp4a(Bytes a, Bytes b, T c) {                                                     \
    return c + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;                                  \
  }                                                                                            \
  inline T __dp2a_lo(Shorts a, Bytes b, T c) { return c + a.x * b.x + a.y * b.y; }             \
  inline T __dp2a_hi(Shorts a, Bytes b, T c) { return c + a.x * b.z + a.y * b.w; }

__CUPRITE_DOTS(int, signed, char4, short2)
__CUPRITE_DOTS(unsigned, unsigned, uchar4, ushort2)

// The SIMD intrinsics are templates only so that those not used cost the compiler nothing.
#define __CUPRITE_SIMD_OF(name, Type, result)                                    \
  template <class Lane = Type>                                                   \
  inline unsigned name(unsigned x, unsigned y) {                                 \
    return __cuprite::lanewise<Lane>(x, y, [](int a, int b) { return result; }); \
  }
#define __CUPRITE_SIMD(name, sign, result)       \
  __CUPRITE_SIMD_OF(name##2, sign short, result) \
  __CUPRITE_SIMD_OF(name##4, sign char, result)
#define __CUPRITE_SIMD_BOTH(name, result) \
  __CUPRITE_SIMD(name##s, signed, result) __CUPRITE_SIMD(name##u, unsigned, result)

__CUPRITE_SIMD(__vadd, unsigned, a + b)
__CUPRITE_SIMD(__vsub, unsigned, a - b)
__CUPRITE_SIMD(__vaddss, signed, __cuprite::saturate<Lane>(a + b))
__CUPRITE_SIMD(__vaddus, unsigned, __cuprite::saturate<Lane>(a + b))
__CUPRITE_SIMD(__vsubss, signed, __cuprite::saturate<Lane>(a - b))
__CUPRITE_SIMD(__vsubus, unsigned, __cuprite::saturate<Lane>(a - b))
__CUPRITE_SIMD(__vhaddu, unsigned, (a + b) >> 1)
__CUPRITE_SIMD(__vcmpeq, unsigned, -(a == b))
__CUPRITE_SIMD(__vcmpne, unsigned, -(a != b))
__CUPRITE_SIMD_BOTH(__vavg, (a + b + (a + b >= 0)) >> 1)
__CUPRITE_SIMD_BOTH(__vabsdiff, abs(a - b))
__CUPRITE_SIMD_BOTH(__vmin, min(a, b))
__CUPRITE_SIMD_BOTH(__vmax, max(a, b))
__CUPRITE_SIMD_BOTH(__vcmplt, -(a < b))
__CUPRITE_SIMD_BOTH(__vcmple, -(a <= b))
__CUPRITE_SIMD_BOTH(__vcmpgt, -(a > b))
__CUPRITE_SIMD_BOTH(__vcmpge, -(a >= b))

#define __CUPRITE_DERIVED(name, result)          \
  template <class Word = unsigned>               \
  inline unsigned name(unsigned x, unsigned y) { \
    const Word a = x, b = y;                     \
    return result;                               \
  }
#define __CUPRITE_SET(test)                                           \
  __CUPRITE_DERIVED(__vset##test##2, __vcmp##test##2(a, b) & 0x10001) \
  __CUPRITE_DERIVED(__vset##test##4, __vcmp##test##4(a, b) & 0x1010101)
#define __CUPRITE_SAD(sign)                                                            \
  __CUPRITE_DERIVED(__vsad##sign##2, __dp2a_lo(__vabsdiff##sign##2(a, b), 0x101u, 0u)) \
  __CUPRITE_DERIVED(__vsad##sign##4, __dp4a(__vabsdiff##sign##4(a, b), 0x1010101u, 0u))
#define __CUPRITE_UNARY(name, binary)   \
  template <class Word = unsigned>      \
  inline unsigned name##2(unsigned a) { \
    return binary##2(0, Word(a));       \
  }                                     \
  template <class Word = unsigned>      \
  inline unsigned name##4(unsigned a) { \
    return binary##4(0, Word(a));       \
  }

__CUPRITE_SET(eq)
__CUPRITE_SET(ne)
__CUPRITE_SET(lts)
__CUPRITE_SET(ltu)
__CUPRITE_SET(les)
__CUPRITE_SET(leu)
__CUPRITE_SET(gts)
__CUPRITE_SET(gtu)
__CUPRITE_SET(ges)
__CUPRITE_SET(geu)
__CUPRITE_SAD(s)
__CUPRITE_SAD(u)
__CUPRITE_UNARY(__vneg, __vsub)
__CUPRITE_UNARY(__vnegss, __vsubss)
__CUPRITE_UNARY(__vabs, __vabsdiffs)
