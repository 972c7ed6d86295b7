#include "runtime/calls/accumulator_kernels.hpp"

#include <map>

#include "runtime/ir/passes/inliner.hpp"
#include "runtime/ir/passes/replace.hpp"
#include "runtime/plan/pass_kernel.hpp"
#include "runtime/stream/numbers.hpp"

namespace runnel {
namespace {

const Parameter& total_of(const language::Accumulator& accumulator) {
  return accumulator.reduction.parameters()[1];
}

std::int32_t width_of(const language::Accumulator& accumulator) {
  return static_cast<std::int32_t>(total_of(accumulator).type.components.size());
}

Scalar share_scalar(Scalar declared) {
  const ir::Type type = ir::value_type(declared);
  if (ir::is_real(type)) {
    return type == ir::Type::kFloat ? Scalar::kFloat : Scalar::kDouble;
  }
  return type == ir::Type::kInt ? Scalar::kInt32 : Scalar::kUint32;
}

ir::Value as_share(ir::Builder& b, ir::Value value) {
  return b.type_of(value) == ir::Type::kBool ? b.convert(ir::Type::kUint, value) : value;
}

ir::Value read_share(ir::Builder& b, std::int32_t slot, std::int32_t component, ir::Type type) {
  const ir::Value share = read_input(b, slot, component);
  return type == ir::Type::kBool ? b.convert(type, share) : share;
}

/// Named as "combine sum top", for plans and profiles.
ir::Kernel kernel_for(const Bundle& bundle, std::string name) {
  for (const language::Accumulator* accumulator : bundle) {
    name += " " + accumulator->reduction.signature.name;
  }
  return {.signature = {std::move(name), {}}};
}

}  // namespace

ElementType share_type(const Bundle& bundle) {
  std::vector<Component> components;
  for (const language::Accumulator* accumulator : bundle) {
    for (const Component& component : total_of(*accumulator).type.components) {
      components.push_back({share_scalar(component.scalar)});
    }
  }
  return aligned_layout(std::move(components));
}

ir::Kernel sharing_kernel(const ir::Kernel& source, std::span<const Bundle> bundles) {
  struct SharePlace {
    std::int32_t slot;
    std::int32_t first_component;
  };
  std::map<std::int32_t, SharePlace> destinations;
  ir::Kernel kernel = source;
  for (const Bundle& bundle : bundles) {
    SharePlace next{bundle[0]->slot, 0};
    for (const language::Accumulator* accumulator : bundle) {
      destinations[accumulator->slot] = next;
      next.first_component += width_of(*accumulator);
      Parameter& parameter = kernel.signature.parameters[accumulator->slot];
      parameter = accumulator == bundle[0]
                      ? Parameter{parameter.name, ParameterKind::kOutput, share_type(bundle)}
                      : Parameter{parameter.name, ParameterKind::kConstant, {}};
    }
  }
  return ir::with_replacements(
      kernel, [&](ir::Builder& b, const ir::Instruction& write, ir::Value) -> std::optional<ir::Value> {
        if (write.op != ir::Op::kOutput || !destinations.contains(write.slot)) {
          return std::nullopt;
        }
        const SharePlace& to = destinations[write.slot];
        write_output(b, to.slot, to.first_component + write.component, as_share(b, write.args[0]));
        return ir::kNone;
      });
}

ir::Kernel combining_kernel(const Bundle& bundle) {
  ir::Kernel kernel = kernel_for(bundle, "combine");
  kernel.signature.reduction = true;
  kernel.checks = ir::Checks::kWaived;  // The compiler has tried each operator.
  declare(kernel, "shares", ParameterKind::kInput, share_type(bundle));
  declare(kernel, "totals", ParameterKind::kReduce, share_type(bundle));
  ir::Builder b(kernel);
  std::int32_t first = 0;
  for (const language::Accumulator* accumulator : bundle) {
    ir::inline_code(b, accumulator->reduction,
                    [&](const ir::Instruction& access) -> std::optional<ir::Value> {
                      if (access.op == ir::Op::kInput) {
                        return read_share(b, access.slot, first + access.component, access.type);
                      }
                      if (access.op == ir::Op::kOutput) {
                        write_output(b, access.slot, first + access.component, as_share(b, access.args[0]));
                        return ir::kNone;
                      }
                      return std::nullopt;
                    });
    first += width_of(*accumulator);
  }
  return kernel;
}

ir::Kernel distributing_kernel(const Bundle& bundle) {
  ir::Kernel kernel = kernel_for(bundle, "store");
  const std::int32_t totals = declare(kernel, "totals", ParameterKind::kInput, share_type(bundle));
  ir::Builder b(kernel);
  std::int32_t next = 0;
  for (const language::Accumulator* accumulator : bundle) {
    const Parameter& total = total_of(*accumulator);
    const std::int32_t slot = declare(kernel, total.name, ParameterKind::kOutput, total.type);
    for (std::int32_t component = 0; component < width_of(*accumulator); ++component) {
      const ir::Type type = ir::value_type(total.type.components[component].scalar);
      write_output(b, slot, component, read_share(b, totals, next++, type));
    }
  }
  return kernel;
}

ir::Kernel identity_kernel(const Bundle& bundle) {
  ir::Kernel kernel = kernel_for(bundle, "start");
  const ElementType type = share_type(bundle);
  const std::int32_t shares = declare(kernel, "shares", ParameterKind::kOutput, type);
  ir::Builder b(kernel);
  std::int32_t component = 0;
  for (const language::Accumulator* accumulator : bundle) {
    for (const std::uint64_t bits : accumulator->identity) {
      write_output(b, shares, component, b.constant(ir::value_type(type.components[component].scalar), bits));
      ++component;
    }
  }
  return kernel;
}

}  // namespace runnel
