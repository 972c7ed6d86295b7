#include "runtime/plan/spread.hpp"

#include <bit>

#include "runtime/ir/passes/widen.hpp"
#include "runtime/plan/fused_kernel.hpp"

namespace runnel {
namespace {

using ir::Op;
using ir::Value;

/// Its element x does the work of the source's elements `x * ways` and on. Its parameters are the source's;
/// then `ways` outputs for each of the source's; then an int with its row length.
ir::Kernel spread_kernel(const ir::Kernel& source, std::int32_t ways, int rank) {
  ir::Kernel kernel{.signature = {.name = source.signature.name}};
  declare_for_splicing(kernel, source, rank);
  std::vector<std::int32_t> first_share;
  for (const Parameter& parameter : source.parameters()) {
    first_share.push_back(static_cast<std::int32_t>(kernel.parameters().size()));
    if (parameter.kind == ParameterKind::kOutput) {
      kernel.signature.parameters.insert(kernel.signature.parameters.end(), ways, parameter);
    }
  }
  const std::int32_t row_length =
      declare(kernel, "row_length", ParameterKind::kConstant, ElementType::vector(Scalar::kInt32));

  ir::Builder b(kernel);
  std::vector<Place> places(ways, own_place(b));
  ir::Widening widening;
  for (std::int32_t way = 0; way < ways; ++way) {
    places[way][0] = b.add(b.mul(places[way][0], b.integer(ways)), b.integer(way));
    widening.exists.push_back(way == 0 ? b.boolean(true)
                                       : b.less(places[way][0], read_constant(b, row_length, 0)));
  }
  ir::widen(b, source, widening, [&](const ir::Instruction& instruction, int way) -> std::optional<Value> {
    switch (instruction.op) {
      case Op::kPosition:
        return places[way][instruction.component];
      case Op::kInput:
        return read_at(b, instruction.slot, instruction.component, places[way]);
      case Op::kOutput:
        write_output(b, first_share[instruction.slot] + way, instruction.component, instruction.args[0]);
        return ir::kNone;
      default:
        return std::nullopt;
    }
  });
  return kernel;
}

/// It has `ways` gather arrays, and then the output.
ir::Kernel interleave_kernel(const ElementType& type, std::int32_t ways, int rank) {
  ir::Kernel kernel{.signature = {.name = "interleave"}};
  for (std::int32_t way = 0; way < ways; ++way) {
    declare(kernel, "share", ParameterKind::kGather, type, rank);
  }
  const std::int32_t whole = declare(kernel, "whole", ParameterKind::kOutput, type);
  ir::Builder b(kernel);
  Place place = own_place(b);
  const Value own_way = b.both(place[0], b.integer(ways - 1));
  place[0] = b.op(Op::kShr, place[0], b.integer(std::countr_zero<std::uint32_t>(ways)));
  for (std::int32_t component = 0; component < static_cast<std::int32_t>(type.components.size());
       ++component) {
    Value value = read_at(b, 0, component, place);
    for (std::int32_t way = 1; way < ways; ++way) {
      const Value share = read_at(b, way, component, place);
      value = b.select(b.equal(own_way, b.integer(way)), share, value);
    }
    write_output(b, whole, component, value);
  }
  return kernel;
}

}  // namespace

Spread spread_launch(const Launch& launch, std::int32_t ways, PassKernels& kernels) {
  const int rank = used_rank(launch.domain);
  Launch spread = launch;
  spread.kernel = kernels.get(Key("spread", launch.kernel->fingerprint, ways, rank),
                              [&] { return spread_kernel(launch.kernel->code, ways, rank); });
  spread.domain[0] = ceil_div(launch.domain[0], ways);
  spread.constants.push_back(launch.domain[0]);
  std::vector<View> views = launch.views;
  std::vector<Launch> interleaves;
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    if (launch.kind(slot) != ParameterKind::kOutput) {
      continue;
    }
    const ElementType& type = launch.kernel->code.parameters()[slot].type;
    Launch& interleave = interleaves.emplace_back(
        Launch{.kernel = kernels.get(Key("interleave", type, ways, rank),
                                     [&] { return interleave_kernel(type, ways, rank); }),
               .backend = launch.backend,
               .schedule = launch.schedule,
               .domain = launch.domain});
    for (std::int32_t way = 0; way < ways; ++way) {
      interleave.views.push_back(views.emplace_back(new_view(type, spread.domain)));
    }
    interleave.views.push_back(launch.views[slot]);
  }
  views.emplace_back();
  spread.bind(views);
  return {std::move(spread), std::move(interleaves)};
}

}  // namespace runnel
