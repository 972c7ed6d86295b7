#include "runtime/plan/fused_kernel.hpp"

#include <map>

namespace runnel {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;

/// What a producer wrote, by slot and component.
using Results = std::map<std::pair<std::int32_t, std::int32_t>, Value>;

/// The compiler may round otherwise than the device, so no constant crosses from one kernel to the other.
Value hidden_if_constant(ir::Builder& b, Value value) {
  return b.constant_bits(value) ? b.op(Op::kOpaque, value) : value;
}

void keep_result(ir::Builder& b, Results& results, const Instruction& output) {
  results[{output.slot, output.component}] = hidden_if_constant(b, output.args[0]);
}

Results run_in_place(ir::Builder& b, const ir::Kernel& producer, const Wiring& wiring) {
  Results results;
  ir::inline_code(b, producer, [&](const Instruction& instruction) -> std::optional<Value> {
    if (instruction.op != Op::kOutput) {
      return std::nullopt;
    }
    keep_result(b, results, instruction);
    return wiring.stored[instruction.slot] ? std::nullopt : std::optional(ir::kNone);
  });
  return results;
}

/// Runs the producer for the element that a consumer's kInput or kGather reads.
Results run_for(ir::Builder& b, const ir::Kernel& producer, const Instruction& read,
                std::int32_t domain_slot) {
  Place index = own_place(b);
  Place place = index;
  if (read.op == Op::kGather) {
    const Value zero = b.integer(0);
    for (int axis = 0; axis < kMaxRank; ++axis) {
      index[axis] = read.args[axis] == ir::kNone ? zero : read.args[axis];
      place[axis] = b.clamp(index[axis], zero, b.sub(read_constant(b, domain_slot, axis), b.integer(1)));
    }
  }
  Results results;
  splice_at(b, producer, place, index, [&](const Instruction& output) { keep_result(b, results, output); });
  return results;
}

}  // namespace

void declare_for_splicing(ir::Kernel& kernel, const ir::Kernel& source, int rank) {
  for (Parameter parameter : source.parameters()) {
    if (parameter.kind == ParameterKind::kInput) {
      parameter.kind = ParameterKind::kGather;
      parameter.rank = rank;
    }
    kernel.signature.parameters.push_back(std::move(parameter));
  }
}

void splice_at(ir::Builder& builder, const ir::Kernel& source, const Place& place, const Place& index,
               const std::function<void(const Instruction&)>& on_write) {
  ir::inline_code(builder, source, [&](const Instruction& instruction) -> std::optional<Value> {
    switch (instruction.op) {
      case Op::kPosition:
        return place[instruction.component];
      case Op::kInput:
        return read_at(builder, instruction.slot, instruction.component, index);
      case Op::kOutput:
      case Op::kPush:
        on_write(instruction);
        return ir::kNone;
      default:
        return std::nullopt;
    }
  });
}

ir::Kernel fused_kernel(const ir::Kernel& producer, const ir::Kernel& consumer, const Wiring& wiring) {
  ir::Kernel kernel{.signature = {.name = producer.signature.name + " + " + consumer.signature.name},
                    .group_size = consumer.group_size};
  std::vector<Parameter>& parameters = kernel.signature.parameters;
  if (wiring.gathered) {
    declare_for_splicing(kernel, producer, wiring.rank);
  } else {
    parameters = producer.parameters();
  }
  const auto first_consumer_slot = static_cast<std::int32_t>(parameters.size());
  parameters.insert(parameters.end(), consumer.parameters().begin(), consumer.parameters().end());
  const std::int32_t domain_slot = wiring.gathered
                                       ? declare(kernel, "producer_domain", ParameterKind::kConstant,
                                                 ElementType::vector(Scalar::kInt32, kMaxRank))
                                       : kUnwired;

  ir::Builder b(kernel);
  const Results in_place = wiring.gathered ? Results() : run_in_place(b, producer, wiring);
  ir::inline_code(b, consumer, [&](Instruction instruction) -> std::optional<Value> {
    if (!names_parameter(instruction)) {
      return std::nullopt;
    }
    const std::int32_t slot = instruction.slot;
    if (const std::int32_t source = wiring.fed_by[slot]; source != kUnwired) {
      const std::pair result(source, instruction.component);
      return wiring.gathered ? run_for(b, producer, instruction, domain_slot).at(result)
                             : in_place.at(result);
    }
    instruction.slot = wiring.same_as[slot] != kUnwired ? wiring.same_as[slot] : first_consumer_slot + slot;
    return b.emit(instruction);
  });
  return kernel;
}

}  // namespace runnel
