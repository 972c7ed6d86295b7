#include "runtime/calls/call.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/calls/image_call.hpp"
#include "runtime/ir/analysis/old_values.hpp"
#include "runtime/ir/evaluate.hpp"
#include "runtime/ir/recipes/number_formats.hpp"

namespace runnel {
namespace {

using detail::Access;
using enum ParameterKind;

bool is_float_valued(const Component& component) {
  return ir::value_type(component.scalar) == ir::Type::kFloat;
}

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

/// Whether the members of one type only split those of the other. Both have the same numbers.
bool group_alike(const ElementType& a, const ElementType& b) {
  const auto splits = [](const ElementType& finer, const ElementType& coarser) {
    return std::ranges::equal(finer.components, coarser.components, std::less_equal(),
                              &Component::continues_member, &Component::continues_member);
  };
  return a.components.size() != b.components.size() || splits(a, b) || splits(b, a);
}

/// As "{3, 1}".
std::string member_widths(const ElementType& type) {
  std::vector<int> widths;
  for (const Component& component : type.components) {
    component.continues_member && !widths.empty() ? ++widths.back() : widths.emplace_back(1);
  }
  return fmt::format("{{{}}}", fmt::join(widths, ", "));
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

class Checker {
 public:
  explicit Checker(Call& call) : call_(call) {}

  void check(std::size_t slot) {
    slot_ = slot;
    const Argument& given = argument();
    switch (parameter().kind) {
      case kConstant:
        return take_constant();
      case kConstantArray:
        return take_constant_array();
      case kVout:
        require(given.rebindable != nullptr, "a vout takes a stream variable, which the call rebinds");
        if (*given.stream) {
          check_stream();
          return check_rebindable();
        }
        return given.type != nullptr ? check_type(*given.type, "the handle is for") : void();
      case kReduce:
        if (given.stream == nullptr) {
          require(given.result != nullptr && given.count == 1,
                  "a reduction writes to a stream or to one variable that is not const");
          return check_type(*given.type, "the variable is");
        }
        [[fallthrough]];
      default:
        require(given.stream != nullptr, "it takes a stream, but was given a host value");
        check_stream();
        check_access();
        call_.views[slot] = Access::view(*given.stream);
    }
  }

 private:
  [[nodiscard]] const Parameter& parameter() const { return call_.parameters()[slot_]; }
  [[nodiscard]] const Argument& argument() const { return call_.arguments[slot_]; }
  [[noreturn]] void fail(std::string_view problem) const { throw ArgumentError(call_.about(slot_, problem)); }

  void require(bool holds, std::string_view problem) const {
    if (!holds) {
      fail(problem);
    }
  }

  [[noreturn]] void fail_type(std::string_view what, const ElementType& given) const {
    fail(fmt::format("it takes {}, but {} {}", to_string(parameter().type), what, to_string(given)));
  }

  void check_type(const ElementType& given, std::string_view what) const {
    if (!can_bind(given, parameter().type, call_.options.brook_rules)) {
      fail_type(what, given);
    }
    check_grouping(given);
  }

  void check_grouping(const ElementType& given) const {
    if (!group_alike(given, parameter().type)) {
      fail(fmt::format(
          "the members of its struct hold {} numbers, but those of the host's hold {}; declare the "
          "same members in the same order",
          member_widths(parameter().type), member_widths(given)));
    }
  }

  void check_stream() const {
    const AnyStream& stream = *argument().stream;
    require(static_cast<bool>(stream), "the stream handle is null");
    require(Access::state(stream).device.get() == &call_.state(),
            "the stream belongs to another device than the call's first stream");
    if (const std::optional<ImageFormat> format = format_of(argument(), parameter())) {
      const std::string objection = format_objection(*format, parameter());
      require(objection.empty(), objection);
    } else if (parameter().image) {
      fail(fmt::format("it takes an image, and elements of {} cannot be pixels", to_string(stream.type())));
    } else {
      check_type(stream.type(), "the stream holds");
    }
    const int rank = parameter().rank;
    if (rank > 0 && !call_.options.brook_rules && used_rank(x_first(stream.shape(), 1)) > rank) {
      throw ShapeError(
          call_.about(slot_, fmt::format("it is indexed along {} {}, but the stream has shape {}", rank,
                                         rank == 1 ? "axis" : "axes", to_string(stream.shape()))));
    }
  }

  /// The call would leave these elements as they are, which cannot be what is meant.
  void check_rebindable() const {
    const View view = Access::view(*argument().stream);
    require(
        call_.options.brook_rules || (view.is_whole() && !Access::state(*argument().stream).over_host_memory),
        "a vout gets a new stream as long as what was pushed, so it cannot fill a view or host memory; pass "
        "a null stream variable, and copy from that");
  }

  void check_access() const {
    const AnyStream& stream = *argument().stream;
    const ParameterKind kind = parameter().kind;
    AccessMode use = is_written(kind) || kind == kReduce ? AccessMode::kWrite : AccessMode::kRead;
    if (stream.access() == AccessMode::kWrite && is_written(kind) &&
        ir::uses_old_values(call_.kernel.code, static_cast<std::int32_t>(slot_))) {
      use = AccessMode::kReadWrite;
    }
    const std::string_view reason = Access::refusal(stream, use);
    require(reason.empty(), reason);
  }

  void take_number(ir::Type from, double number, Scalar to) {
    const ir::Type type = ir::value_type(to);
    if (!ir::is_real(type) && (ir::is_real(from) || !fits(number, to))) {
      fail(fmt::format("it takes {}, but was given the {} {}", to_string(parameter().type),
                       ir::is_real(from) ? "floating-point number" : "out-of-range value", number));
    }
    call_.constants.push_back(ir::from_number(type, number));
  }

  void take_long(HostInteger given) {
    const auto [bits, is_negative] = given;
    const bool is_signed = parameter().type.components[1].upper == UpperWord::kOfInt64;
    if (is_signed ? !is_negative && bits > INT64_MAX : is_negative) {
      fail(fmt::format("it takes {}, but was given the out-of-range value {}{}", to_string(parameter().type),
                       is_negative ? "-" : "", is_negative ? -bits : bits));
    }
    call_.constants.insert(call_.constants.end(), {bits & UINT32_MAX, bits >> 32});
  }

  void take_constant() {
    const Argument& given = argument();
    const std::vector<Component>& wanted = parameter().type.components;
    require(given.stream == nullptr, "it takes a constant, but was given a stream");
    require(given.type != nullptr, "it takes a constant, but was given nothing");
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
        call_.constants.push_back(bits);
      } else {
        take_number(type, ir::to_number(type, bits), wanted[i].scalar);
      }
    }
  }

  void take_constant_array() {
    const Argument& given = argument();
    const Parameter& declared = parameter();
    require(given.stream == nullptr && given.type != nullptr, "it takes a host array");
    // The host's items may be whole rows, so the two are compared as flat runs of numbers.
    const std::size_t elements = volume(x_first(declared.extents, 1));
    const std::vector<Component>& wanted = declared.type.components;
    const std::vector<Component>& found = given.type->components;
    bool same = given.count * found.size() == elements * wanted.size() &&
                given.count * given.type->size == elements * declared.type.size;
    for (std::size_t i = 0; same && i < std::max(found.size(), wanted.size()); ++i) {
      same = found[i % found.size()].scalar == wanted[i % wanted.size()].scalar;
    }
    if (!same) {
      fail(fmt::format("it takes {} of {}, but was given {} of {}", elements, to_string(declared.type),
                       given.count, to_string(*given.type)));
    }
    check_grouping(*given.type);
    const AnyStream& table =
        call_.temporaries.emplace_back(call_.device.stream(declared.type, declared.extents));
    table.upload_bytes(given.data);
    call_.views[slot_] = Access::view(table);
  }

  Call& call_;
  std::size_t slot_ = 0;
};

}  // namespace

std::string Call::about(std::size_t slot, std::string_view problem) const {
  return fmt::format("kernel '{}', argument {} ('{}'): {}", kernel.code.signature.name, slot + 1,
                     parameters()[slot].name, problem);
}

bool can_bind(const ElementType& stream, const ElementType& declared, bool brook_rules) {
  const std::vector<Component>& a = stream.components;
  const std::vector<Component>& b = declared.components;
  const auto agree = [](const Component& x, const Component& y) {
    return x.scalar == y.scalar || (is_float_valued(x) && is_float_valued(y));
  };
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), agree) ||
         (brook_rules && std::all_of(a.begin(), a.end(), is_float_valued) &&
          std::all_of(b.begin(), b.end(), is_float_valued));
}

Call check_call(const Kernel& kernel, std::span<const Argument> arguments) {
  const Signature& signature = kernel.signature();
  if (arguments.size() != signature.parameters.size()) {
    throw ArgumentError(fmt::format("kernel '{}' takes {} arguments, but was given {}: {}", signature.name,
                                    signature.parameters.size(), arguments.size(), to_string(signature)));
  }
  const auto first = std::find_if(arguments.begin(), arguments.end(), [](const Argument& argument) {
    return argument.stream != nullptr && *argument.stream;
  });
  if (first == arguments.end()) {
    throw ArgumentError(fmt::format("kernel '{}' was given only host values and null stream handles: {}",
                                    signature.name, to_string(signature)));
  }
  Call call{Access::state(kernel), Access::options(kernel), arguments, first->stream->device(),
            std::vector<View>(arguments.size())};
  call.constants.reserve(2 * arguments.size());
  Checker checker(call);
  for (std::size_t slot = 0; slot < arguments.size(); ++slot) {
    checker.check(slot);
  }
  return call;
}

}  // namespace runnel
