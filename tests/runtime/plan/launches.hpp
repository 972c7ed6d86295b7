#pragma once

// Launches made of values alone: no device, no source text.

#include <runnel/element_traits.hpp>
#include <string>
#include <vector>

#include "runtime/plan/launch.hpp"

namespace runnel::test {

inline View floats(std::int32_t length) { return new_view(element_type<float>(), {length, 1, 1, 1}); }

inline View slice(const View& stream, std::int32_t begin, std::int32_t end) {
  return {stream.contents, {.origin = {begin, 0, 0, 0}, .extents = {end - begin, 1, 1, 1}}};
}

/// to[i] = -from[i]
inline Launch negation(const View& from, const View& to) {
  ir::Kernel kernel;
  kernel.signature.name = "negate";
  const std::int32_t input = declare(kernel, "from", ParameterKind::kInput, element_type<float>());
  const std::int32_t output = declare(kernel, "to", ParameterKind::kOutput, element_type<float>());
  ir::Builder b(kernel);
  write_output(b, output, 0, b.op(ir::Op::kNeg, read_input(b, input, 0)));
  return {.kernel = std::make_shared<const PassKernel>(kernel),
          .backend = Backend::kCpu,
          .domain = to.box.extents,
          .views = {from, to}};
}

}  // namespace runnel::test
