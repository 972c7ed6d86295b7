#include "runtime/calls/adapt.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <runnel/error.hpp>

#include "runtime/calls/group_axes.hpp"
#include "runtime/ir/passes/inliner.hpp"
#include "runtime/ir/passes/settle_scatters.hpp"
#include "runtime/ir/passes/simplify.hpp"
#include "runtime/ir/recipes/atomics.hpp"
#include "runtime/ir/recipes/number_formats.hpp"
#include "runtime/ir/recipes/scaling.hpp"

namespace runnel {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Type;
using ir::Value;
using enum ParameterKind;

/// How an input's position follows the domain's along one axis.
enum class Resize : std::uint8_t { kSame, kSingle, kScaled };
using Resizes = std::array<Resize, kMaxRank>;

bool is_input(ParameterKind kind) { return kind == kInput || kind == kIterator; }
bool is_output(ParameterKind kind) { return kind == kOutput || kind == kReduce; }

Resizes resizes(const Coordinates& input, const Coordinates& domain) {
  Resizes result{};
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (input[axis] != domain[axis]) {
      result[axis] = input[axis] == 1 ? Resize::kSingle : Resize::kScaled;
    }
  }
  return result;
}

ir::AxisSet busy_axes(const Box& region) {
  ir::AxisSet axes;
  for (int axis = 0; axis < kMaxRank; ++axis) {
    axes[axis] = region.extents[axis] > 1;
  }
  return axes;
}

Scalar constant_scalar(Scalar declared) {
  switch (ir::value_type(declared)) {
    case Type::kFloat:
      return Scalar::kFloat;
    case Type::kDouble:
      return Scalar::kDouble;
    case Type::kInt:
      return Scalar::kInt32;
    default:
      return Scalar::kUint32;
  }
}

/// The draft's parameters are the source's; a second set for the old values of those that are
/// written; the mask; the written flags; and the shape words.
class Adapter {
 public:
  Adapter(const ir::Kernel& source, const Operands& operands)
      : source_(source),
        operands_(operands),
        count_(static_cast<std::int32_t>(source.parameters().size())),
        draft_(source.without_code()),
        b_(draft_) {
    draft_.signature = {.name = source.signature.name};
  }

  PassKernel run() {
    declare_parameters();
    skipped_ =
        operands_.mask.contents ? b_.convert(Type::kBool, read_input(b_, mask_slot(), 0)) : b_.boolean(false);
    ir::inline_code(b_, source_, [this](const Instruction& instruction) { return rewrite(instruction); });
    write_outputs();
    if (source_.contains(Op::kScatterRead)) {
      settle_scatter_reads();
    }
    declare(draft_, "shape", kConstant,
            ElementType::vector(Scalar::kUint32, static_cast<int>(words_.size())));
    PassKernel kernel(draft_.has_multi_axis_groups()
                          ? with_flat_groups(draft_, used_rank(operands_.region.extents))
                          : draft_);
    kernel.shape_words = std::move(words_);
    return kernel;
  }

 private:
  [[nodiscard]] std::int32_t old_slot(std::int32_t slot) const { return count_ + slot; }
  [[nodiscard]] std::int32_t mask_slot() const { return 2 * count_; }
  [[nodiscard]] std::int32_t written_slot() const { return 2 * count_ + 1; }
  [[nodiscard]] std::int32_t shape_slot() const { return 2 * count_ + 2; }
  [[nodiscard]] ParameterKind kind(std::int32_t slot) const { return source_.parameters()[slot].kind; }
  [[nodiscard]] const ElementType& stream_type(std::int32_t slot) const {
    return operands_.views[slot].contents->type;
  }
  [[nodiscard]] std::int32_t width(std::int32_t slot) const {
    return static_cast<std::int32_t>(stream_type(slot).components.size());
  }
  [[nodiscard]] Resizes resizes_of(std::int32_t slot) const {
    return slot != ir::kDomain && is_input(kind(slot))
               ? resizes(operands_.views[slot].box.extents, operands_.domain)
               : Resizes{};
  }

  void declare_parameters() {
    for (std::int32_t slot = 0; slot < count_; ++slot) {
      const Parameter& parameter = source_.parameters()[slot];
      if (parameter.kind == kConstant) {
        ElementType type;
        for (const Component& component : parameter.type.components) {
          type.components.push_back({constant_scalar(component.scalar), type.size});
          type.size += sizeof(std::uint64_t);
        }
        declare(draft_, parameter.name, kConstant, type);
      } else if (resizes_of(slot) != Resizes{}) {
        declare(draft_, parameter.name, kGather, ir::raw_type(stream_type(slot)),
                used_rank(operands_.views[slot].box.extents));
      } else {
        const ParameterKind plain = parameter.kind == kConstantArray ? kGather : parameter.kind;
        declare(draft_, parameter.name, is_input(plain) ? kInput : (is_output(plain) ? kOutput : plain),
                ir::raw_type(stream_type(slot)), parameter.rank);
      }
    }
    for (std::int32_t slot = 0; slot < count_; ++slot) {
      const Parameter parameter = draft_.parameters()[slot];
      declare(draft_, "old_" + parameter.name, parameter.kind == kScatter ? kGather : kInput, parameter.type,
              parameter.rank);
    }
    declare(draft_, "mask", kInput, ElementType::vector(Scalar::kUint32));
    declare(draft_, "written", kOutput, ElementType::vector(Scalar::kUint32));
  }

  Value shape_word(const ShapeWord& word) { return shape_word(b_, word); }

  Value shape_word(ir::Builder& builder, const ShapeWord& word) {
    const auto component =
        static_cast<std::int32_t>(std::find(words_.begin(), words_.end(), word) - words_.begin());
    if (component == static_cast<std::int32_t>(words_.size())) {
      words_.push_back(word);
    }
    return builder.emit(Op::kUniform, Type::kUint, shape_slot(), component);
  }

  /// The compiler has seen to this for the launches that the kernel seems to be meant for.
  void settle_scatter_reads() {
    const ir::Kernel simple = ir::simplify(draft_);
    const ir::ScatterPlan plan = ir::plan_scatters(simple, busy_axes(operands_.region));
    if (plan.objection && simple.checks == ir::Checks::kEnforced) {
      const ir::Site& site = simple.sites[simple[plan.objection->at].site];
      throw CompileError(fmt::format(
          "{}:{}: error: with this call's shapes, several elements of '{}' may touch one place, and "
          "{}\nhelp: {}\n",
          site.file, site.line, simple.signature.name, plan.objection->message, plan.objection->help));
    }
    const auto extent = [this](ir::Builder& builder, std::int32_t slot, std::int32_t axis) {
      return builder.bitcast(Type::kInt, shape_word(builder, {ShapeWord::Kind::kExtent, slot, axis}));
    };
    draft_ =
        ir::settle_scatters(simple, plan, {[this](std::int32_t slot) { return old_slot(slot); }, extent});
  }

  Value position(std::int32_t slot, std::int32_t axis) {
    const Resize resize = resizes_of(slot)[axis];
    if (resize == Resize::kSingle) {
      return b_.integer(0);
    }
    Value own = b_.emit(Op::kPosition, Type::kInt, ir::kDomain, axis);
    if (operands_.region.origin != Coordinates{}) {
      own = b_.add(own, b_.bitcast(Type::kInt, shape_word({ShapeWord::Kind::kRegionOrigin, 0, axis})));
    }
    if (resize == Resize::kSame) {
      return own;
    }
    std::array<Value, ir::kRatioWords> ratio{};
    for (int word = 0; word < ir::kRatioWords; ++word) {
      ratio[word] = shape_word({ShapeWord::Kind::kRatio, slot, axis, word});
    }
    return ir::scale(b_, own, ratio);
  }

  Value read_raw(const Instruction& read) {
    if (read.op == Op::kScatterRead) {
      const Scalar raw = ir::raw_scalar(scalar_of(read));
      return b_.emit(read.op, ir::value_type(raw), read.slot, read.component, read.operands());
    }
    const std::int32_t slot = is_output(kind(read.slot)) ? old_slot(read.slot) : read.slot;
    if (draft_.parameters()[slot].kind == kInput) {
      return read_input(b_, slot, read.component);
    }
    Place place{};
    for (int axis = 0; axis < draft_.parameters()[slot].rank; ++axis) {
      place[axis] = read.op == Op::kGather ? read.args[axis] : position(slot, axis);
    }
    return read_at(b_, slot, read.component, place);
  }

  /// Under Brook's rules a stream may be narrower than its parameter.
  [[nodiscard]] bool is_missing(const Instruction& access) const {
    return access.component >= width(access.slot);
  }
  [[nodiscard]] Scalar scalar_of(const Instruction& access) const {
    return stream_type(access.slot).components[access.component].scalar;
  }

  Value update_narrow_float(const Instruction& atomic) {
    const Scalar scalar = scalar_of(atomic);
    const auto update = [&](Value old) {
      const Op op = ir::operation_of(static_cast<ir::Atomic>(atomic.bits));
      return ir::encode(b_, scalar, b_.op(op, ir::decode(b_, scalar, old), atomic.args[0]));
    };
    return ir::decode(b_, scalar, ir::update_by_swapping(b_, atomic, b_.word(0), update, /*is_narrow=*/true));
  }

  std::optional<Value> rewrite(Instruction instruction) {
    switch (instruction.op) {
      case Op::kUniform:
        return b_.convert(instruction.type, read_constant(b_, instruction.slot, instruction.component));
      case Op::kPosition:
        return position(instruction.slot, instruction.component);
      case Op::kExtent:
        return b_.bitcast(Type::kInt,
                          shape_word({ShapeWord::Kind::kExtent, instruction.slot, instruction.component}));
      case Op::kInput:
      case Op::kGather:
      case Op::kScatterRead:
        return is_missing(instruction) ? b_.real(0)
                                       : ir::decode(b_, scalar_of(instruction), read_raw(instruction));
      case Op::kScatterAtomic:
        return instruction.type == Type::kFloat && size_of(scalar_of(instruction)) < 4
                   ? std::optional(update_narrow_float(instruction))
                   : std::nullopt;
      case Op::kDiscard:
        skipped_ = b_.either(skipped_, instruction.args[0]);
        return ir::kNone;
      case Op::kOutput:
      case Op::kScatter:
      case Op::kPush:
        if (is_missing(instruction)) {
          return ir::kNone;
        }
        instruction.args[0] = ir::encode(b_, scalar_of(instruction), instruction.args[0]);
        if (instruction.op != Op::kOutput) {
          return b_.emit(instruction);
        }
        results_[{instruction.slot, instruction.component}] = instruction.args[0];
        return ir::kNone;
      default:
        return std::nullopt;
    }
  }

  void write_outputs() {
    for (std::int32_t slot = 0; slot < count_; ++slot) {
      for (std::int32_t component = 0; is_output(kind(slot)) && component < width(slot); ++component) {
        const Value old = read_input(b_, old_slot(slot), component);
        const auto result = results_.find({slot, component});
        write_output(b_, slot, component,
                     result == results_.end() ? old : b_.select(skipped_, old, result->second));
      }
    }
    if (operands_.written.contents) {
      write_output(b_, written_slot(), 0, b_.convert(Type::kUint, b_.op(Op::kNot, skipped_)));
    }
  }

  const ir::Kernel& source_;
  const Operands& operands_;
  std::int32_t count_;
  ir::Kernel draft_;
  ir::Builder b_;
  std::vector<ShapeWord> words_;
  std::map<std::pair<std::int32_t, std::int32_t>, Value> results_;
  Value skipped_ = ir::kNone;
};

std::uint32_t value_of(const ShapeWord& word, const Operands& operands) {
  if (word.kind == ShapeWord::Kind::kRegionOrigin) {
    return operands.region.origin[word.axis];
  }
  const Coordinates& extents =
      word.slot == ir::kDomain ? operands.domain : operands.views[word.slot].box.extents;
  return word.kind == ShapeWord::Kind::kExtent
             ? extents[word.axis]
             : ir::ratio_words(extents[word.axis], operands.domain[word.axis])[word.word];
}

/// The view for a parameter of the Adapter's draft.
const View& draft_view(const Operands& operands, std::size_t slot) {
  const std::size_t count = operands.views.size();
  if (slot < 2 * count) {
    return operands.views[slot % count];
  }
  return slot == 2 * count ? operands.mask : operands.written;
}

/// Whether that parameter of the Adapter's draft has one element for each of the domain's.
bool follows_domain(const ir::Kernel& source, const Operands& operands, std::size_t slot) {
  const std::size_t count = operands.views.size();
  if (slot >= 2 * count) {
    return true;
  }
  const ParameterKind kind = source.parameters()[slot % count].kind;
  return is_output(kind) || (is_input(kind) && operands.views[slot % count].box.extents == operands.domain);
}

}  // namespace

Launch adapt(PassKernels& kernels, std::uint64_t identity, const ir::Kernel& source, Operands operands) {
  Key key("adapted", identity, operands.region.origin != Coordinates{}, operands.mask.contents != nullptr,
          operands.written.contents != nullptr);
  for (std::size_t slot = 0; slot < operands.views.size(); ++slot) {
    const View& view = operands.views[slot];
    if (view.contents) {
      key.add(view.contents->type);
    }
    if (is_input(source.parameters()[slot].kind)) {
      const Resizes resized = resizes(view.box.extents, operands.domain);
      key.add(resized, resized == Resizes{} ? 0 : used_rank(view.box.extents));
    }
  }
  if (source.has_multi_axis_groups()) {
    key.add(used_rank(operands.region.extents));
  }
  if (find_parameter(source, kScatter) >= 0 && source.contains(Op::kScatterRead)) {
    key.add(source.checks, busy_axes(operands.region).to_ulong());
  }
  Launch launch{.kernel = kernels.get(key, [&] { return Adapter(source, operands).run(); }),
                .domain = flat_group_domain(source, operands.region.extents),
                .constants = std::move(operands.constants),
                .overwrites = source.has_multi_axis_groups() && find_parameter(source, kScatter) < 0};
  for (const ShapeWord& word : launch.kernel->shape_words) {
    launch.constants.push_back(value_of(word, operands));
  }
  launch.views.resize(launch.kernel->draft_slots.size());
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    if (launch.kind(slot) == kConstant) {
      continue;
    }
    const std::size_t draft_slot = launch.kernel->draft_slots[slot];
    View& view = launch.views[slot] = draft_view(operands, draft_slot);
    if (!follows_domain(source, operands, draft_slot)) {
      continue;
    }
    for (int axis = 0; axis < kMaxRank; ++axis) {
      view.box.origin[axis] += operands.region.origin[axis];
      view.box.extents[axis] = operands.region.extents[axis];
    }
  }
  return launch;
}

}  // namespace runnel
