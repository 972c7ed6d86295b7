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

#define RUNNEL_BROOK_VECTORS(T, number)                                                \
  struct T##2 {                                                                        \
    T##2(T x_ = 0, T y_ = 0) : x(x_), y(y_) {}                                         \
    RUNNEL_BROOK_AS_ARRAY(T)                                                           \
    T x, y;                                                                            \
  };                                                                                   \
  struct T##3 {                                                                        \
    T##3(T x_ = 0, T y_ = 0, T z_ = 0) : x(x_), y(y_), z(z_) {}                        \
    RUNNEL_BROOK_AS_ARRAY(T)                                                           \
    T x, y, z;                                                                         \
  };                                                                                   \
  struct T##4 {                                                                        \
    T##4(T x_ = 0, T y_ = 0, T z_ = 0, T w_ = 0) : x(x_), y(y_), z(z_), w(w_) {}       \
    RUNNEL_BROOK_AS_ARRAY(T)                                                           \
    T x, y, z, w;                                                                      \
  };                                                                                   \
  RUNNEL_BROOK_LAYOUT(T##2, number, 2)                                                 \
  RUNNEL_BROOK_LAYOUT(T##3, number, 3)                                                 \
  RUNNEL_BROOK_LAYOUT(T##4, number, 4)

inline namespace brook_plus {

RUNNEL_BROOK_VECTORS(float, kFloat)
RUNNEL_BROOK_VECTORS(double, kDouble)
RUNNEL_BROOK_VECTORS(char, kInt8)
RUNNEL_BROOK_VECTORS(uchar, kUint8)
RUNNEL_BROOK_VECTORS(short, kInt16)
RUNNEL_BROOK_VECTORS(ushort, kUint16)
RUNNEL_BROOK_VECTORS(int, kInt32)
RUNNEL_BROOK_VECTORS(uint, kUint32)

}  // namespace brook_plus
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

#undef RUNNEL_BROOK_VECTORS
#undef RUNNEL_BROOK_AS_ARRAY
