#include "backends/cpu/source.hpp"

#include <algorithm>
#include <map>
#include <runnel/error.hpp>

#include "backends/cpu/access.hpp"
#include "backends/cpu/expression.hpp"
#include "backends/cpu/prelude.hpp"
#include "backends/cpu/schedule.hpp"

namespace runnel::cpu {
namespace {

using ir::Op;
using ir::Value;

/// Types by name.
using Declarations = std::map<std::string, std::string_view>;

// The function runs a row in steps of kVectors vectors. Masks hold the lanes that a divergent block
// runs for, and such a block is skipped if there are none.
//
// A work group is a few steps. At a barrier, a step saves what it still needs in its
// frame and lets the next one run; once all have, each jumps back to where it stopped.
class SourceWriter {
 public:
  explicit SourceWriter(const ir::Kernel& kernel)
      : kernel_(kernel),
        divergence_(kernel),
        structure_(divergence_.structure()),
        vectors_(vectors_per_step(kernel, divergence_)),
        writer_(kernel, divergence_, vectors_),
        access_(writer_) {}

  std::string run() {
    writer_.line("static void run(const Arguments& arguments, const Row row, void* workspace) {{");
    writer_.line("Workspace& work = *static_cast<Workspace*>(workspace);");
    access_.begin_row();
    define_row_constants();
    if (kernel_.group_size > 0) {
      write_groups();
    } else {
      writer_.line("constexpr int step = 0;");
      writer_.line("for (int x = row.begin; x < row.end; x += kStep) {{");
      writer_.line("const int count = lesser(kStep, row.end - x);");
      write_step();
      writer_.line("}}");
    }
    writer_.line("}}");
    return assemble();
  }

 private:
  [[nodiscard]] Value size() const { return static_cast<Value>(kernel_.code.size()); }

  [[nodiscard]] static bool is_row_constant(const ir::Instruction& instruction) {
    const Op op = instruction.op;
    return op == Op::kConstant || op == Op::kUniform || op == Op::kExtent ||
           (op == Op::kPosition && instruction.component > 0);
  }

  void define_row_constants() {
    const std::vector<std::int32_t> first_constant = kernel_.first_constants();
    for (Value at = 0; at < size(); ++at) {
      const ir::Instruction& instruction = kernel_[at];
      if (!is_row_constant(instruction)) {
        continue;
      }
      if (instruction.op == Op::kConstant) {
        writer_.define(at, expression(writer_, at));
      } else if (instruction.op == Op::kUniform) {
        writer_.define(
            at, fmt::format("load<{}>(static_cast<const char*>(arguments.constants) + 8 * {})",
                            writer_.type(at), first_constant[instruction.slot] + instruction.component));
      } else if (instruction.op == Op::kPosition) {
        writer_.define(at, fmt::format("row.{}", "xyzw"[instruction.component]));
      } else {
        writer_.define(at, instruction.slot == ir::kDomain
                               ? fmt::format("arguments.domain[{}]", instruction.component)
                               : fmt::format("s{}.extent[{}]", instruction.slot, instruction.component));
      }
    }
  }

  void write_groups() {
    writer_.reserve("Frame frames[kStepsPerGroup]");
    writer_.line("for (int group = row.begin; group < row.end; group += kGroup) {{");
    access_.clear_arrays(true);
    writer_.line("for (Frame& frame : work.frames) frame.resume = kStart;");
    writer_.line(
        "for (int running = kStepsPerGroup, step = 0; running > 0; step = (step + 1) % kStepsPerGroup) {{");
    writer_.line("Frame& frame = work.frames[step];");
    writer_.line("if (frame.resume == kFinished) continue;");
    writer_.line("const int x = group + step * kStep;");
    writer_.line("const int count = kGroup % kStep == 0 ? kStep : lesser(kStep, group + kGroup - x);");
    write_step();
    writer_.line("frame.resume = kFinished;");
    writer_.line("--running;");
    writer_.line("next_step:;");
    writer_.line("}}");
    writer_.line("}}");
  }

  void write_step() {
    access_.open_inputs();
    writer_.line("const Ints live_@ = ramp(0, 1, @) < count;");
    for (std::int32_t slot = 0; slot < static_cast<std::int32_t>(kernel_.variables.size()); ++slot) {
      writer_.line("{} {}{{}};", variable_type(slot), variable(slot));
    }
    for (Value at = 0; at < size(); ++at) {
      if (kernel_[at].op == Op::kBarrier) {
        writer_.line("if (frame.resume == {0}) goto resume{0};", at);
      }
    }
    access_.clear_arrays(false);
    writer_.line("{{");
    for (Value at = 0; at < size(); ++at) {
      if (!is_row_constant(kernel_[at])) {
        write_instruction(at);
      }
    }
    access_.write_outputs();
    writer_.line("}}");
  }

  void write_instruction(Value at) {
    const ir::Instruction& instruction = kernel_[at];
    if (ir::is_arithmetic(instruction.op)) {
      return writer_.define(at, expression(writer_, at));
    }
    switch (static_cast<ir::NonArithmeticOp>(instruction.op)) {
      using enum ir::NonArithmeticOp;
      case kPosition:
        return writer_.define(at, "x");
      case kLocalId:
        return writer_.define(at, "step * kStep");
      case kLoad:
        return writer_.define(at, variable(instruction.slot));
      case kStore:
        return write_store(at);
      case kConstant:
      case kUniform:
      case kExtent:
      case kOutput:
        return;
      case kInput:
      case kGather:
      case kScatter:
      case kScatterAtomic:
      case kArrayLoad:
      case kArrayStore:
      case kArrayAtomic:
        return access_.access(at, masks_.back());
      case kBarrier:
        return write_barrier(at);
      case kIf:
      case kElse:
        return begin_branch(at);
      case kLoop:
        return begin_loop(at);
      case kWhile:
        return write_loop_test(at);
      case kEndIf:
      case kEndLoop:
        masks_.pop_back();
        return writer_.line("}}");
      case kScatterRead:
      case kPush:
      case kDiscard:
      case kSubgroupBarrier:
      case kShuffle:
      case kBallot:
      case kTargetValue:
      case kTargetEffect:
        throw DeviceError(fmt::format("a pass cannot contain '{}'", ir::name_of(instruction.op)));
    }
  }

  [[nodiscard]] std::string variable(std::int32_t slot) const {
    return fmt::format("var{}{}", slot, divergence_.is_uniform_variable(slot) ? "" : "_@");
  }

  [[nodiscard]] std::string_view variable_type(std::int32_t slot) const {
    const ir::Type type = kernel_.variables[slot];
    return divergence_.is_uniform_variable(slot) ? Writer::scalar_type(type) : Writer::vector_type(type);
  }

  void write_store(Value at) {
    const std::int32_t slot = kernel_[at].slot;
    const Value value = kernel_[at].args[0];
    if (divergence_.needs_mask(at)) {
      writer_.line("{0} = select({1}, {2}, {0});", variable(slot), masks_.back(), writer_.lanes(value));
    } else {
      writer_.line("{} = {};", variable(slot),
                   divergence_.is_uniform_variable(slot) ? Writer::scalar(value) : writer_.lanes(value));
    }
  }

  void begin_branch(Value at) {
    const bool first = kernel_[at].op == Op::kIf;
    const Value block = first ? at : structure_.parent(at);
    const Value condition = kernel_[block].args[0];
    if (!divergence_.diverges(block)) {
      if (first) {
        masks_.push_back(masks_.back());
      }
      return first ? writer_.line("if ({}) {{", Writer::scalar(condition)) : writer_.line("}} else {{");
    }
    if (!first) {
      masks_.pop_back();
      writer_.line("}}");
    }
    push_mask(at, fmt::format("{} & {}{}", masks_.back(), first ? "" : "~", writer_.lanes(condition)));
    if (is_worth_skipping(kernel_, at, first ? structure_.middle(block) : structure_.end(block))) {
      writer_.line("if ({}) {{", any_active());
    } else {
      writer_.line("{{");
    }
  }

  void begin_loop(Value at) {
    if (divergence_.diverges(at)) {
      push_mask(at, masks_.back());
    } else {
      masks_.push_back(masks_.back());
    }
    writer_.line("while (true) {{");
  }

  void write_loop_test(Value at) {
    const Value condition = kernel_[at].args[0];
    if (divergence_.is_uniform(condition)) {
      return writer_.line("if (!{}) break;", Writer::scalar(condition));
    }
    writer_.line("{} &= {};", masks_.back(), writer_.lanes(condition));
    writer_.line("if (!{}) break;", any_active());
  }

  void push_mask(Value marker, std::string_view lanes) {
    const std::string name = fmt::format("mask{}_@", marker);
    writer_.declare("Ints", name, lanes);
    masks_.push_back(name);
  }

  [[nodiscard]] std::string any_active() const {
    return fmt::format("any({})", writer_.joined(masks_.back(), " | "));
  }

  void write_barrier(Value at) {
    const Declarations saved = needed_after(at);
    frame_.insert(saved.begin(), saved.end());
    for (const auto& [name, type] : saved) {
      writer_.line("frame.{0} = {0};", name);
    }
    writer_.line("frame.resume = {0}; goto next_step; resume{0}:;", at);
    for (const auto& [name, type] : saved) {
      writer_.line("{0} = frame.{0};", name);
    }
  }

  /// The values, variables and masks that code after a barrier may read.
  [[nodiscard]] Declarations needed_after(Value barrier) const {
    Declarations needed;
    for (Value at = 0; at < size(); ++at) {
      for (const Value operand : kernel_[at].operands()) {
        if (operand < barrier && !is_row_constant(kernel_[operand]) && is_read_after(barrier, operand, at)) {
          needed[writer_.name(operand)] = writer_.type(operand);
        }
      }
    }
    for (std::int32_t slot = 0; slot < static_cast<std::int32_t>(kernel_.variables.size()); ++slot) {
      if (liveness_.is_live_across(barrier, slot)) {
        needed[variable(slot)] = variable_type(slot);
      }
    }
    for (const std::string& mask : masks_) {
      if (mask != masks_.front()) {
        needed[mask] = "Ints";
      }
    }
    return needed;
  }

  /// Whether `user` can read a value from before a barrier once it is passed.
  [[nodiscard]] bool is_read_after(Value barrier, Value value, Value user) const {
    for (Value block = structure_.parent(barrier); block > value; block = structure_.parent(block)) {
      if (kernel_[block].op == Op::kLoop ? user > block : user == block) {
        return true;  // in the loop's next round, or by the mask of an else
      }
    }
    return user > barrier || kernel_[user].op == Op::kOutput;
  }

  [[nodiscard]] std::string assemble() const {
    std::string frame;
    for (const auto& [name, type] : frame_) {
      frame += writer_.joined(fmt::format("  {} {};\n", type, name), "");
    }
    const bool has_maths =
        std::any_of(kernel_.code.begin(), kernel_.code.end(), [](const ir::Instruction& instruction) {
          return ir::has(instruction.op, ir::kSlow) && ir::is_arithmetic(instruction.op) &&
                 ir::is_real(instruction.type);
        });
    return fmt::format(R"({}{}
namespace runnel::cpu::simd {{

constexpr int kVectors = {};
constexpr int kStep = kVectors * kWidth;
constexpr int kGroup = {};
constexpr int kStepsPerGroup = (kGroup + kStep - 1) / kStep;
constexpr int kStart = -1, kFinished = -2;

struct Frame {{
  int resume;
{}}};

struct Workspace {{
{}}};

{}
extern "C" const Entry runnel_entry = {{run, sizeof(Workspace), kGroup}};

}}
)",
                       kPrelude, has_maths ? kMathsPrelude : "", vectors_,
                       kernel_.group_size > 0 ? std::to_string(kernel_.group_size) : "kStep", frame,
                       writer_.workspace(), writer_.text());
  }

  const ir::Kernel& kernel_;
  ir::Divergence divergence_;
  const ir::Structure& structure_;
  ir::Liveness liveness_ = ir::find_liveness(kernel_, ir::Barriers::kFollow);
  int vectors_;
  Writer writer_;
  AccessWriter access_;
  std::vector<std::string> masks_{"live_@"};  ///< One for each open block, and one for the step.
  Declarations frame_;
};

}  // namespace

std::string generate_source(const ir::Kernel& kernel) { return SourceWriter(kernel).run(); }

}  // namespace runnel::cpu
