#include <optional>
#include <utility>

#include "backends/shader/lower/stream_access.hpp"
#include "backends/shader/stage.hpp"
#include "runtime/ir/passes/hoist_from_tests.hpp"
#include "runtime/ir/passes/simplify.hpp"
#include "runtime/ir/passes/widen.hpp"

namespace runnel::shader {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Type;
using ir::Value;

/// Emits the work for one texel of the grid.
class TexelLowering {
 public:
  TexelLowering(ShaderBuilder& builder, const ir::Kernel& kernel, const GridTexel& own)
      : b_(builder), kernel_(kernel), own_(own), streams_(kernel.parameters().size()) {
    for (std::int32_t slot = 0; slot < std::ssize(streams_); ++slot) {
      if (kernel.parameters()[slot].kind != ParameterKind::kConstant) {
        streams_[slot].emplace(builder, own, kernel, slot);
      }
    }
  }

  void run() {
    const GridForm& grid = b_.grid();
    const Value number = number_after_fetches();
    ir::Widening widening{.masked_unroll = grid.masked_unroll, .shared_unroll = grid.shared_unroll};
    for (int element = 0; element < grid.lanes; ++element) {
      widening.exists.push_back(grid.ragged && element > 0
                                    ? b_.less(position(0, element), b_.uniform(Word::Kind::kExtent))
                                    : b_.boolean(true));
    }
    ir::widen(b_, with_joined_scatters(kernel_), widening,
              [this](const Instruction& instruction, int element) { return rewrite(instruction, element); });
    int target = 0;
    for (std::size_t slot = 0; slot < streams_.size(); ++slot) {
      const bool is_output = kernel_.parameters()[slot].kind == ParameterKind::kOutput;
      for (std::int32_t plane = 0; is_output && plane < streams_[slot]->plane_count(); ++plane, ++target) {
        if (target >= grid.first_target && target < grid.first_target + grid.target_count) {
          streams_[slot]->store_plane(plane, number);
        }
      }
    }
  }

 private:
  /// The own texel's number. A compiler takes what a sampler reads for constant, and might move a fetch
  /// behind the store that replaces its texel. So the number depends on each such fetch.
  Value number_after_fetches() {
    Value number = own_.number;
    for (const Instruction& read : kernel_.code) {
      if (read.op == Op::kInput && b_.form(read.slot).updated > 0 &&
          b_.form(read.slot).route == Route::kSampler) {
        const Value value = streams_[read.slot]->input(read.component, 0);
        const Value word = read.type == Type::kDouble ? b_.op(Op::kLowWord, value) : value;
        number = b_.either(number, b_.both(b_.bitcast(Type::kInt, word), b_.uniform(Word::Kind::kZero)));
      }
    }
    return number;
  }

  Value position(int axis, int element) {
    return b_.with(Op::kAdd, own_.first_element[axis], axis == 0 ? element : 0);
  }

  Value constant(const Instruction& read) {
    const auto half = [&](int which) {
      return b_.uniform_bits({Word::Kind::kConstant, first_constant_[read.slot] + read.component, which});
    };
    return read.type == Type::kDouble ? b_.emit(Op::kJoin, Type::kDouble, 0, 0, {half(0), half(1)})
                                      : b_.bitcast(read.type, half(0));
  }

  std::optional<Value> rewrite(const Instruction& instruction, int element) {
    switch (instruction.op) {
      case Op::kUniform:
        return constant(instruction);
      case Op::kPosition:
        return position(instruction.component, element);
      case Op::kLocalId:
        return kernel_.group_size > 0 ? b_.target(ShaderOp::kLocalId, Type::kInt, 0, 0) : b_.integer(0);
      case Op::kInput:
        return streams_[instruction.slot]->input(instruction.component, element);
      case Op::kGather:
        return streams_[instruction.slot]->gather(instruction, element);
      case Op::kOutput:
        streams_[instruction.slot]->set_output(instruction.component, element, instruction.args[0]);
        return ir::kNone;
      case Op::kScatter:
        streams_[instruction.slot]->scatter(instruction);
        return ir::kNone;
      case Op::kScatterAtomic:
        return streams_[instruction.slot]->scatter_atomic(instruction);
      default:
        return std::nullopt;
    }
  }

  ShaderBuilder& b_;
  const ir::Kernel& kernel_;
  const GridTexel& own_;
  std::vector<std::int32_t> first_constant_ = kernel_.first_constants();
  std::vector<std::optional<StreamAccess>> streams_;
};

/// Drops the words and resources that the finished code does not use, and binds the rest.
void assign_bindings(ShaderKernel& shader) {
  const std::vector<Word> all_words = std::exchange(shader.words, {});
  const std::vector<Resource> all_resources = std::exchange(shader.resources, {});
  ShaderBuilder tables(shader);
  for (Instruction& instruction : shader.code.code) {
    const auto op = static_cast<ShaderOp>(instruction.bits);
    if (instruction.op != Op::kTargetValue && instruction.op != Op::kTargetEffect) {
      continue;
    }
    if (op == ShaderOp::kWord) {
      instruction.slot = tables.word_number(all_words[instruction.slot]);
    } else if (names_resource(op)) {
      instruction.slot = tables.resource(all_resources[instruction.slot]);
    }
  }
  std::array<std::int32_t, 4> next_binding{};
  for (Resource& resource : shader.resources) {
    const StreamForm& form = shader.variant.streams[resource.slot];
    std::int32_t& next = next_binding[static_cast<int>(form.route)];
    resource.binding = std::exchange(next, next + form.segments);
    for (int segment = 0; form.segmented && segment < form.segments; ++segment) {
      resource.segment_starts.push_back(
          tables.word_number({Word::Kind::kSegmentStart, resource.slot, segment}));
    }
    if (form.partial) {
      resource.segments_end = tables.word_number({Word::Kind::kSegmentsEnd, resource.slot});
    }
  }
  if (shader.code.uses(Type::kFloat) || shader.code.uses(Type::kDouble) ||
      shader.code.contains(Op::kOpaque)) {
    shader.zero_word = tables.word_number({Word::Kind::kZero});
  }
  shader.flag_binding = next_binding[static_cast<int>(Route::kStorageBlock)];
  if (shader.variant.grid.guard != LoopGuard::kNone) {
    shader.two_word = tables.word_number({Word::Kind::kTwo});
    shader.probing_word = tables.word_number({Word::Kind::kProbing});
  }
}

}  // namespace

ShaderKernel lower(const StageTraits& stage, const ir::Kernel& kernel, const Variant& variant,
                   const ir::FloatTraits& floats) {
  ShaderKernel shader{variant,
                      {.signature = {.name = kernel.signature.name}, .group_size = kernel.group_size}};
  ShaderBuilder builder(shader);
  stage.for_each_own_texel(builder, !kernel.contains(Op::kLoop) && !kernel.scatters(),
                           [&](const GridTexel& own) { TexelLowering(builder, kernel, own).run(); });
  if (variant.grid.guard != LoopGuard::kNone) {
    builder.target(ShaderOp::kCheckLoops, Type::kVoid, 0, 0);
  }
  ir::remove_dead_code(shader.code);
  ir::hoist_from_loop_tests(shader.code);
  shader.code = ir::with_functions_expanded(shader.code, floats);
  ir::validate(shader.code);
  assign_bindings(shader);
  return shader;
}

}  // namespace runnel::shader
