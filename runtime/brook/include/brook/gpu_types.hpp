#pragma once

// BrookGPU's host vectors. They have constructors but no arithmetic, and no padding.

#include <brook/bridge.h>
#include <math.h>

typedef unsigned char uchar;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and members.
// clang-format off
#define RUNNEL_BROOK_PLAIN(T)
#define RUNNEL_BROOK_AS_ARRAY(T)                                                         \
  operator T*() { return &x; }                                                           \
  operator const T*() const { return &x; }

#define RUNNEL_BROOK_VECTORS(name, T, number, members)                                   \
  struct name##2 {                                                                       \
    name##2() {}                                                                         \
    name##2(T x_, T y_) : x(x_), y(y_) {}                                                \
    members(T)                                                                           \
    T x, y;                                                                              \
  };                                                                                     \
  struct name##3 {                                                                       \
    name##3() {}                                                                         \
    name##3(T x_, T y_, T z_) : x(x_), y(y_), z(z_) {}                                   \
    members(T)                                                                           \
    T x, y, z;                                                                           \
  };                                                                                     \
  struct name##4 {                                                                       \
    name##4() {}                                                                         \
    name##4(T x_, T y_, T z_, T w_) : x(x_), y(y_), z(z_), w(w_) {}                      \
    members(T)                                                                           \
    T x, y, z, w;                                                                        \
  };                                                                                     \
  RUNNEL_BROOK_LAYOUT(name##2, number, 2)                                                \
  RUNNEL_BROOK_LAYOUT(name##3, number, 3)                                                \
  RUNNEL_BROOK_LAYOUT(name##4, number, 4)

// A constructor that takes T stores its bits as they are; one that takes floats scales them.
#define RUNNEL_BROOK_FIXED(name, T, number)                                              \
  struct name {                                                                          \
    name() {}                                                                            \
    name(T x_) : x(x_) {}                                                                \
    name(float x_) : x(scale(x_)) {}                                                     \
    name(double x_) : x(scale(x_)) {}                                                    \
    name(float x_, float, float, float) : x(scale(x_)) {}                                \
    static T scale(double value) {                                                       \
      return static_cast<T>(lround(fmin(fmax(value, 0.0), 1.0) * static_cast<T>(-1))); \
    }                                                                                    \
    T x;                                                                                 \
  };                                                                                     \
  struct name##2 {                                                                       \
    name##2() {}                                                                         \
    name##2(T x_, T y_) : x(x_), y(y_) {}                                                \
    name##2(float x_, float y_, float = 0, float = 0) : x(name::scale(x_)), y(name::scale(y_)) {} \
    T x, y;                                                                              \
  };                                                                                     \
  struct name##3 {                                                                       \
    name##3() {}                                                                         \
    name##3(T x_, T y_, T z_) : x(x_), y(y_), z(z_) {}                                   \
    name##3(float x_, float y_, float z_, float = 0)                                     \
        : x(name::scale(x_)), y(name::scale(y_)), z(name::scale(z_)) {}                  \
    T x, y, z;                                                                           \
  };                                                                                     \
  struct name##4 {                                                                       \
    name##4() {}                                                                         \
    name##4(T x_, T y_, T z_, T w_) : x(x_), y(y_), z(z_), w(w_) {}                      \
    name##4(float x_, float y_, float z_, float w_)                                      \
        : x(name::scale(x_)), y(name::scale(y_)), z(name::scale(z_)), w(name::scale(w_)) {} \
    T x, y, z, w;                                                                        \
  };                                                                                     \
  RUNNEL_BROOK_LAYOUT(name, number, 1)                                                   \
  RUNNEL_BROOK_LAYOUT(name##2, number, 2)                                                \
  RUNNEL_BROOK_LAYOUT(name##3, number, 3)                                                \
  RUNNEL_BROOK_LAYOUT(name##4, number, 4)

inline namespace brook_gpu {

RUNNEL_BROOK_VECTORS(float, float, kFloat, RUNNEL_BROOK_PLAIN)
RUNNEL_BROOK_VECTORS(double, double, kDouble, RUNNEL_BROOK_PLAIN)
RUNNEL_BROOK_VECTORS(char, ::runnel::bridge::Char, kInt8, RUNNEL_BROOK_PLAIN)
RUNNEL_BROOK_VECTORS(uchar, unsigned char, kUint8, RUNNEL_BROOK_PLAIN)
RUNNEL_BROOK_VECTORS(int, int, kInt32, RUNNEL_BROOK_AS_ARRAY)
RUNNEL_BROOK_FIXED(fixed, unsigned char, kUnorm8)
RUNNEL_BROOK_FIXED(shortfixed, unsigned short, kUnorm16)
typedef float4 float4ua;

}  // namespace brook_gpu

/// Types of the kernel language that BrookGPU lacks. Old programs may use these names for their own
/// things, so a translated file gets only those that it uses as types and does not declare.
namespace brook_extra {

typedef unsigned short ushort;
typedef unsigned int uint;

/// The bits of a 16-bit IEEE float.
struct half {
  unsigned short bits;
};
/// These two stand for bits / 127 and bits / 32767.
struct snorm8 {
  signed char bits;
};
struct snorm16 {
  short bits;
};
RUNNEL_BROOK_LAYOUT(half, kHalf, 1)
RUNNEL_BROOK_LAYOUT(snorm8, kSnorm8, 1)
RUNNEL_BROOK_LAYOUT(snorm16, kSnorm16, 1)

RUNNEL_BROOK_VECTORS(snorm8x, snorm8, kSnorm8, RUNNEL_BROOK_PLAIN)
RUNNEL_BROOK_VECTORS(snorm16x, snorm16, kSnorm16, RUNNEL_BROOK_PLAIN)
RUNNEL_BROOK_VECTORS(half, half, kHalf, RUNNEL_BROOK_PLAIN)
RUNNEL_BROOK_VECTORS(short, short, kInt16, RUNNEL_BROOK_PLAIN)
RUNNEL_BROOK_VECTORS(ushort, ushort, kUint16, RUNNEL_BROOK_PLAIN)
RUNNEL_BROOK_VECTORS(uint, uint, kUint32, RUNNEL_BROOK_PLAIN)

}  // namespace brook_extra
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

#undef RUNNEL_BROOK_FIXED
#undef RUNNEL_BROOK_VECTORS
#undef RUNNEL_BROOK_AS_ARRAY
#undef RUNNEL_BROOK_PLAIN
