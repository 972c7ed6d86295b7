#pragma once

#include <algorithm>

#include "backends/shader/lower/shader_kernel.hpp"
#include "runtime/ir/recipes/scaling.hpp"

namespace runnel::shader {

/// A Builder that also knows ShaderOp, uniform words and resources.
class ShaderBuilder : public ir::Builder {
 public:
  explicit ShaderBuilder(ShaderKernel& shader) : Builder(shader.code), shader_(shader) {}

  [[nodiscard]] const GridForm& grid() const { return shader_.variant.grid; }
  [[nodiscard]] const StreamForm& form(std::int32_t slot) const { return shader_.variant.streams[slot]; }

  ir::Value target(ShaderOp op, ir::Type type, std::int32_t slot, std::int32_t component,
                   std::initializer_list<ir::Value> operands = {}) {
    ir::Instruction instruction{.op = has_effect(op) ? ir::Op::kTargetEffect : ir::Op::kTargetValue,
                                .type = type,
                                .slot = slot,
                                .component = component,
                                .bits = static_cast<std::uint64_t>(op)};
    std::copy(operands.begin(), operands.end(), instruction.args.begin());
    return emit(instruction);
  }

  std::int32_t word_number(const Word& word) {
    const auto found = std::find(shader_.words.begin(), shader_.words.end(), word);
    const auto number = static_cast<std::int32_t>(found - shader_.words.begin());
    if (found == shader_.words.end()) {
      shader_.words.push_back(word);
    }
    return number;
  }

  ir::Value uniform_bits(const Word& word) {
    return target(ShaderOp::kWord, ir::Type::kUint, word_number(word), 0);
  }
  ir::Value uniform(Word::Kind kind, std::int32_t slot = ir::kDomain, std::int32_t index = 0) {
    return bitcast(ir::Type::kInt, uniform_bits({kind, slot, index}));
  }

  /// A kInt over the grid's kRowTexels for axis 0, and over its extent for a later axis.
  ir::Value divide_by_grid(ir::Value value, std::int32_t axis) {
    std::array<ir::Value, ir::kRatioWords> ratio{};
    for (int i = 0; i < ir::kRatioWords; ++i) {
      ratio[i] = uniform_bits({Word::Kind::kReciprocal, ir::kDomain, axis * ir::kRatioWords + i});
    }
    return ir::scale(*this, value, ratio);
  }

  /// The number of the resource for a plane, which is added if it is new.
  std::int32_t resource(const Resource& wanted) {
    std::vector<Resource>& all = shader_.resources;
    const auto found = std::find_if(all.begin(), all.end(), [&](const Resource& r) {
      return r.slot == wanted.slot && r.plane == wanted.plane;
    });
    const auto number = static_cast<std::int32_t>(found - all.begin());
    if (found == all.end()) {
      all.push_back(wanted);
    }
    return number;
  }

  /// An operation whose second operand is a constant of the first one's type.
  ir::Value with(ir::Op operation, ir::Value value, std::int32_t number) {
    return op(operation, value, constant(type_of(value), static_cast<std::uint32_t>(number)));
  }

 private:
  ShaderKernel& shader_;
};

}  // namespace runnel::shader
