#include "runtime/calls/probe.hpp"

#include <algorithm>

#include "runtime/ir/passes/inliner.hpp"
#include "runtime/ir/passes/simplify.hpp"
#include "runtime/plan/pass_kernel.hpp"

namespace runnel {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Type;
using ir::Value;
using language::Finding;

/// For each parameter, whether the kernel reads it as a scatter array, or uses the result of an atomic on it.
std::vector<bool> arrays_read_back(ir::Kernel kernel) {
  ir::remove_dead_code(kernel);
  std::vector<bool> read(kernel.parameters().size());
  for (const Instruction& user : kernel.code) {
    if (user.op == Op::kScatterRead) {
      read[user.slot] = true;
    }
    for (const Value operand : user.operands()) {
      if (kernel[operand].op == Op::kScatterAtomic) {
        read[kernel[operand].slot] = true;
      }
    }
  }
  return read;
}

class ProbeBuilder {
 public:
  ProbeBuilder(const ir::Kernel& marked, const std::vector<language::CheckPoint>& points, ProbeKind kind)
      : marked_(marked),
        points_(points),
        kind_(kind),
        scatters_(arrays_read_back(marked)),
        probe_(marked.without_code()),
        b_(probe_) {
    probe_.signature = {marked.signature.name + " (check)", marked.parameters()};
    // The marks use values in ways that the kernel itself does not.
    probe_.checks = marked.checks == ir::Checks::kEnforced ? ir::Checks::kWaived : marked.checks;
  }

  ir::Kernel run() {
    for (std::size_t slot = 0; slot < scatters_.size(); ++slot) {
      if (!scatters_[slot]) {
        make_read_only(probe_.signature.parameters[slot]);
      }
    }
    std::int32_t words = 1;
    if (kind_ == ProbeKind::kRecord) {
      words = kRecordMessage;
      for (const Instruction& mark : marked_.code) {
        if (mark.op == Op::kPush && mark.slot == language::kMarkWord) {
          words = std::max(words, kRecordMessage + mark.component + 1);
        }
      }
    }
    wanted_ = declare(probe_, "wanted", ParameterKind::kConstant, ElementType::vector(Scalar::kUint32, 2));
    const std::int32_t output =
        declare(probe_, "findings", ParameterKind::kOutput, ElementType::vector(Scalar::kUint32, words));
    count_ = new_word();
    context_ = new_word();
    while (std::ssize(record_) < words) {
      record_.push_back(new_word());
    }

    ir::inline_code(b_, marked_, [this](const Instruction& instruction) { return rewrite(instruction); });
    if (kind_ == ProbeKind::kSummary) {
      const Value prints = b_.op(Op::kMin, b_.load(count_), b_.word(kMostCountedPrints));
      const Value above = b_.op(Op::kShl, prints, b_.word(kPrintCountShift));
      b_.store(record_[0], b_.either(b_.load(record_[0]), above));
    }
    for (std::int32_t component = 0; component < words; ++component) {
      write_output(b_, output, component, b_.load(record_[component]));
    }
    return std::move(probe_);
  }

 private:
  static void make_read_only(Parameter& parameter) {
    if (parameter.kind == ParameterKind::kOutput) {
      parameter.kind = ParameterKind::kInput;
    } else if (parameter.kind == ParameterKind::kScatter) {
      parameter.kind = ParameterKind::kGather;
    } else if (parameter.kind == ParameterKind::kVout || parameter.kind == ParameterKind::kReduce) {
      parameter = {.name = parameter.name, .kind = ParameterKind::kConstant, .type = {}};
    }
  }

  std::int32_t new_word() {
    const std::int32_t variable = b_.variable(Type::kUint);
    b_.store(variable, b_.word(0));
    return variable;
  }

  std::optional<Value> rewrite(const Instruction& instruction) {
    switch (instruction.op) {
      case Op::kPush:
        follow(instruction);
        return ir::kNone;
      case Op::kOutput:
      case Op::kDiscard:
        return ir::kNone;
      case Op::kScatter:
        return scatters_[instruction.slot] ? std::nullopt : std::optional(ir::kNone);
      case Op::kScatterRead:
      case Op::kScatterAtomic:
        return scatters_[instruction.slot] ? std::nullopt : std::optional(b_.constant(instruction.type, 0));
      default:
        return std::nullopt;
    }
  }

  void follow(const Instruction& mark) {
    const Value operand = mark.args[0];
    if (mark.slot == language::kMarkPoint) {
      kind_ == ProbeKind::kSummary ? summarise(mark.component, operand) : record(mark.component, operand);
    } else if (mark.slot == language::kMarkContext) {
      b_.store(context_, operand);
    } else if (mark.slot == language::kMarkWord && kind_ == ProbeKind::kRecord) {
      keep(kRecordMessage + mark.component, operand);
    }
  }

  void count(Value reached) {
    const Value one = b_.convert(Type::kUint, reached);
    b_.store(count_, b_.add(b_.load(count_), one));
  }

  void summarise(std::int32_t point, Value reached) {
    const Finding finding = points_[point].finding;
    if (finding == Finding::kPrint) {
      count(reached);
      return;
    }
    const Value bit = b_.mul(b_.convert(Type::kUint, reached), b_.word(1U << static_cast<int>(finding)));
    b_.store(record_[0], b_.either(b_.load(record_[0]), bit));
  }

  void record(std::int32_t point, Value reached) {
    const Value finding = b_.word(static_cast<std::uint32_t>(points_[point].finding));
    reached = b_.both(reached, b_.equal(read_constant(b_, wanted_, 0), finding));
    const Value earlier = b_.load(count_);
    is_wanted_ = b_.both(reached, b_.equal(earlier, read_constant(b_, wanted_, 1)));
    count(reached);
    keep(kRecordPoint, b_.word(point + 1));
    keep(kRecordContext, b_.load(context_));
  }

  void keep(std::int32_t word, Value value) {
    b_.store(record_[word], b_.select(is_wanted_, value, b_.load(record_[word])));
  }

  const ir::Kernel& marked_;
  const std::vector<language::CheckPoint>& points_;
  ProbeKind kind_;
  std::vector<bool> scatters_;  ///< By slot.
  ir::Kernel probe_;
  ir::Builder b_;
  std::int32_t wanted_ = 0;
  // Variables.
  std::int32_t count_ = 0;
  std::int32_t context_ = 0;
  std::vector<std::int32_t> record_;
  Value is_wanted_ = ir::kNone;  ///< Whether the last point is the one to record.
};

}  // namespace

ir::Kernel make_probe(const ir::Kernel& marked, const std::vector<language::CheckPoint>& points,
                      ProbeKind kind) {
  return ProbeBuilder(marked, points, kind).run();
}

}  // namespace runnel
