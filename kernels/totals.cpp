#include "kernels/totals.hpp"

#include <fmt/format.h>

#include <runnel/module.hpp>

#include "kernels/common.hpp"
#include "kernels/library.hpp"
#include "runtime/stream/numbers.hpp"

namespace runnel::algorithms {
namespace {

/// 0 for a struct.
int numbers_in(const ElementType& type) {
  return is_vector(type) ? static_cast<int>(type.components.size()) : wide_integers_in(type);
}

bool is_signed(const ElementType& integers) {
  return integers.components.back().upper == UpperWord::kOfInt64 ||
         range_of(integers.components[0].scalar).low < 0;
}

/// How convert.br sees one of the numbers.
ElementType one_number_of(const ElementType& type) {
  return integer_bytes(type) == 8 ? element_type<uint2>() : ElementType::vector(type.components[0].scalar);
}

}  // namespace

int integer_bytes(const ElementType& type) {
  const int count = numbers_in(type);
  return count > 0 && holds_integers(type.components[0].scalar) ? static_cast<int>(type.size) / count : 0;
}

ElementType in_64_bits(const ElementType& type) {
  return wide_integers(numbers_in(type), is_signed(type) ? UpperWord::kOfInt64 : UpperWord::kOfUint64);
}

AnyStream computed_like(std::string_view name, const AnyStream& values, const ElementType& target) {
  const ElementType from = computed_type(values.type());
  const ElementType to = computed_type(target);
  if (from == to) {
    return values;
  }
  const bool drops_fractions = integer_bytes(from) == 0 && integer_bytes(to) != 0;
  if (numbers_in(from) == 0 || numbers_in(from) != numbers_in(to) || drops_fractions) {
    throw ArgumentError(
        fmt::format("{}: elements of {} cannot be combined as {}; the target needs the same type, or as many "
                    "numbers of a "
                    "kind that can hold them",
                    name, to_string(values.type()), to_string(target)));
  }
  AnyStream converted = values.device().stream(to, values.shape());
  library_module("convert.br")
      .specialise(Specialisation()
                      .type("From", one_number_of(from))
                      .type("To", one_number_of(to))
                      .constant("kWidth", numbers_in(from))
                      .constant("kFromSigned", is_signed(from))
                      .constant("kExtends", integer_bytes(from) < 8 && integer_bytes(to) == 8)
                      .constant("kRoundsToReal", integer_bytes(from) == 8 &&
                                                     integer_bytes(to) == 0))["convert"](values, converted);
  return converted;
}

}  // namespace runnel::algorithms
