#pragma once

// Narrow numbers are converted in the IR, by steps that cannot round differently between backends.

#include "runtime/ir/builder.hpp"

namespace runnel::ir {

/// The scalar that carries a number's bits: itself if it has 32 or 64, else kUint8 or kUint16.
[[nodiscard]] Scalar raw_scalar(Scalar scalar);
[[nodiscard]] ElementType raw_type(ElementType type);

/// From value_type(raw_scalar(scalar)) to value_type(scalar).
[[nodiscard]] Value decode(Builder& builder, Scalar scalar, Value raw);

/// The reverse. The bits of the result that are not stored are zero.
[[nodiscard]] Value encode(Builder& builder, Scalar scalar, Value value);

/// A stored number as a constant of value_type(raw_scalar(scalar)), and the reverse.
[[nodiscard]] std::uint64_t load_raw(const Component& component, const void* element);
void store_raw(const Component& component, std::uint64_t raw, void* element);

}  // namespace runnel::ir
