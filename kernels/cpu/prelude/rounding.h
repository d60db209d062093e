// Arithmetic and conversions with a chosen rounding, and casts of bits.
#pragma once

namespace __cuprite {

// Numbered as in the processor's control register.
enum Rounding : unsigned { rn, rd, ru, rz };

// Hides where a value came from, so that nothing is fused or folded across it.
template <class T>
__CUPRITE_INLINE T opaque(T value) {
  __asm__ __volatile__("" : "+x"(value));
  return value;
}

// Sets the rounding while it lives.
template <Rounding mode>
struct Round {
  static void set(unsigned control) { __asm__ __volatile__("ldmxcsr %0" : : "m"(control)); }
  Round() {
    if (mode != rn) set(0x1f80 | mode << 13);
  }
  ~Round() {
    if (mode != rn) set(0x1f80);
  }
};

// Saturates, as a GPU does.
template <class Integer, Rounding mode, class Float>
inline Integer to_integer(Float value) {
  constexpr bool is_signed = Integer(-1) < 0;
  constexpr Integer top_bit = Integer(1ull << (8 * sizeof(Integer) - 1));
  constexpr Integer least = is_signed ? top_bit : 0, most = ~least;
  if (value != value) return sizeof(Integer) == 8 || sizeof(Float) == 8 ? top_bit : 0;
  value = mode == rn   ? rint(value)
          : mode == rd ? floor(value)
          : mode == ru ? ceil(value)
                       : trunc(value);
  return value <= Float(least) ? least : value >= Float(most) ? most : Integer(value);
}

template <class Float, Rounding mode, class From>
inline Float to_float(From value) {
  if (mode == rn) return value;
  Round<mode> round;
  __asm__ __volatile__("" : "+m"(value));
  return opaque(Float(value));
}

}  // namespace __cuprite

// Templates, so that those not used cost the compiler nothing.
#define __CUPRITE_ROUNDED(T, name, mode, parameters, result) \
  template <__cuprite::Rounding rounding = __cuprite::mode>  \
  inline T name##_##mode parameters {                        \
    using __cuprite::opaque;                                 \
    __cuprite::Round<rounding> round;                        \
    return opaque(T(result));                                \
  }
#define __CUPRITE_ARITHMETIC(T, prefix, fused, mode)                         \
  __CUPRITE_ROUNDED(T, prefix##add, mode, (T a, T b), opaque(a) + opaque(b)) \
  __CUPRITE_ROUNDED(T, prefix##sub, mode, (T a, T b), opaque(a) - opaque(b)) \
  __CUPRITE_ROUNDED(T, prefix##mul, mode, (T a, T b), opaque(a) * b)         \
  __CUPRITE_ROUNDED(T, prefix##div, mode, (T a, T b), opaque(a) / b)         \
  __CUPRITE_ROUNDED(T, prefix##rcp, mode, (T a), 1 / opaque(a))              \
  __CUPRITE_ROUNDED(T, prefix##sqrt, mode, (T a), sqrt(opaque(a)))           \
  __CUPRITE_ROUNDED(T, fused, mode, (T a, T b, T c), fma(opaque(a), b, c))
#define __CUPRITE_CAST(name, mode, From, To, how)           \
  template <__cuprite::Rounding rounding = __cuprite::mode> \
  inline To name##_##mode(From a) {                         \
    return __cuprite::how<To, rounding>(a);                 \
  }
#define __CUPRITE_CASTS(T, stem, mode)                         \
  __CUPRITE_CAST(__float2##stem, mode, float, T, to_integer)   \
  __CUPRITE_CAST(__double2##stem, mode, double, T, to_integer) \
  __CUPRITE_CAST(__##stem##2float, mode, T, float, to_float)   \
  __CUPRITE_CAST(__##stem##2double, mode, T, double, to_float)
#define __CUPRITE_MODE(mode)                     \
  __CUPRITE_ARITHMETIC(float, __f, __fmaf, mode) \
  __CUPRITE_ARITHMETIC(double, __d, __fma, mode) \
  __CUPRITE_CASTS(int, int, mode)                \
  __CUPRITE_CASTS(unsigned, uint, mode)          \
  __CUPRITE_CASTS(long long, ll, mode)           \
  __CUPRITE_CASTS(unsigned long long, ull, mode) \
  __CUPRITE_CAST(__double2float, mode, double, float, to_float)

__CUPRITE_MODE(rn)
__CUPRITE_MODE(rd)
__CUPRITE_MODE(ru)
__CUPRITE_MODE(rz)

inline float __frsqrt_rn(float a) { return rsqrt((double)a); }

inline int __float_as_int(float a) { return __cuprite::bits<int>(a); }
inline unsigned __float_as_uint(float a) { return __float_as_int(a); }
inline float __int_as_float(int a) { return __cuprite::bits<float>(a); }
inline float __uint_as_float(unsigned a) { return __int_as_float(a); }
inline long long __double_as_longlong(double a) { return __cuprite::bits<long long>(a); }
inline double __longlong_as_double(long long a) { return __cuprite::bits<double>(a); }
inline int __double2hiint(double a) { return __double_as_longlong(a) >> 32; }
inline int __double2loint(double a) { return __double_as_longlong(a); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double((long long)high << 32 | (unsigned)low);
}
