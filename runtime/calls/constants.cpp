#include "runtime/calls/constants.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "runtime/calls/argument_check.hpp"
#include "runtime/ir/evaluate.hpp"
#include "runtime/ir/recipes/number_formats.hpp"

namespace runnel {
namespace {

/// A host number as a constant of its value type.
std::uint64_t host_value(const Component& component, const void* element) {
  const std::uint64_t raw = ir::load_raw(component, element);
  if (ir::raw_scalar(component.scalar) == component.scalar) {
    return raw;
  }
  ir::Kernel scratch;
  ir::Builder b(scratch);
  return scratch[ir::decode(b, component.scalar, b.word(static_cast<std::uint32_t>(raw)))].bits;
}

bool fits(double number, Scalar scalar) {
  const double count = scalar == Scalar::kBool ? 2 : std::ldexp(1, static_cast<int>(8 * size_of(scalar)));
  const double least = ir::value_type(scalar) == ir::Type::kInt ? -count / 2 : 0;
  return number >= least && number < least + count;
}

bool is_one_long(const ElementType& type) {
  return type.components.size() == 2 && type.components[1].upper != UpperWord::kNone;
}

struct HostInteger {
  std::uint64_t bits = 0;  ///< In two's complement.
  bool is_negative = false;

  [[nodiscard]] double to_double() const {
    return is_negative ? -static_cast<double>(-bits) : static_cast<double>(bits);
  }
};

/// Its value, if the argument is one integer of any width.
std::optional<HostInteger> integer_in(const Argument& given) {
  const std::vector<Component>& components = given.type->components;
  if (given.count == 1 && is_one_long(*given.type)) {
    std::int64_t value = 0;
    std::memcpy(&value, given.data, sizeof(value));
    return {{static_cast<std::uint64_t>(value), value < 0 && components[1].upper == UpperWord::kOfInt64}};
  }
  const ir::Type type = ir::value_type(components[0].scalar);
  if (given.count * components.size() != 1 || ir::is_real(type)) {
    return std::nullopt;
  }
  const auto value = static_cast<std::int64_t>(ir::to_number(type, host_value(components[0], given.data)));
  return {{static_cast<std::uint64_t>(value), value < 0}};
}

/// Whether the argument is one number that needs no conversion.
bool is_same_number(const Argument& given, const ElementType& wanted) {
  const Scalar scalar = wanted.components[0].scalar;
  return given.count == 1 && wanted.components.size() == 1 && *given.type == wanted &&
         (scalar == Scalar::kFloat || scalar == Scalar::kDouble || scalar == Scalar::kInt32);
}

class ConstantTaker : ArgumentCheck {
 public:
  ConstantTaker(const ArgumentCheck& check, std::vector<std::uint64_t>& constants)
      : ArgumentCheck(check), constants_(constants) {}

  void take() {
    const Argument& given = argument();
    const std::vector<Component>& wanted = parameter().type.components;
    require(given.type != nullptr, "it takes a constant, but was given nothing");
    if (is_same_number(given, parameter().type)) {
      return constants_.push_back(ir::load_raw(wanted[0], given.data));
    }
    const std::optional<HostInteger> whole = integer_in(given);
    if (whole && is_one_long(parameter().type)) {
      return take_long(*whole);
    }
    if (whole && is_one_long(*given.type)) {
      require(wanted.size() == 1, "it has several components, but was given one integer");
      return take_number(ir::Type::kInt, whole->to_double(), wanted[0].scalar);
    }
    const std::size_t width = given.type->components.size();
    if (width * given.count != wanted.size()) {
      fail_type(given.count == 1 ? "was given" : fmt::format("was given {} of", given.count), *given.type);
    }
    check_grouping(*given.type);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const Component& component = given.type->components[i % width];
      const std::uint64_t bits =
          host_value(component, static_cast<const std::byte*>(given.data) + i / width * given.type->size);
      const ir::Type type = ir::value_type(component.scalar);
      if (component.scalar == wanted[i].scalar) {
        constants_.push_back(bits);
      } else {
        take_number(type, ir::to_number(type, bits), wanted[i].scalar);
      }
    }
  }

 private:
  void take_number(ir::Type from, double number, Scalar to) {
    const ir::Type type = ir::value_type(to);
    if (!ir::is_real(type) && (ir::is_real(from) || !fits(number, to))) {
      fail(fmt::format("it takes {}, but was given the {} {}", to_string(parameter().type),
                       ir::is_real(from) ? "floating-point number" : "out-of-range value", number));
    }
    constants_.push_back(ir::from_number(type, number));
  }

  void take_long(HostInteger given) {
    const auto [bits, is_negative] = given;
    const bool is_signed = parameter().type.components[1].upper == UpperWord::kOfInt64;
    if (is_signed ? !is_negative && bits > INT64_MAX : is_negative) {
      fail(fmt::format("it takes {}, but was given the out-of-range value {}{}", to_string(parameter().type),
                       is_negative ? "-" : "", is_negative ? -bits : bits));
    }
    constants_.insert(constants_.end(), {bits & UINT32_MAX, bits >> 32});
  }

  std::vector<std::uint64_t>& constants_;
};

}  // namespace

void take_constant(const Signature& signature, std::span<const Argument> arguments, std::size_t slot,
                   std::vector<std::uint64_t>& constants) {
  ConstantTaker({signature, arguments, slot}, constants).take();
}

}  // namespace runnel
