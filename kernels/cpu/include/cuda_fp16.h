// Half precision, for the CPU device.
#pragma once

#include "../prelude/narrow_rounding.h"

#define __T __half
#define __T2 __half2
#define __RAW __half_raw
#define __RAW2 __half2_raw
#define __FRACTION 10
#define __NAME(pre, post) pre##half##post
#include "../prelude/narrow_float.h"

inline __half2 __half2half2(__half a) { return {a, a}; }

typedef __half half;
typedef __half2 half2;
typedef __half nv_half;
typedef __half2 nv_half2;
typedef __half __nv_half;
typedef __half2 __nv_half2;

#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_ZERO_FP16 __ushort_as_half(0x0000)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
