#include "runtime/language/lower/combiners.hpp"

#include <fmt/format.h>

#include "runtime/ir/analysis/associativity.hpp"
#include "runtime/ir/passes/contract.hpp"
#include "runtime/ir/passes/simplify.hpp"
#include "runtime/ir/passes/split_longs.hpp"
#include "runtime/ir/recipes/reals.hpp"
#include "runtime/language/lower/lowering.hpp"

namespace runnel::language {
namespace {

ir::Value identity_of(ir::Builder& builder, ir::Op op, ir::Type type, Scalar stored) {
  if (op != ir::Op::kMin && op != ir::Op::kMax && op != ir::Op::kAnd) {
    return builder.number(type, op == ir::Op::kMul ? 1 : 0);
  }
  if (ir::is_real(type)) {
    return builder.number(type, op == ir::Op::kMin ? ir::kInfinity : -ir::kInfinity);
  }
  if (type == ir::Type::kBool) {
    return builder.boolean(true);
  }
  const std::uint64_t all_bits = ir::is_long(type) ? UINT64_MAX : UINT32_MAX;
  const std::uint64_t stored_bits = all_bits >> (32 - 8 * size_of(stored));  // A long is stored as words.
  const std::uint64_t largest = ir::is_unsigned(type) ? stored_bits : stored_bits >> 1;
  if (op == ir::Op::kMax) {
    return builder.constant(type, ir::is_unsigned(type) ? 0 : ~largest & all_bits);
  }
  return builder.constant(type, op == ir::Op::kMin || ir::is_unsigned(type) ? largest : all_bits);
}

std::vector<std::uint64_t> identity_bits(const Variable& accumulator) {
  ir::Kernel scratch;
  ir::Builder builder(scratch);
  std::vector<std::uint64_t> components;
  for (const ir::Value value : identity_values(builder, accumulator)) {
    const std::uint64_t bits = scratch[value].bits;
    if (ir::is_long(scratch[value].type)) {
      components.insert(components.end(), {bits & UINT32_MAX, bits >> 32});
    } else {
      components.push_back(bits);
    }
  }
  return components;
}

/// Narrow integers are cut to size only when the total is stored, which gives the same bits.
ir::Kernel builtin_reduction(const Variable& accumulator) {
  const ElementType type = element_type_of(*accumulator.type);
  ir::Kernel kernel{.signature = {.name = std::string(accumulator.name),
                                  .parameters = {{"later", ParameterKind::kInput, type},
                                                 {"earlier", ParameterKind::kReduce, type}},
                                  .reduction = true}};
  ir::Builder builder(kernel);
  std::int32_t component = 0;
  for (const ir::Type number : component_types(accumulator.type)) {
    const ir::Value later = builder.emit(ir::Op::kInput, number, 0, component);
    const ir::Value earlier = builder.emit(ir::Op::kInput, number, 1, component);
    builder.emit(ir::Op::kOutput, ir::Type::kVoid, 1, component++,
                 {builder.op(accumulator.combiner->op, earlier, later)});
  }
  return ir::split_longs(std::move(kernel));
}

ir::Kernel named_reduction(const Function& reduction, Rules rules, Diagnostics& diagnostics) {
  ir::Kernel kernel = ir::simplify(Lowering::lower(reduction, rules, diagnostics).kernel);
  if (const std::optional<std::string> objection =
          reduction.unchecked ? std::nullopt : ir::associativity_objection(kernel, {})) {
    diagnostics.error(reduction.location, fmt::format("'{}' {}", reduction.name, *objection))
        .help(
            fmt::format("both operands may be partial results, so transform each element where its share is "
                        "assigned; or, if it is associative on your data, put [unchecked] before '{}'",
                        reduction.name));
  }
  return rules == Rules::kBrook ? kernel : ir::contracted(kernel);
}

}  // namespace

Values identity_values(ir::Builder& builder, const Variable& accumulator) {
  const std::vector<ir::Type> types = component_types(accumulator.type);
  Values values;
  for (const Component& component : element_type_of(*accumulator.type).components) {
    if (component.upper == UpperWord::kNone) {
      values.push_back(
          identity_of(builder, accumulator.combiner->op, types[values.size()], component.scalar));
    }
  }
  return values;
}

std::vector<Accumulator> lower_accumulators(const Function& kernel, const ir::Kernel& code, Rules rules,
                                            Diagnostics& diagnostics) {
  std::vector<Accumulator> accumulators;
  for (std::int32_t slot = 0; slot < std::ssize(kernel.parameters); ++slot) {
    const Variable& parameter = *kernel.parameters[slot];
    if (!parameter.combiner) {
      continue;
    }
    const Function* named = parameter.combiner->reduction;
    if (named == nullptr) {
      accumulators.push_back({slot, builtin_reduction(parameter), identity_bits(parameter)});
      continue;
    }
    accumulators.push_back({slot, named_reduction(*named, rules, diagnostics)});
    const bool discards = code.contains(ir::Op::kDiscard);
    if (discards || code.contains(ir::Op::kInput, slot)) {
      diagnostics
          .error(
              parameter.location,
              fmt::format("an element may give '{}' no share, and '{}' has no known identity to stand for it",
                          parameter.name, named->name))
          .help(discards ? "in place of 'discard', assign a value that changes no total, and return"
                         : "first assign all of it a value that changes no total");
    }
  }
  return accumulators;
}

}  // namespace runnel::language
