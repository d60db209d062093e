// The math library: the C library's functions, and CUDA's additions computed in double precision.
#pragma once

#ifdef __clang__
#define __CUPRITE_PURE __attribute__((const))
#else
// Being a leaf tells the compiler that a call leaves the thread's indices alone.
#define __CUPRITE_PURE __attribute__((const, leaf))
#endif

// As in C++, a call with mixed or integer arguments is computed in double precision.
#define __CUPRITE_MIXED(name)                                        \
  template <class A, class B, class = decltype(A() * B() * 1.0 < 1), \
            class = __cuprite::Plain<A, B>>                          \
  inline double name(A a, B b) {                                     \
    return name((double)a, (double)b);                               \
  }
#define __CUPRITE_OVERLOADS_1(Float, Double, name)                              \
  inline Float name(float a) { return name##f(a); }                             \
  template <class T, class = decltype(T() % 1), class = __cuprite::Plain<T, T>> \
  inline Double name(T a) {                                                     \
    return name((double)a);                                                     \
  }
#define __CUPRITE_OVERLOADS_2(name)                             \
  inline float name(float a, float b) { return name##f(a, b); } \
  __CUPRITE_MIXED(name)

#define __CUPRITE_LIBRARY(Float, Double, name)    \
  extern "C" __CUPRITE_PURE Double name(double);  \
  extern "C" __CUPRITE_PURE Float name##f(float); \
  __CUPRITE_OVERLOADS_1(Float, Double, name)
#define __CUPRITE_LIBRARY_1(name) __CUPRITE_LIBRARY(float, double, name)
#define __CUPRITE_LIBRARY_2(name)                        \
  extern "C" __CUPRITE_PURE double name(double, double); \
  extern "C" __CUPRITE_PURE float name##f(float, float); \
  __CUPRITE_OVERLOADS_2(name)
#define __CUPRITE_DEFINE_1(name, result)                    \
  inline double name(double a) { return result; }           \
  inline float name##f(float a) { return name((double)a); } \
  __CUPRITE_OVERLOADS_1(float, double, name)

namespace __cuprite {

// Exists unless one of the types is a class, which brings conversions or overloads of its own.
template <class A, class B>
using Plain = char[__is_class(A) || __is_class(B) ? -1 : 1];

constexpr double pi = 3.14159265358979323846;
constexpr double root_two = 1.41421356237309504880;
constexpr double root_pi = 1.77245385090551602730;

}  // namespace __cuprite

__CUPRITE_LIBRARY_1(acos)
__CUPRITE_LIBRARY_1(acosh)
__CUPRITE_LIBRARY_1(asin)
__CUPRITE_LIBRARY_1(asinh)
__CUPRITE_LIBRARY_1(atan)
__CUPRITE_LIBRARY_1(atanh)
__CUPRITE_LIBRARY_1(cbrt)
__CUPRITE_LIBRARY_1(ceil)
__CUPRITE_LIBRARY_1(cos)
__CUPRITE_LIBRARY_1(cosh)
__CUPRITE_LIBRARY_1(erf)
__CUPRITE_LIBRARY_1(erfc)
__CUPRITE_LIBRARY_1(exp)
__CUPRITE_LIBRARY_1(exp10)
__CUPRITE_LIBRARY_1(exp2)
__CUPRITE_LIBRARY_1(expm1)
__CUPRITE_LIBRARY_1(fabs)
__CUPRITE_LIBRARY_1(floor)
__CUPRITE_LIBRARY_1(j0)
__CUPRITE_LIBRARY_1(j1)
__CUPRITE_LIBRARY_1(lgamma)
__CUPRITE_LIBRARY_1(log)
__CUPRITE_LIBRARY_1(log10)
__CUPRITE_LIBRARY_1(log1p)
__CUPRITE_LIBRARY_1(log2)
__CUPRITE_LIBRARY_1(logb)
__CUPRITE_LIBRARY_1(nearbyint)
__CUPRITE_LIBRARY_1(rint)
__CUPRITE_LIBRARY_1(round)
__CUPRITE_LIBRARY_1(sin)
__CUPRITE_LIBRARY_1(sinh)
__CUPRITE_LIBRARY_1(sqrt)
__CUPRITE_LIBRARY_1(tan)
__CUPRITE_LIBRARY_1(tanh)
__CUPRITE_LIBRARY_1(tgamma)
__CUPRITE_LIBRARY_1(trunc)
__CUPRITE_LIBRARY_1(y0)
__CUPRITE_LIBRARY_1(y1)
__CUPRITE_LIBRARY(int, int, ilogb)
__CUPRITE_LIBRARY(long, long, lrint)
__CUPRITE_LIBRARY(long, long, lround)
__CUPRITE_LIBRARY(long long, long long, llrint)
__CUPRITE_LIBRARY(long long, long long, llround)
__CUPRITE_LIBRARY_2(atan2)
__CUPRITE_LIBRARY_2(copysign)
__CUPRITE_LIBRARY_2(fdim)
__CUPRITE_LIBRARY_2(fmod)
__CUPRITE_LIBRARY_2(hypot)
__CUPRITE_LIBRARY_2(nextafter)
__CUPRITE_LIBRARY_2(pow)
__CUPRITE_LIBRARY_2(remainder)

#define __CUPRITE_PRECISION(T, f)                                                             \
  extern "C" T fma##f(T, T, T);                                                               \
  extern "C" T frexp##f(T, int*);                                                             \
  extern "C" T jn##f(int, T);                                                                 \
  extern "C" T ldexp##f(T, int);                                                              \
  extern "C" T modf##f(T, T*);                                                                \
  extern "C" T nan##f(const char*);                                                           \
  extern "C" T remquo##f(T, T, int*);                                                         \
  extern "C" T scalbln##f(T, long);                                                           \
  extern "C" T scalbn##f(T, int);                                                             \
  extern "C" T yn##f(int, T);                                                                 \
  /* A NaN loses, and -0 is less than +0. */                                                  \
  inline T fmin##f(T a, T b) {                                                                \
    if (__builtin_expect(__builtin_islessgreater(a, b), 1)) return a < b ? a : b;             \
    return b != b || (a == a && __builtin_signbit(a)) ? a : b;                                \
  }                                                                                           \
  inline T fmax##f(T a, T b) {                                                                \
    if (__builtin_expect(__builtin_islessgreater(a, b), 1)) return a > b ? a : b;             \
    return b != b || (a == a && __builtin_signbit(b)) ? a : b;                                \
  }                                                                                           \
  inline T min(T a, T b) { return fmin##f(a, b); }                                            \
  inline T max(T a, T b) { return fmax##f(a, b); }                                            \
  inline T abs(T a) { return fabs##f(a); }                                                    \
  inline T rsqrt##f(T a) { return 1 / sqrt##f(a); }                                           \
  inline void sincos##f(T a, T* sine, T* cosine) { *sine = sin##f(a), *cosine = cos##f(a); }  \
  inline T rhypot##f(T a, T b) { return 1 / hypot((double)a, (double)b); }                    \
  inline T norm##f(int count, const T* parts) {                                               \
    double length = 0;                                                                        \
    for (int i = 0; i < count; ++i) length = hypot(length, (double)parts[i]);                 \
    return length;                                                                            \
  }                                                                                           \
  inline T norm3d##f(T a, T b, T c) { return hypot(hypot((double)a, (double)b), (double)c); } \
  inline T norm4d##f(T a, T b, T c, T d) {                                                    \
    return hypot(hypot((double)a, (double)b), hypot((double)c, (double)d));                   \
  }                                                                                           \
  inline T rnorm##f(int count, const T* parts) { return 1 / norm##f(count, parts); }          \
  inline T rnorm3d##f(T a, T b, T c) { return 1 / norm3d##f(a, b, c); }                       \
  inline T rnorm4d##f(T a, T b, T c, T d) { return 1 / norm4d##f(a, b, c, d); }               \
  inline bool isnan(T a) { return a != a; }                                                   \
  inline bool isinf(T a) { return __builtin_isinf(a); }                                       \
  inline bool isfinite(T a) { return __builtin_isfinite(a); }                                 \
  inline bool signbit(T a) { return __builtin_signbit(a); }                                   \
  inline int __isnan##f(T a) { return isnan(a); }                                             \
  inline int __isinf##f(T a) { return isinf(a); }                                             \
  inline int __finite##f(T a) { return isfinite(a); }                                         \
  inline int __signbit##f(T a) { return signbit(a); }

__CUPRITE_PRECISION(double, )
__CUPRITE_PRECISION(float, f)
__CUPRITE_OVERLOADS_2(fmin)
__CUPRITE_OVERLOADS_2(fmax)
__CUPRITE_OVERLOADS_1(float, double, rsqrt)

inline double min(float a, double b) { return fmin(a, b); }
inline double min(double a, float b) { return fmin(a, b); }
inline double max(float a, double b) { return fmax(a, b); }
inline double max(double a, float b) { return fmax(a, b); }
inline float pow(float a, int b) { return powf(a, b); }
inline float fma(float a, float b, float c) { return fmaf(a, b, c); }
inline float frexp(float a, int* exponent) { return frexpf(a, exponent); }
inline float ldexp(float a, int exponent) { return ldexpf(a, exponent); }
inline float scalbn(float a, int exponent) { return scalbnf(a, exponent); }
inline float modf(float a, float* whole) { return modff(a, whole); }
inline float remquo(float a, float b, int* quotient) { return remquof(a, b, quotient); }
inline void sincos(float a, float* sine, float* cosine) { sincosf(a, sine, cosine); }

namespace __cuprite {

// Reducing exactly first keeps the zeros exact.
inline double sine_of_pi_times(double a) {
  const double half_turns = remainder(a, 2.0), size = fabs(half_turns);
  const double result = sin(pi * (size > 0.5 ? 1 - size : size));
  return copysign(result, result == 0 ? a : half_turns);
}

inline double scaled_erfc(double a) {
  const double square = a * a;
  if (a < -27) return __builtin_inf();
  if (a < 25) return exp(square) * (1 + fma(a, a, -square)) * erfc(a);
  double sum = 1;
  for (int odd = 15; odd > 0; odd -= 2) sum = 1 - odd / (2 * square) * sum;
  return sum / (a * root_pi);
}

// Newton's method on log(erfc), which is concave and so converges from any start.
inline double inverse_erfc_tail(double a) {
  if (!(a > 0)) return a == 0 ? __builtin_inf() : __builtin_nanf("");
  double x = sqrt(-log(a));
  for (int i = 0; i < 7; ++i) {
    const double scaled = scaled_erfc(x);
    x += (x < 25 ? log(erfc(x) / a) : log(scaled) - x * x - log(a)) * scaled * root_pi / 2;
  }
  return x;
}

inline double inverse_erf(double a) {
  if (!(fabs(a) <= 0.5)) return copysign(inverse_erfc_tail(1 - fabs(a)), a);
  double x = a * root_pi / 2;
  for (int i = 0; i < 5; ++i) x -= (erf(x) - a) * exp(x * x) * root_pi / 2;
  return copysign(x, a);
}

// Rounding a / sqrt(2) would cost the far tail hundreds of ulps, so its error is put back.
inline double normal_distribution(double a) {
  const double half_root = root_two / 2, x = -a * half_root, result = erfc(x) / 2;
  if (!(x > 1 && x < 30)) return result;
  const double error = fma(-a, half_root, -x) + a * 4.833646656726457e-17;
  return result * (1 - error * 2 / (root_pi * scaled_erfc(x)));
}

// The modified Bessel function of the first kind. Its series has no negative term.
inline double bessel_i(int order, double a) {
  double term = order ? a / 2 : 1, sum = term;
  for (double k = 1; fabs(term) > fabs(sum) * 1e-18; ++k) {
    sum += term *= a * a / (4 * k * (k + order));
  }
  return a == a ? sum : a;
}

}  // namespace __cuprite

__CUPRITE_DEFINE_1(rcbrt, 1 / cbrt(a))
__CUPRITE_DEFINE_1(sinpi, __cuprite::sine_of_pi_times(a))
__CUPRITE_DEFINE_1(cospi, sin(__cuprite::pi * (0.5 - fabs(remainder(a, 2.0)))))
__CUPRITE_DEFINE_1(erfcx, __cuprite::scaled_erfc(a))
__CUPRITE_DEFINE_1(erfinv, __cuprite::inverse_erf(a))
__CUPRITE_DEFINE_1(erfcinv, a < 0.5 ? __cuprite::inverse_erfc_tail(a) : erfinv(1 - a))
__CUPRITE_DEFINE_1(normcdf, __cuprite::normal_distribution(a))
__CUPRITE_DEFINE_1(normcdfinv, -__cuprite::root_two* erfcinv(2 * a))
__CUPRITE_DEFINE_1(cyl_bessel_i0, __cuprite::bessel_i(0, a))
__CUPRITE_DEFINE_1(cyl_bessel_i1, __cuprite::bessel_i(1, a))

inline void sincospi(double a, double* sine, double* cosine) {
  *sine = sinpi(a), *cosine = cospi(a);
}
inline void sincospif(float a, float* sine, float* cosine) {
  *sine = sinpif(a), *cosine = cospif(a);
}
inline float fdividef(float a, float b) { return a / b; }

// A GPU's fast intrinsics are less exact than these.
inline float __sinf(float a) { return sinf(a); }
inline float __cosf(float a) { return cosf(a); }
inline float __tanf(float a) { return tanf(a); }
inline float __tanhf(float a) { return tanhf(a); }
inline float __expf(float a) { return expf(a); }
inline float __exp10f(float a) { return exp10f(a); }
inline float __logf(float a) { return logf(a); }
inline float __log2f(float a) { return log2f(a); }
inline float __log10f(float a) { return log10f(a); }
inline float __powf(float a, float b) { return powf(a, b); }
inline float __fdividef(float a, float b) { return a / b; }
inline void __sincosf(float a, float* sine, float* cosine) { sincosf(a, sine, cosine); }
inline float __saturatef(float a) { return a > 0 ? (a < 1 ? a : 1) : 0; }
