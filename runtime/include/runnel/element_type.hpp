#pragma once

#include <cstdint>
#include <runnel/export.hpp>
#include <string>
#include <vector>

namespace runnel {

/// How one number is stored.
enum class Scalar : std::uint8_t {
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
  kBool,   ///< One byte, 0 or 1.
  kInt64,  ///< These two are for ElementType::vector. No component has them; see UpperWord.
  kUint64,
};

[[nodiscard]] RUNNEL_EXPORT std::uint32_t size_of(Scalar scalar);

/// A 64-bit integer is two kUint32 components, so that every device can hold it. A kernel takes it as a
/// `long`, a `ulong`, or a `uint2` with the lower word in x. This marks the upper word.
enum class UpperWord : std::uint8_t { kNone, kOfInt64, kOfUint64 };

/// One number of an element.
struct Component {
  Scalar scalar = Scalar::kFloat;
  std::uint32_t offset = 0;  ///< In bytes; a multiple of the scalar's size.
  UpperWord upper = UpperWord::kNone;
  /// In a struct, it is in the same vector, array of numbers or struct of numbers as the one before it.
  /// Only a call looks at this, to refuse a struct that groups its numbers otherwise than the kernel's.
  bool continues_member = false;

  friend bool operator==(const Component& a, const Component& b) {
    return a.scalar == b.scalar && a.offset == b.offset && a.upper == b.upper;
  }
};

/// The host layout of an element, with vectors and structs flattened in declaration order.
struct RUNNEL_EXPORT ElementType {
  std::vector<Component> components;
  std::uint32_t size = 0;  ///< In bytes, padding included.

  /// `width` numbers of one kind, with no padding.
  [[nodiscard]] static ElementType vector(Scalar scalar, int width = 1);

  friend bool operator==(const ElementType&, const ElementType&) = default;
};

/// In the kernel language's words: "float3", or "struct {float3, int}". Also "int64" and "uint64".
[[nodiscard]] RUNNEL_EXPORT std::string to_string(const ElementType& type);

}  // namespace runnel
