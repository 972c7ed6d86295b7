#include "kernels/sort/key_order.hpp"

#include <fmt/format.h>

namespace runnel::algorithms {
namespace {

/// The one number that a key is, or a pair of words for a 64-bit integer.
KeyOrder order_of_type(std::string_view algorithm, const ElementType& type) {
  const int width = 8 * static_cast<int>(type.size);
  if (type == element_type<std::uint64_t>() || type == element_type<uint2>()) {
    return {.width = width};
  }
  if (type == element_type<std::int64_t>()) {
    return {.width = width, .sign = std::uint64_t{1} << 63};
  }
  const Scalar scalar = type.components.front().scalar;
  if (type != ElementType::vector(scalar)) {
    throw ArgumentError(
        fmt::format("{}: a key is one float or integer, but these are {}; compute a key with sort_by",
                    algorithm, to_string(type)));
  }
  const std::uint64_t sign = std::uint64_t{1} << (width - 1);
  switch (scalar) {
    case Scalar::kHalf:
      return {.width = width, .sign = sign, .infinity = 0x7C00};
    case Scalar::kFloat:
      return {.width = width, .sign = sign, .infinity = 0x7F80'0000};
    case Scalar::kDouble:
      return {.width = width, .sign = sign, .infinity = 0x7FF0'0000'0000'0000};
    case Scalar::kInt8:
    case Scalar::kInt16:
    case Scalar::kInt32:
    case Scalar::kSnorm8:
    case Scalar::kSnorm16:
      return {.width = width, .sign = sign};
    default:
      return {.width = width};
  }
}

}  // namespace

KeyOrder key_order(std::string_view algorithm, const ElementType& type, const SortOptions& options) {
  KeyOrder order = order_of_type(algorithm, type);
  order.flip = options.descending ? ~std::uint64_t{0} : 0;
  order.begin_bit = options.begin_bit;
  order.end_bit = options.end_bit.value_or(order.width);
  if (order.begin_bit < 0 || order.begin_bit > order.end_bit || order.end_bit > order.width) {
    throw ArgumentError(fmt::format("{}: the bits from {} to {} are not a range within the {} of a {} key",
                                    algorithm, order.begin_bit, order.end_bit, order.width, to_string(type)));
  }
  return order;
}

}  // namespace runnel::algorithms
