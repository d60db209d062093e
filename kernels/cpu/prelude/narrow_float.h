// A 16-bit float and its pair. cuda_fp16.h and cuda_bf16.h each include this once, with:
//   __T and __T2       the two types, and __RAW and __RAW2 their plain forms
//   __FRACTION         the number of fraction bits
//   __NAME(pre, post)  `pre`, the type's name in functions' names, and `post`, as one word
// Arithmetic is done in float, which has more than twice the bits, so rounding twice does no harm.

struct __RAW {
  unsigned short x;
};
struct alignas(4) __RAW2 {
  unsigned short x, y;
};

struct __T {
  unsigned short __x;

  __T() = default;
  constexpr __T(__RAW raw) : __x(raw.x) {}
  __T(float value) : __x(__cuprite::narrow<__FRACTION, __cuprite::rn>(value)) {}
  __T(double value) : __x(__cuprite::narrow<__FRACTION, __cuprite::rn>(value)) {}
  template <class _Integer, class = decltype(_Integer() % 1),
            class = __cuprite::Plain<_Integer, int>>
  __T(_Integer value) : __T(__cuprite::integer_to_odd(+value)) {}

  operator __RAW() const { return {__x}; }
  operator float() const { return __cuprite::widen<__FRACTION>(__x); }
  // A volatile value is read and written as one word.
  __T(const __T&) = default;
  __T& operator=(const __T&) = default;
  template <class = void>
  __T(const volatile __T& other) : __x(other.__x) {}
  template <class = void>
  void operator=(const __T& other) volatile {
    __x = other.__x;
  }
};

struct alignas(4) __T2 {
  __T x, y;

  __T2() = default;
  constexpr __T2(__T low, __T high) : x(low), y(high) {}
  constexpr __T2(__RAW2 raw) : x(__RAW{raw.x}), y(__RAW{raw.y}) {}
  operator __RAW2() const { return {x.__x, y.__x}; }
};

// Conversions.

#define __CUPRITE_INTEGER_CASTS(Integer, stem, mode)                                      \
  template <__cuprite::Rounding rounding = __cuprite::mode>                               \
  inline Integer __NAME(__, 2##stem##_##mode)(__T a) {                                    \
    return __cuprite::to_integer<Integer, rounding>(float(a));                            \
  }                                                                                       \
  template <__cuprite::Rounding rounding = __cuprite::mode>                               \
  inline __T __NAME(__##stem##2, _##mode)(Integer a) {                                    \
    return __RAW{__cuprite::narrow<__FRACTION, rounding>(__cuprite::integer_to_odd(+a))}; \
  }
#define __CUPRITE_NARROW_MODE(mode)                                  \
  inline __T __NAME(__float2, _##mode)(float a) {                    \
    return __RAW{__cuprite::narrow<__FRACTION, __cuprite::mode>(a)}; \
  }                                                                  \
  __CUPRITE_INTEGER_CASTS(short, short, mode)                        \
  __CUPRITE_INTEGER_CASTS(unsigned short, ushort, mode)              \
  __CUPRITE_INTEGER_CASTS(int, int, mode)                            \
  __CUPRITE_INTEGER_CASTS(unsigned, uint, mode)                      \
  __CUPRITE_INTEGER_CASTS(long long, ll, mode)                       \
  __CUPRITE_INTEGER_CASTS(unsigned long long, ull, mode)

__CUPRITE_NARROW_MODE(rn)
__CUPRITE_NARROW_MODE(rd)
__CUPRITE_NARROW_MODE(ru)
__CUPRITE_NARROW_MODE(rz)

inline __T __NAME(__float2, )(float a) { return a; }
inline __T __NAME(__double2, )(double a) { return a; }
inline float __NAME(__, 2float)(__T a) { return a; }
inline short __NAME(__, _as_short)(__T a) { return a.__x; }
inline unsigned short __NAME(__, _as_ushort)(__T a) { return a.__x; }
inline __T __NAME(__short_as_, )(short a) { return __RAW{(unsigned short)a}; }
inline __T __NAME(__ushort_as_, )(unsigned short a) { return __RAW{a}; }

inline __T2 __NAME(make_, 2)(__T low, __T high) { return {low, high}; }
inline __T2 __NAME(__halves2, 2)(__T low, __T high) { return {low, high}; }
inline __T2 __NAME(__floats2, 2_rn)(float low, float high) { return {low, high}; }
inline __T2 __NAME(__float2, 2_rn)(float a) { return {a, a}; }
inline __T2 __NAME(__float22, 2_rn)(float2 a) { return {a.x, a.y}; }
inline float2 __NAME(__, 22float2)(__T2 a) { return {a.x, a.y}; }
inline __T __NAME(__low2, )(__T2 a) { return a.x; }
inline __T __NAME(__high2, )(__T2 a) { return a.y; }
inline __T2 __NAME(__low2, 2)(__T2 a) { return {a.x, a.x}; }
inline __T2 __NAME(__high2, 2)(__T2 a) { return {a.y, a.y}; }
inline __T2 __NAME(__lows2, 2)(__T2 a, __T2 b) { return {a.x, b.x}; }
inline __T2 __NAME(__highs2, 2)(__T2 a, __T2 b) { return {a.y, b.y}; }
inline float __low2float(__T2 a) { return a.x; }
inline float __high2float(__T2 a) { return a.y; }
inline __T2 __lowhigh2highlow(__T2 a) { return {a.y, a.x}; }

// Arithmetic. `one` takes single values, and `two` does the same to both halves of pairs.

#define __CUPRITE_NARROW_1(one, two, result) \
  inline __T one(__T __a) {                  \
    const float a = __a;                     \
    return result;                           \
  }                                          \
  inline __T2 two(__T2 a) { return {one(a.x), one(a.y)}; }
#define __CUPRITE_NARROW_2(one, two, result) \
  inline __T one(__T __a, __T __b) {         \
    const float a = __a, b = __b;            \
    return result;                           \
  }                                          \
  inline __T2 two(__T2 a, __T2 b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define __CUPRITE_NARROW_3(one, two, result)                                        \
  inline __T one(__T a, __T b, __T c) {                                             \
    const __T fused = __cuprite::sum_to_odd(double(float(a)) * float(b), float(c)); \
    return result;                                                                  \
  }                                                                                 \
  inline __T2 two(__T2 a, __T2 b, __T2 c) { return {one(a.x, b.x, c.x), one(a.y, b.y, c.y)}; }
#define __CUPRITE_NARROW_OPERATOR(sign)                                   \
  __CUPRITE_NARROW_2(operator sign, operator sign, a sign b)              \
  inline __T& operator sign## = (__T & a, __T b) { return a = a sign b; } \
  inline __T2& operator sign## = (__T2 & a, __T2 b) { return a = a sign b; }
#define __CUPRITE_NARROW_BASIC(name, sign)                      \
  __CUPRITE_NARROW_2(__h##name, __h##name##2, a sign b)         \
  __CUPRITE_NARROW_2(__h##name##_rn, __h##name##2_rn, a sign b) \
  __CUPRITE_NARROW_2(__h##name##_sat, __h##name##2_sat, __saturatef(a sign b))
#define __CUPRITE_NARROW_MATH(name) __CUPRITE_NARROW_1(h##name, h2##name, name##f(a))

__CUPRITE_NARROW_OPERATOR(+)
__CUPRITE_NARROW_OPERATOR(-)
__CUPRITE_NARROW_OPERATOR(*)
__CUPRITE_NARROW_OPERATOR(/)
__CUPRITE_NARROW_BASIC(add, +)
__CUPRITE_NARROW_BASIC(sub, -)
__CUPRITE_NARROW_BASIC(mul, *)
__CUPRITE_NARROW_2(__hdiv, __h2div, a / b)
__CUPRITE_NARROW_2(__hmin, __hmin2, fminf(a, b))
__CUPRITE_NARROW_2(__hmax, __hmax2, fmaxf(a, b))
__CUPRITE_NARROW_2(__hmin_nan, __hmin2_nan, a != a || b != b ? __builtin_nanf("") : fminf(a, b))
__CUPRITE_NARROW_2(__hmax_nan, __hmax2_nan, a != a || b != b ? __builtin_nanf("") : fmaxf(a, b))
__CUPRITE_NARROW_3(__hfma, __hfma2, fused)
__CUPRITE_NARROW_3(__hfma_sat, __hfma2_sat, __saturatef(fused))
__CUPRITE_NARROW_3(__hfma_relu, __hfma2_relu, __hmax_nan(fused, __T(0.f)))
__CUPRITE_NARROW_1(operator+, operator+, a)
__CUPRITE_NARROW_1(operator-, operator-, -a)
__CUPRITE_NARROW_1(__hneg, __hneg2, -a)
__CUPRITE_NARROW_1(__habs, __habs2, fabsf(a))
__CUPRITE_NARROW_1(hrcp, h2rcp, 1 / a)
__CUPRITE_NARROW_MATH(ceil)
__CUPRITE_NARROW_MATH(cos)
__CUPRITE_NARROW_MATH(exp)
__CUPRITE_NARROW_MATH(exp10)
__CUPRITE_NARROW_MATH(exp2)
__CUPRITE_NARROW_MATH(floor)
__CUPRITE_NARROW_MATH(log)
__CUPRITE_NARROW_MATH(log10)
__CUPRITE_NARROW_MATH(log2)
__CUPRITE_NARROW_MATH(rint)
__CUPRITE_NARROW_MATH(rsqrt)
__CUPRITE_NARROW_MATH(sin)
__CUPRITE_NARROW_MATH(sqrt)
__CUPRITE_NARROW_MATH(tanh)
__CUPRITE_NARROW_MATH(trunc)

inline __T& operator++(__T& a) { return a += __T(1.f); }
inline __T& operator--(__T& a) { return a -= __T(1.f); }
inline __T operator++(__T& a, int) {
  const __T old = a;
  return ++a, old;
}
inline __T operator--(__T& a, int) {
  const __T old = a;
  return --a, old;
}

// Comparisons. The forms that end in `u` are true when either side is NaN.

#define __CUPRITE_NARROW_TEST(name, result)                                   \
  inline bool __h##name(__T __a, __T __b) {                                   \
    const float a = __a, b = __b;                                             \
    return result;                                                            \
  }                                                                           \
  inline __T2 __h##name##2(__T2 a, __T2 b) {                                  \
    return {float(__h##name(a.x, b.x)), float(__h##name(a.y, b.y))};          \
  }                                                                           \
  inline unsigned __h##name##2_mask(__T2 a, __T2 b) {                         \
    return __h##name(a.x, b.x) * 0xffffu | __h##name(a.y, b.y) * 0xffff0000u; \
  }                                                                           \
  inline bool __hb##name##2(__T2 a, __T2 b) { return __h##name##2_mask(a, b) == ~0u; }
#define __CUPRITE_NARROW_COMPARE(name, sign, meaning)                    \
  __CUPRITE_NARROW_TEST(name, a == a && b == b && a sign b)              \
  __CUPRITE_NARROW_TEST(name##u, a != a || b != b || a sign b)           \
  inline bool operator sign(__T a, __T b) { return __h##meaning(a, b); } \
  inline bool operator sign(__T2 a, __T2 b) { return __hb##meaning##2(a, b); }

__CUPRITE_NARROW_COMPARE(eq, ==, eq)
__CUPRITE_NARROW_COMPARE(ne, !=, neu)
__CUPRITE_NARROW_COMPARE(lt, <, lt)
__CUPRITE_NARROW_COMPARE(le, <=, le)
__CUPRITE_NARROW_COMPARE(gt, >, gt)
__CUPRITE_NARROW_COMPARE(ge, >=, ge)

inline bool __hisnan(__T a) { return a != a; }
inline __T2 __hisnan2(__T2 a) { return __hneu2(a, a); }
inline int __hisinf(__T a) { return isinf(float(a)) ? (a.__x >> 15 ? -1 : 1) : 0; }

inline __T atomicAdd(__T* address, __T value) {
  return __cuprite::update<1>(address, [=](__T old) { return old + value; });
}
inline __T2 atomicAdd(__T2* address, __T2 value) {
  return __cuprite::update<1>(address, [=](__T2 old) { return old + value; });
}

#undef __T
#undef __T2
#undef __RAW
#undef __RAW2
#undef __FRACTION
#undef __NAME
