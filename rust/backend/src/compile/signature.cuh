// Describes a kernel's parameters as integers, which signature.rs decodes. It follows the user's
// source and so sees the user's macros: every name here is a reserved one. CUDA's vector types
// must be declared already.
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

namespace __cuprite {

typedef unsigned long long _Code;

enum : _Code { _Scalar, _Vector, _Struct, _Any, _Pointer = 1 << 12, _Const = 1 << 13 };
enum : _Code { _Bool, _Signed, _Unsigned, _Float, _Half, _BFloat16 };

constexpr _Code __pack(_Code __form, _Code __number, _Code __lanes, _Code __bytes, _Code __align) {
  return __form | __number << 4 | __lanes << 8 | __align << 16 | __bytes << 32;
}

template <_Code _Bits>
struct _Is {
  static constexpr _Code __code = _Bits;
};

template <class _Type>
struct _Value;

template <class _Type, bool = __is_enum(_Type)>
struct _Complete : _Is<__pack(_Struct, 0, 0, sizeof(_Type), alignof(_Type))> {};
template <class _Type>
struct _Complete<_Type, true> : _Value<__underlying_type(_Type)> {};

template <class _Type, class = decltype(sizeof(0))>
struct _Other : _Is<_Any> {};
template <class _Type>
struct _Other<_Type, decltype(sizeof(_Type))> : _Complete<_Type> {};

template <class _Type>
struct _Value : _Other<_Type> {};
template <>
struct _Value<void> : _Is<_Any> {};

#define __CUPRITE_SCALAR(_Type, _Number, _Bytes) \
  template <>                                    \
  struct _Value<_Type> : _Is<__pack(_Scalar, _Number, 1, _Bytes, _Bytes)> {};
#define __CUPRITE_VECTOR(_Type, _Number, _Lanes) \
  template <>                                    \
  struct _Value<_Type> : _Is<__pack(_Vector, _Number, _Lanes, sizeof(_Type), alignof(_Type))> {};
#define __CUPRITE_FAMILY(_Type, _Stem, _Number)   \
  __CUPRITE_SCALAR(_Type, _Number, sizeof(_Type)) \
  __CUPRITE_VECTOR(_Stem##1, _Number, 1)          \
  __CUPRITE_VECTOR(_Stem##2, _Number, 2)          \
  __CUPRITE_VECTOR(_Stem##3, _Number, 3)          \
  __CUPRITE_VECTOR(_Stem##4, _Number, 4)

__CUPRITE_SCALAR(bool, _Bool, 1)
__CUPRITE_SCALAR(char, _Signed, 1)
__CUPRITE_SCALAR(char16_t, _Unsigned, 2)
__CUPRITE_SCALAR(char32_t, _Unsigned, 4)
__CUPRITE_SCALAR(::__half, _Half, 2)
__CUPRITE_SCALAR(::__nv_bfloat16, _BFloat16, 2)
__CUPRITE_FAMILY(signed char, char, _Signed)
__CUPRITE_FAMILY(unsigned char, uchar, _Unsigned)
__CUPRITE_FAMILY(short, short, _Signed)
__CUPRITE_FAMILY(unsigned short, ushort, _Unsigned)
__CUPRITE_FAMILY(int, int, _Signed)
__CUPRITE_FAMILY(unsigned int, uint, _Unsigned)
__CUPRITE_FAMILY(long, long, _Signed)
__CUPRITE_FAMILY(unsigned long, ulong, _Unsigned)
__CUPRITE_FAMILY(long long, longlong, _Signed)
__CUPRITE_FAMILY(unsigned long long, ulonglong, _Unsigned)
__CUPRITE_FAMILY(float, float, _Float)
__CUPRITE_FAMILY(double, double, _Float)

template <>
struct _Value<::__half2> : _Is<__pack(_Vector, _Half, 2, 4, 4)> {};
template <>
struct _Value<::__nv_bfloat162> : _Is<__pack(_Vector, _BFloat16, 2, 4, 4)> {};

// What a pointer points to, without its qualifiers and array bounds.
template <class _Type>
struct _Target : _Value<_Type> {};
template <class _Type>
struct _Target<volatile _Type> : _Target<_Type> {};
template <class _Type, decltype(sizeof(0)) _Length>
struct _Target<_Type[_Length]> : _Target<_Type> {};
template <class _Type, decltype(sizeof(0)) _Length>
struct _Target<volatile _Type[_Length]> : _Target<_Type> {};

template <class _Type>
struct _Parameter : _Value<_Type> {};
template <class _Type>
struct _Parameter<_Type*> : _Is<_Target<_Type>::__code | _Pointer> {};
template <class _Type>
struct _Parameter<const _Type*> : _Is<_Target<_Type>::__code | _Pointer | _Const> {};
template <class _Type>
struct _Parameter<_Type&> : _Parameter<_Type*> {};

// A symbol that has this type among its template arguments spells the codes out.
template <_Code... _Each>
struct _Codes {
  // The number of parameters, then the code of each.
  _Code __values[1 + sizeof...(_Each)] = {sizeof...(_Each), _Each...};
};

template <class... _Types>
_Codes<_Parameter<_Types>::__code...> __signature(void (*)(_Types...));

}  // namespace __cuprite
