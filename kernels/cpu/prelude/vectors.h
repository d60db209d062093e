// The vector types, with a GPU's sizes and alignments.
#pragma once

#define __CUPRITE_VECTORS(stem, T)                                              \
  struct stem##1 { T x; };                                                      \
  struct alignas(2 * sizeof(T)) stem##2 { T x, y; };                            \
  struct stem##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) stem##4 { T x, y, z, w; }; \
  constexpr stem##1 make_##stem##1(T x) { return {x}; }                         \
  constexpr stem##2 make_##stem##2(T x, T y) { return {x, y}; }                 \
  constexpr stem##3 make_##stem##3(T x, T y, T z) { return {x, y, z}; }         \
  constexpr stem##4 make_##stem##4(T x, T y, T z, T w) { return {x, y, z, w}; }

__CUPRITE_VECTORS(char, signed char)
__CUPRITE_VECTORS(uchar, unsigned char)
__CUPRITE_VECTORS(short, short)
__CUPRITE_VECTORS(ushort, unsigned short)
__CUPRITE_VECTORS(int, int)
__CUPRITE_VECTORS(uint, unsigned)
__CUPRITE_VECTORS(long, long)
__CUPRITE_VECTORS(ulong, unsigned long)
__CUPRITE_VECTORS(longlong, long long)
__CUPRITE_VECTORS(ulonglong, unsigned long long)
__CUPRITE_VECTORS(float, float)
__CUPRITE_VECTORS(double, double)

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
