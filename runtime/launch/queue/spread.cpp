#include "runtime/launch/queue/spread.hpp"

#include <bit>

#include "runtime/ir/widen.hpp"
#include "runtime/launch/queue/fused_kernel.hpp"

namespace runnel {

using ir::Op;
using ir::Value;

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
        return places[way][instruction.part];
      case Op::kInput:
        return read_at(b, instruction.slot, instruction.part, places[way]);
      case Op::kOutput:
        write_output(b, first_share[instruction.slot] + way, instruction.part, instruction.args[0]);
        return ir::kNone;
      default:
        return std::nullopt;
    }
  });
  return kernel;
}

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
  for (std::int32_t part = 0; part < static_cast<std::int32_t>(type.components.size()); ++part) {
    Value value = read_at(b, 0, part, place);
    for (std::int32_t way = 1; way < ways; ++way) {
      const Value share = read_at(b, way, part, place);
      value = b.select(b.equal(own_way, b.integer(way)), share, value);
    }
    write_output(b, whole, part, value);
  }
  return kernel;
}

}  // namespace runnel
