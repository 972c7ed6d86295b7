#pragma once

// Brook+'s host vectors. Components that are not given are zero.

#include <brook/bridge.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
// clang-format off
#define RUNNEL_BROOK_AS_ARRAY(T)              \
  operator T*() { return &x; }                \
  operator const T*() const { return &x; }

#define RUNNEL_BROOK_VECTORS(name, T, number)                                          \
  struct name##2 {                                                                     \
    name##2(T x_ = 0, T y_ = 0) : x(x_), y(y_) {}                                      \
    RUNNEL_BROOK_AS_ARRAY(T)                                                           \
    T x, y;                                                                            \
  };                                                                                   \
  struct name##3 {                                                                     \
    name##3(T x_ = 0, T y_ = 0, T z_ = 0) : x(x_), y(y_), z(z_) {}                     \
    RUNNEL_BROOK_AS_ARRAY(T)                                                           \
    T x, y, z;                                                                         \
  };                                                                                   \
  struct name##4 {                                                                     \
    name##4(T x_ = 0, T y_ = 0, T z_ = 0, T w_ = 0) : x(x_), y(y_), z(z_), w(w_) {}    \
    RUNNEL_BROOK_AS_ARRAY(T)                                                           \
    T x, y, z, w;                                                                      \
  };                                                                                   \
  RUNNEL_BROOK_LAYOUT(name##2, number, 2)                                              \
  RUNNEL_BROOK_LAYOUT(name##3, number, 3)                                              \
  RUNNEL_BROOK_LAYOUT(name##4, number, 4)

inline namespace brook_plus {

RUNNEL_BROOK_VECTORS(float, float, kFloat)
RUNNEL_BROOK_VECTORS(double, double, kDouble)
RUNNEL_BROOK_VECTORS(char, ::runnel::bridge::Char, kInt8)
RUNNEL_BROOK_VECTORS(uchar, uchar, kUint8)
RUNNEL_BROOK_VECTORS(short, short, kInt16)
RUNNEL_BROOK_VECTORS(ushort, ushort, kUint16)
RUNNEL_BROOK_VECTORS(int, int, kInt32)
RUNNEL_BROOK_VECTORS(uint, uint, kUint32)

}  // namespace brook_plus
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

#undef RUNNEL_BROOK_VECTORS
#undef RUNNEL_BROOK_AS_ARRAY
