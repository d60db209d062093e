// Conversions between wider floats and the bits of half (10 fraction bits) or bfloat16 (7).
#pragma once

namespace __cuprite {

template <int fraction_bits>
inline float widen(unsigned short word) {
  if (fraction_bits == 7) return __uint_as_float((unsigned)word << 16);
#ifdef __F16C__
  float value = __uint_as_float(word);
  __asm__("vcvtph2ps %0, %0" : "+x"(value));
  return value;
#else
  const unsigned magnitude = (word & 0x7fff) << 13;
  const float value = (word & 0x7c00) == 0x7c00 ? __uint_as_float(magnitude | 0x7f800000)
                                                : __uint_as_float(magnitude) * 0x1p112f;
  return word >> 15 ? -value : value;
#endif
}

template <int fraction_bits, Rounding mode>
inline unsigned short narrow(double value) {
  constexpr int least_exponent = 2 - (1 << (14 - fraction_bits));
  constexpr int infinity = 0x7fff >> fraction_bits << fraction_bits;
  if (value != value) return 0x7fff;
  const int sign = signbit(value) << 15;
  if (isinf(value)) return sign | infinity;
  const bool outwards = mode == (sign ? rd : ru);
  const int exponent = max(ilogb(value), least_exponent);
  const double units = ldexp(fabs(value), fraction_bits - exponent);
  const int rounded = mode == rn ? rint(units) : outwards ? ceil(units) : floor(units);
  // The leading one, or a carry out of the fraction, adds to the exponent's field.
  const int magnitude = ((exponent - least_exponent) << fraction_bits) + rounded;
  return sign | min(magnitude, mode == rn || outwards ? infinity : infinity - 1);
}

template <int fraction_bits, Rounding mode>
inline unsigned short narrow(float value) {
  if (value != value) return 0x7fff;
  if (fraction_bits == 7 && mode == rn) {
    const unsigned word = __float_as_uint(value);
    return (word + 0x7fff + (word >> 16 & 1)) >> 16;
  }
#ifdef __F16C__
  typedef float Floats __attribute__((vector_size(16)));
  if (fraction_bits == 10) return __builtin_ia32_vcvtps2ph(Floats{value}, mode)[0];
#endif
  return narrow<fraction_bits, mode>((double)value);
}

// Rounding to odd leaves a trace of what was lost, so that rounding again gives the right result.
inline double round_to_odd(double nearest, double error) {
  const long long word = __double_as_longlong(nearest);
  if (!(error < 0 || error > 0) || (word & 1)) return nearest;
  return __longlong_as_double((error > 0) == (nearest > 0) ? word + 1 : word - 1);
}

inline double sum_to_odd(double first, double second) {
  const double sum = first + second, part = sum - first;
  return round_to_odd(sum, (first - (sum - part)) + (second - part));
}

template <class _Integer>
inline double integer_to_odd(_Integer value) {
  return sum_to_odd(double(value / 65536) * 65536, double(value % 65536));
}

}  // namespace __cuprite
