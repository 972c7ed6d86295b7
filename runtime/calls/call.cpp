#include "runtime/calls/call.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/calls/argument_check.hpp"
#include "runtime/calls/constants.hpp"
#include "runtime/calls/image_call.hpp"
#include "runtime/ir/analysis/old_values.hpp"

namespace runnel {
namespace {

using detail::Access;
using enum ParameterKind;

bool is_float_valued(const Component& component) {
  return ir::value_type(component.scalar) == ir::Type::kFloat;
}

class Checker : ArgumentCheck {
 public:
  Checker(Call& call, std::size_t slot)
      : ArgumentCheck(call.kernel.code.signature, call.arguments, slot), call_(call) {}

  void check() {
    const Argument& given = argument();
    switch (parameter().kind) {
      case kConstant:
        if (given.stream != nullptr) {
          return check_streamed_constant();
        }
        return take_constant(call_.kernel.code.signature, call_.arguments, slot(), call_.constants);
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
        call_.views[slot()] = Access::view(*given.stream);
    }
  }

 private:
  void check_type(const ElementType& given, std::string_view what) const {
    if (!can_bind(given, parameter().type, call_.options.brook_rules)) {
      fail_type(what, given);
    }
    check_grouping(given);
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
          call_.about(slot(), fmt::format("it is indexed along {} {}, but the stream has shape {}", rank,
                                          rank == 1 ? "axis" : "axes", to_string(stream.shape()))));
    }
  }

  void check_streamed_constant() {
    const AnyStream& stream = *argument().stream;
    if (stream && (stream.size() != 1 || argument().format != nullptr)) {
      fail(fmt::format("it takes a constant, or a stream of one element, but was given a stream of shape {}",
                       to_string(stream.shape())));
    }
    check_stream();
    check_access();
    call_.views[slot()] = Access::view(stream);
  }

  /// The call would leave these elements as they are, which cannot be what is meant.
  void check_rebindable() const {
    const View view = Access::view(*argument().stream);
    require(
        call_.options.brook_rules || (view.is_whole() && !Access::state(*argument().stream).over_host_memory),
        kVoutTakesNoView);
  }

  void check_access() const {
    const AnyStream& stream = *argument().stream;
    const ParameterKind kind = parameter().kind;
    AccessMode use = is_written(kind) || kind == kReduce ? AccessMode::kWrite : AccessMode::kRead;
    if (stream.access() == AccessMode::kWrite && is_written(kind) &&
        ir::uses_old_values(call_.kernel.code, static_cast<std::int32_t>(slot()))) {
      use = AccessMode::kReadWrite;
    }
    const std::string_view reason = Access::refusal(stream, use);
    require(reason.empty(), reason);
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
    call_.views[slot()] = Access::view(table);
  }

  Call& call_;
};

}  // namespace

std::string Call::about(std::size_t slot, std::string_view problem) const {
  return about_argument(kernel.code.signature, slot, problem);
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
    throw ArgumentError(
        fmt::format("kernel '{}' was given only host values and null stream handles, so no stream says which "
                    "device runs it: {}",
                    signature.name, to_string(signature)));
  }
  Call call{Access::state(kernel), Access::options(kernel), arguments, first->stream->device(),
            std::vector<View>(arguments.size())};
  call.constants.reserve(2 * arguments.size());
  for (std::size_t slot = 0; slot < arguments.size(); ++slot) {
    Checker(call, slot).check();
  }
  return call;
}

}  // namespace runnel
