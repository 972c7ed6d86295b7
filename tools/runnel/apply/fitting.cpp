#include "tools/runnel/apply/fitting.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/common.hpp"
#include "runtime/calls/call.hpp"
#include "tools/runnel/arguments/values.hpp"

namespace runnel::tool {
namespace {

/// Axes are matched from the last, and a missing one has the extent 1.
template <typename Fits>
bool all_axes_fit(const Shape& own, const Shape& domain, Fits fits) {
  return std::ranges::equal(x_first(own, 1), x_first(domain, 1), fits);
}

void require_input_fits(const workloads::Array& input, const Shape& domain, bool resize) {
  const auto fits = [resize](std::int32_t own, std::int32_t wanted) {
    return own == wanted || own == 1 ||
           (resize && own > 0 && wanted > 0 && (own % wanted == 0 || wanted % own == 0));
  };
  if (all_axes_fit(input.shape, domain, fits)) {
    return;
  }
  const std::string problem = resize ? "is not in a whole ratio to"
                                     : "cannot be broadcast, without --resize to repeat or skip elements, to";
  throw ShapeError(fmt::format("'{}' is {}, which {} the outputs' {}", input.name, shape_text(input.shape),
                               problem, shape_text(domain)));
}

void require_total_fits(const workloads::Array& total, const Shape& domain) {
  const Shape& shape = total.shape;
  const auto divides = [](std::int32_t blocks, std::int32_t extent) { return extent % blocks == 0; };
  const bool fits = shape.rank() < domain.rank() ? std::equal(shape.begin(), shape.end(), domain.begin())
                                                 : all_axes_fit(shape, domain, divides);
  if (!fits && total.count() != 1) {
    throw ShapeError(fmt::format(
        "{} cannot be reduced to the {} of '{}'; give that the leading extents, or extents that divide each",
        shape_text(domain), shape_text(shape), total.name));
  }
}

/// What the kernel runs over. Empty if the call decides, as between a scatter array and the inputs.
std::optional<Shape> known_domain(const ChainStep& step) {
  const std::vector<Parameter>& parameters = step.call.signature().parameters;
  const auto output = std::ranges::find(parameters, ParameterKind::kOutput, &Parameter::kind);
  if (output != parameters.end()) {
    const auto index = static_cast<std::size_t>(output - parameters.begin());
    return step.links[index].has_open_length ? std::nullopt : std::optional(step.problem.arrays[index].shape);
  }
  if (step.call.has(ParameterKind::kScatter) || step.length_from) {
    return std::nullopt;
  }
  std::optional<Shape> domain = step.problem.calls.front().domain;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (step.links[i].has_open_length && is_input_stream(parameters[i])) {
      return std::nullopt;
    }
    if (const Shape& own = step.problem.arrays[i].shape; is_input_stream(parameters[i])) {
      domain = algorithms::broadcast_shape(domain.value_or(own), own);
      if (!domain) {
        break;
      }
    }
  }
  return domain;
}

}  // namespace

void require_type_fits(const Parameter& parameter, const ElementType& type, const std::string& origin) {
  const ElementType& wanted = parameter.type;
  if (wanted.components.empty()) {
    return;
  }
  bool fits = can_bind(type, wanted, /*brook_rules=*/false);
  if (parameter.kind == ParameterKind::kConstantArray || (is_result(parameter) && !parameter.image)) {
    fits = type == wanted;
  } else if (parameter.image) {
    const Scalar scalar = type.components[0].scalar;
    fits = algorithms::is_vector(type) && scalar != Scalar::kDouble &&
           ir::value_type(scalar) == ir::value_type(wanted.components[0].scalar);
  }
  if (!fits) {
    throw ArgumentError(fmt::format("'{}' takes {}, but {} holds {}", parameter.name,
                                    parameter.image ? parameter.type_name : to_string(wanted), origin,
                                    to_string(type)));
  }
}

void require_shapes_fit(const ChainStep& step) {
  const std::optional<Shape> domain = known_domain(step);
  for (std::size_t i = 0; domain && i < step.links.size(); ++i) {
    const Parameter& parameter = step.call.signature().parameters[i];
    const workloads::Array& array = step.problem.arrays[i];
    if (step.links[i].has_open_length) {
      continue;
    }
    if (is_input_stream(parameter)) {
      require_input_fits(array, *domain, step.problem.calls.front().resize);
    } else if (parameter.kind == ParameterKind::kReduce) {
      require_total_fits(array, *domain);
    } else if (parameter.kind == ParameterKind::kOutput &&
               !all_axes_fit(array.shape, *domain, std::equal_to())) {
      throw ShapeError(fmt::format("the outputs must have one shape, but '{}' is {} and the first is {}",
                                   array.name, shape_text(array.shape), shape_text(*domain)));
    }
  }
}

}  // namespace runnel::tool
