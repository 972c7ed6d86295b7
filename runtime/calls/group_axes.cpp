#include "runtime/calls/group_axes.hpp"

#include "runtime/ir/passes/inliner.hpp"
#include "runtime/plan/pass_kernel.hpp"

namespace runnel {
namespace {

class GroupFlattener {
 public:
  GroupFlattener(const ir::Kernel& source, int rank)
      : source_(source),
        rank_(rank),
        flat_{.signature = source.signature, .group_size = source.group_size},
        b_(flat_) {}

  ir::Kernel run() {
    for (Parameter& parameter : flat_.signature.parameters) {
      if (parameter.kind == ParameterKind::kInput || parameter.kind == ParameterKind::kOutput) {
        parameter.kind =
            parameter.kind == ParameterKind::kInput ? ParameterKind::kGather : ParameterKind::kScatter;
        parameter.rank = rank_;
      }
    }
    find_places();
    ir::inline_code(b_, source_, [this](const ir::Instruction& instruction) { return rewrite(instruction); });
    return std::move(flat_);
  }

 private:
  /// Unsigned, which makes it a shift or a mask.
  ir::Value divide(ir::Op op, ir::Value value, std::int32_t divisor) {
    return b_.bitcast(ir::Type::kInt, b_.op(op, b_.bitcast(ir::Type::kUint, value), b_.word(divisor)));
  }

  void find_places() {
    const auto extents = source_.group_extents();
    Place group = own_place(b_);
    group[0] = divide(ir::Op::kDiv, group[0], source_.group_size);
    ir::Value rest = b_.emit(ir::Op::kLocalId, ir::Type::kInt);
    for (int axis = 0; axis < kMaxRank; ++axis) {
      in_group_[axis] = extents[axis] > 1 ? divide(ir::Op::kRem, rest, extents[axis]) : b_.integer(0);
      rest = divide(ir::Op::kDiv, rest, extents[axis]);
      in_domain_[axis] = b_.add(b_.mul(group[axis], b_.integer(extents[axis])), in_group_[axis]);
    }
  }

  std::optional<ir::Value> rewrite(ir::Instruction instruction) {
    switch (instruction.op) {
      case ir::Op::kPosition:
        return in_domain_[instruction.component];
      case ir::Op::kLocalId:
        return instruction.component == 0 ? std::nullopt
                                          : std::optional(in_group_[instruction.component - 1]);
      case ir::Op::kInput:
        return read_at(b_, instruction.slot, instruction.component, in_domain_);
      case ir::Op::kOutput:
        instruction.op = ir::Op::kScatter;
        std::copy_n(in_domain_.begin(), rank_, instruction.args.begin() + 1);
        return b_.emit(instruction);
      default:
        return std::nullopt;
    }
  }

  const ir::Kernel& source_;
  int rank_;
  ir::Kernel flat_;
  ir::Builder b_;
  Place in_group_{};
  Place in_domain_{};
};

}  // namespace

Coordinates flat_group_domain(const ir::Kernel& kernel, Coordinates domain) {
  domain[0] *= kernel.group_height * kernel.group_depth;
  domain[1] /= kernel.group_height;
  domain[2] /= kernel.group_depth;
  return domain;
}

ir::Kernel with_flat_groups(const ir::Kernel& kernel, int rank) { return GroupFlattener(kernel, rank).run(); }

}  // namespace runnel
