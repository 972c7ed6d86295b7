#pragma once

// What generated code and both Brook interfaces share. Valid C++98, like every header in this folder.

#include <stddef.h>

// GCC and Clang take inline namespaces and `long long` in C++98 too.
#if __cplusplus < 201103L
#pragma GCC diagnostic ignored "-Wlong-long"
#ifdef __clang__
#pragma clang diagnostic ignored "-Wc++11-inline-namespace"
#elif __GNUC__ >= 12
#pragma GCC diagnostic ignored "-Wc++11-extensions"
#endif
#endif

#define RUNNEL_BROOK_EXPORT __attribute__((visibility("default")))

namespace runnel {
namespace bridge {

typedef long long Int64;

/// A component of `char2`, `char3` or `char4`. It is signed, as in kernels, even where plain char is not.
#ifdef __CHAR_UNSIGNED__
typedef signed char Char;
#else
typedef char Char;
#endif

/// How one number is stored, in the order of runnel::Scalar.
enum Number {
  kFloat,
  kDouble,
  kHalf,
  kInt8,
  kUint8,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kUnorm8,
  kSnorm8,
  kUnorm16,
  kSnorm16,
  kBool
};

/// A number or a vector inside an element.
struct Field {
  Number number;
  int width;
  size_t offset;
};

/// An element as the host's compiler lays it out.
struct Layout {
  const Field* fields;
  size_t field_count;
  size_t size;
};

RUNNEL_BROOK_EXPORT Layout vector_layout(Number number, int width);

// A type is described by an overload of `runnel_layout(T*, Tag)`. One that measures the type takes
// Measured, and so wins over one that repeats the kernel compiler's idea of it.
struct Assumed {};
struct Measured : Assumed {};

#define RUNNEL_BROOK_LAYOUT(Type, number, width)                                           \
  inline ::runnel::bridge::Layout runnel_layout(const Type*, ::runnel::bridge::Measured) { \
    return ::runnel::bridge::vector_layout(::runnel::bridge::number, width);               \
  }

RUNNEL_BROOK_LAYOUT(float, kFloat, 1)
RUNNEL_BROOK_LAYOUT(double, kDouble, 1)
RUNNEL_BROOK_LAYOUT(char, kInt8, 1)
RUNNEL_BROOK_LAYOUT(signed char, kInt8, 1)
RUNNEL_BROOK_LAYOUT(unsigned char, kUint8, 1)
RUNNEL_BROOK_LAYOUT(short, kInt16, 1)
RUNNEL_BROOK_LAYOUT(unsigned short, kUint16, 1)
RUNNEL_BROOK_LAYOUT(int, kInt32, 1)
RUNNEL_BROOK_LAYOUT(unsigned int, kUint32, 1)
RUNNEL_BROOK_LAYOUT(bool, kBool, 1)

template <typename T>
Layout layout_of() {
  return runnel_layout(static_cast<const T*>(0), Measured());
}

/// The extents of a declaration such as `float s<h, w>`, slowest axis first.
struct Extents {
  int rank;
  Int64 sizes[4];
};

RUNNEL_BROOK_EXPORT Extents extents(Int64 a);
RUNNEL_BROOK_EXPORT Extents extents(Int64 a, Int64 b);
RUNNEL_BROOK_EXPORT Extents extents(Int64 a, Int64 b, Int64 c);
RUNNEL_BROOK_EXPORT Extents extents(Int64 a, Int64 b, Int64 c, Int64 d);

// Module and Kernel are static data that need no constructor, so a kernel can be called before main.

/// The kernels of one file, compiled when the first of them is called.
struct Module {
  const char* file;
  const char* dialect;
  const char* text;
};

struct Kernel {
  const Module* module;
  const char* name;
  const void* compiled;  ///< Starts null, and belongs to the library.
};

/// The addresses of a stub's parameters, in order.
typedef const void* const* Arguments;

/// Where a reduction leaves its result. Other kernels take kStream.
enum Target { kStream, kVariable };

/// Does not compile unless the host gives T the size that kernels give it.
template <typename T, size_t kSize>
struct ElementSize {
  typedef char HostTypeMustBeLaidOutAsInKernels[sizeof(T) == kSize ? 1 : -1];
  enum { kValue = kSize };
};

/// Passes on the address of host values, which a kernel reads as `kSize` bytes each.
template <size_t kSize, typename T>
const void* values(const T* first) {
  static_cast<void>(ElementSize<T, kSize>());
  return first;
}

}  // namespace bridge
}  // namespace runnel
