// A reduction is a series of ordinary launches, each of which shortens one axis, x before y.
// Every pass is a pairwise tree over a power of two of neighbours, so the whole is one pairwise
// tree in element order whatever the fan-in: operators need not commute, and sums stay accurate.

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "runtime/calls/inspect.hpp"
#include "runtime/calls/map.hpp"
#include "runtime/calls/reduction_stage.hpp"
#include "runtime/calls/typical_launch.hpp"
#include "runtime/ir/analysis/associativity.hpp"
#include "runtime/ir/analysis/structure.hpp"
#include "runtime/ir/recipes/scaling.hpp"
#include "runtime/stream/numbers.hpp"

namespace runnel {
namespace {

using detail::Access;
using ir::Op;
using ir::Type;
using Stage = ReductionStage;

constexpr std::int32_t kDefaultFanIn = 16;
constexpr std::int32_t kMaxFanIn = 64;
constexpr std::int64_t kMaxTreeCost = 512;
/// Below this, one program for every length is worth more than the work that it wastes.
constexpr std::int64_t kSmallInput = 1 << 14;
/// Where a row starts inside a texel, each element takes a fetch of its own and many selects.
constexpr std::int32_t kUnalignedFanIn = 4;

// For stages that walk.
constexpr std::int64_t kFewElements = 1 << 15;
/// Walks read many rows at once, which costs twice as much as a plain stage once they leave the cache.
constexpr std::int64_t kMostWalkedElements = 1 << 20;

// For stages in work groups.
constexpr std::int32_t kSmallestGroup = 32;
constexpr std::int32_t kDefaultQuads = 4;  ///< For each element of a group.
constexpr std::int32_t kMaxQuads = 8;
/// A stage holds some 40 copies of the operator.
constexpr std::int64_t kMaxCostInGroups = 32;
/// Half of what every device with work groups has, which leaves room for the later levels.
constexpr std::int64_t kMaxQuadBytes = 8192;

/// Partial results keep the full precision that the operator computes in.
ElementType partial_type(const ElementType& declared) {
  std::vector<Component> components;
  components.reserve(declared.components.size());
  for (const Component& component : declared.components) {
    components.push_back(
        {ir::value_type(component.scalar) == Type::kFloat ? Scalar::kFloat : component.scalar});
  }
  return aligned_layout(std::move(components), /*alignment=*/4);
}

std::int32_t input_of(const ir::Kernel& reduction) {
  return std::max(find_parameter(reduction, ParameterKind::kInput),
                  find_parameter(reduction, ParameterKind::kIterator));
}

std::int32_t fan_in_for(const ir::Kernel& reduction, std::int64_t wanted) {
  // Copies of a loop would share one invocation's budget of loop passes.
  const std::int64_t most =
      reduction.contains(Op::kLoop) ? 2 : std::min(wanted, kMaxTreeCost / (ir::cost(reduction) + 1));
  return static_cast<std::int32_t>(std::bit_floor<std::uint32_t>(std::max<std::int64_t>(most, 2)));
}

bool divides(const Coordinates& blocks, const Coordinates& extents) {
  for (int axis = 0; axis < kMaxRank; ++axis) {
    if (blocks[axis] == 0 || extents[axis] % blocks[axis] != 0) {
      return false;
    }
  }
  return true;
}

class Reducer {
 public:
  Reducer(Call& call, std::int32_t input)
      : call_(call),
        input_(input),
        accumulator_(call.find(ParameterKind::kReduce)),
        present_(call.views[input]),
        schedule_(schedule_for(call, volume(present_.box.extents))) {}

  void reduce_into(const AnyStream& target) {
    const auto [blocks, shift] = fit_target(target.shape());
    blocks_ = blocks;
    const ElementType partial = partial_type(call_.parameters()[accumulator_].type);
    do {
      const Coordinates from = present_.box.extents;
      const auto axis = static_cast<std::int32_t>(
          std::mismatch(from.begin(), from.end() - 1, blocks.begin()).first - from.begin());
      const std::int32_t length = from[axis] / blocks[axis];
      if (can_reduce_runs(axis, length, partial)) {
        const std::int32_t fan_in = run_length(length);
        Coordinates to = from;
        to[axis] = blocks[axis] * ceil_div(length, fan_in);
        const bool is_last = to == blocks && target.type() == partial;
        reduce_runs({length, fan_in},
                    is_last ? target : call_.device.stream(partial, {to[3], to[2], to[1], to[0]}));
        if (is_last) {
          return;
        }
        continue;
      }
      Stage stage{.axis = axis, .fan_in = fan_in(length), .rank = used_rank(from)};
      if (is_innermost(axis)) {
        spread_over_group(stage, length);
      }
      if (stage.group == 0) {
        walk_runs(stage, length);
      }
      if (length % stage.fan_in != 0 || (volume(from) < kSmallInput && length > 1)) {
        stage.runs = blocks[axis] == 1 ? Stage::Runs::kOneTail : Stage::Runs::kPerBlock;
      }
      const std::int32_t runs = ceil_div(length, stage.fan_in);
      Coordinates to = from;
      to[axis] = blocks[axis] * runs;
      if (to == blocks) {
        stage.shift = shift;
        return run_stage(stage, length, runs, target);
      }
      run_stage(stage, length, runs, call_.device.stream(partial, {to[3], to[2], to[1], to[0]}));
    } while (true);
  }

 private:
  /// The target's extents on the input's axes, and by how many axes they were moved. A target of
  /// lower rank stands for the slowest axes, so that <H, W> to <H> reduces rows.
  [[nodiscard]] std::pair<Coordinates, std::int32_t> fit_target(const Shape& shape) const {
    const Coordinates target = x_first(shape, 1);
    for (const std::int32_t shift : {std::max(0, call_.shape(input_).rank() - shape.rank()), 0}) {
      Coordinates blocks{1, 1, 1, 1};
      std::copy(target.begin(), target.end() - shift, blocks.begin() + shift);
      if (divides(blocks, present_.box.extents)) {
        return {blocks, volume(blocks) == 1 ? 0 : shift};
      }
    }
    throw ShapeError(
        call_.about(accumulator_, fmt::format("its shape {} does not divide the input's {} in a whole ratio",
                                              to_string(shape), to_string(call_.shape(input_)))));
  }

  [[nodiscard]] std::int32_t fan_in(std::int32_t length) const {
    if (length == 1) {
      return 1;
    }
    std::int64_t wanted = schedule_.fan_in > 0 ? std::min(schedule_.fan_in, kMaxFanIn) : kDefaultFanIn;
    if (volume(present_.box.extents) >= kSmallInput) {
      wanted = std::min<std::int64_t>(wanted, std::bit_ceil<std::uint32_t>(length));
    }
    if (present_.box.origin[0] % Stage::kQuad != 0) {
      wanted = std::min<std::int64_t>(wanted, kUnalignedFanIn);
    }
    return fan_in_for(call_.kernel.code, wanted);
  }

  /// Whether neighbours along the axis are neighbours in the stream.
  [[nodiscard]] bool is_innermost(int axis) const {
    const Coordinates& extents = present_.contents->extents;
    return std::all_of(extents.begin(), extents.begin() + axis,
                       [](std::int32_t extent) { return extent == 1; });
  }

  /// Whether the backend's own tree takes this stage. Short blocks side by side do better in a plain one.
  [[nodiscard]] bool can_reduce_runs(int axis, std::int32_t length, const ElementType& partial) const {
    constexpr std::int32_t kShortBlock = 32;
    const Contents& contents = *present_.contents;
    const auto is_whole_words = [](const Component& component) { return size_of(component.scalar) >= 4; };
    return preferences_.reduces_runs && schedule_.fan_in == 0 && !call_.state().settings().check &&
           length > 1 && (length >= kShortBlock || length == volume(present_.box.extents)) &&
           is_innermost(axis) && contents.type == partial && partial.size <= kMaxRunElementBytes &&
           std::ranges::all_of(partial.components, is_whole_words) &&
           call_.kernel.code.contains(Op::kInput, input_);
  }

  /// A few long blocks are first cut into runs, which threads can share.
  [[nodiscard]] std::int32_t run_length(std::int32_t length) const {
    constexpr std::int32_t kRun = 4096;
    constexpr std::int64_t kManyBlocks = 64;
    const bool is_shared_out = volume(present_.box.extents) / length >= kManyBlocks;
    return is_shared_out || length <= 8 * kRun || held_ ? length : kRun;
  }

  void reduce_runs(const Runs& runs, AnyStream target) {
    const View result = Access::view(target);
    Operands operands{call_.views, call_.constants, result.box.extents, {.extents = result.box.extents}};
    operands.views[input_] = operands.views[accumulator_] = result;
    PassKernels& kernels = call_.state().kernels();
    Launch launch = adapt(kernels, call_.kernel.identity, call_.kernel.code, std::move(operands));
    const PassKernelRef as_map = launch.kernel;
    const auto input = static_cast<std::int32_t>(std::ranges::find(as_map->draft_slots, input_) -
                                                 as_map->draft_slots.begin());
    launch.kernel = kernels.get(Key("runs", as_map->fingerprint, std::hash<std::string>()(launch.name())),
                                [&] { return runs_kernel(as_map->code, input); });
    std::vector<View> views = std::move(launch.views);
    views[input] = present_;
    views.emplace_back();
    launch.bind(views);
    launch.constants.insert(launch.constants.end(), {static_cast<std::uint64_t>(runs.length),
                                                     static_cast<std::uint64_t>(runs.fan_in)});
    submit(call_, std::move(launch), schedule_);
    present_ = result;
    held_ = std::move(target);
  }

  /// The checker follows only plain stages, which give the same bits as the other forms.
  [[nodiscard]] bool can_take_long_runs() const {
    const ir::Kernel& code = call_.kernel.code;
    return schedule_.fan_in == 0 && !call_.state().settings().check && !code.contains(Op::kLoop) &&
           code.arrays.empty() && ir::cost(code) <= kMaxCostInGroups;
  }

  /// Otherwise a long run might need more bindings than there are.
  [[nodiscard]] bool lies_in_one_slab() const {
    return call_.state().runner().layouts().default_layout(*present_.contents).slab_count() == 1;
  }

  /// Saves passes where a device has nothing better to do meanwhile: there are few elements, or enough runs.
  void walk_runs(Stage& stage, std::int32_t length) const {
    const std::int64_t elements = volume(present_.box.extents);
    const auto [longest, enough] = preferences_.reduction_walks;
    if (longest == 0 || elements > kMostWalkedElements || !can_take_long_runs() ||
        present_.box.origin[0] % Stage::kQuad != 0 || !lies_in_one_slab()) {
      return;
    }
    const bool finishes_few = elements <= kFewElements && length <= longest;
    const std::uint32_t share = elements / length >= enough
                                    ? std::bit_ceil<std::uint32_t>(length)
                                    : std::bit_floor<std::uint32_t>(elements / enough);
    const std::int32_t run = finishes_few ? longest : std::min<std::int32_t>(longest, share);
    if (std::min(run, length) > std::max(stage.fan_in, Stage::kStride)) {
      stage.walks = true;
      stage.fan_in = run;
    }
  }

  /// Gives each run to a work group, if the device gains from that.
  void spread_over_group(Stage& stage, std::int32_t length) const {
    const ir::Kernel& code = call_.kernel.code;
    if (length < Stage::kQuad * kSmallestGroup || !can_take_long_runs()) {
      return;
    }
    std::int32_t group = preferences_.reduction_group;
    if (schedule_.group_size >= kSmallestGroup) {
      group = std::min(group, schedule_.group_size);
    }
    std::int64_t element_bytes = 0;
    for (const Component& component : code.parameters()[accumulator_].type.components) {
      element_bytes += component.scalar == Scalar::kDouble ? 8 : 4;
    }
    const std::int32_t each = schedule_.walk > 0 ? std::min(schedule_.walk, kMaxQuads) : kDefaultQuads;
    const auto quads = static_cast<std::int32_t>(std::bit_floor<std::uint64_t>(
        std::min<std::int64_t>({group * each, kMaxQuadBytes / element_bytes,
                                std::bit_ceil<std::uint32_t>(ceil_div(length, Stage::kQuad))})));
    if (quads >= kSmallestGroup) {
      stage.fan_in = Stage::kQuad * quads;
      stage.group = std::max<std::int32_t>(quads / std::bit_floor<std::uint32_t>(each), kSmallestGroup);
    }
  }

  /// A finding is placed at the first element of the input that went into the later operand.
  [[nodiscard]] Derivation derivation(const Key& key, const Stage& stage, std::int32_t runs) const {
    const Coordinates& input = call_.views[input_].box.extents;
    const auto locate = [=, this](const Coordinates& own, std::uint32_t operand) {
      Coordinates at{};
      for (int axis = 0; axis < kMaxRank; ++axis) {
        const bool shortened = axis == stage.axis;
        const std::int64_t index = axis < stage.shift ? 0 : own[axis - stage.shift];
        const std::int32_t per_block = shortened ? runs : present_.box.extents[axis] / blocks_[axis];
        const std::int64_t within = shortened ? index % runs * stage.fan_in + operand : index % per_block;
        at[axis] = static_cast<std::int32_t>(index / per_block * (input[axis] / blocks_[axis]) +
                                             within * spans_[axis]);
      }
      return at;
    };
    const auto derive = [=, this](const ir::Kernel& marked) {
      return stage_kernel(marked, stage, input_, accumulator_);
    };
    return {key, derive, locate, used_rank(input)};
  }

  void run_stage(const Stage& stage, std::int32_t length, std::int32_t runs, AnyStream target) {
    const View result = Access::view(target);
    Coordinates domain = result.box.extents;
    if (stage.group > 0) {
      domain = present_.box.extents;
      domain[stage.axis] = blocks_[stage.axis] * runs;
      domain[0] *= stage.group;
    }
    Operands operands{call_.views, call_.constants, domain, {.extents = domain}};
    operands.views[input_] = present_;
    operands.views[accumulator_] = result;
    operands.views.emplace_back();
    operands.constants.insert(operands.constants.end(),
                              {static_cast<std::uint64_t>(length), static_cast<std::uint64_t>(runs)});
    for (const std::uint32_t word : ir::ratio_words(1, runs)) {
      operands.constants.push_back(word);
    }
    const Key key("reduction", call_.kernel.identity, stage.axis, stage.fan_in, stage.runs, stage.rank,
                  stage.shift, stage.group, stage.walks);
    const std::shared_ptr<const ir::Kernel> source = call_.state().kernels().source(
        key, [&] { return stage_kernel(call_.kernel.code, stage, input_, accumulator_); });
    if (call_.state().settings().check) {
      inspect(call_, operands, derivation(key, stage, runs));
    }
    spans_[stage.axis] *= stage.fan_in;
    Launch launch = adapt(call_.state().kernels(), key.digest(), *source, std::move(operands));
    launch.reads_once = launch.overwrites = true;
    Schedule schedule = schedule_;
    if (stage.walks && is_innermost(stage.axis)) {
      schedule.lanes = 1;  // Neighbouring walks share no texel.
    }
    submit(call_, std::move(launch), schedule);
    present_ = result;
    held_ = std::move(target);
  }

  Call& call_;
  std::int32_t input_;
  std::int32_t accumulator_;
  View present_;    ///< What the next stage reads.
  AnyStream held_;  ///< A handle to it, so that a flush between stages stores it.
  Schedule schedule_;
  Preferences preferences_ = call_.state().preferences(call_.options.backend, schedule_.backend);
  Coordinates blocks_{};
  std::array<std::int64_t, kMaxRank> spans_{1, 1, 1,
                                            1};  ///< How much of the input an element of `present_` covers.
};

/// Brook would guess the axes of a target of lower rank from whichever its extents happen to divide.
void check_target_shape(const Call& call, const Shape& input, const AnyStream& target) {
  const Shape& shape = target.shape();
  const bool is_clear = shape.rank() < input.rank()
                            ? target.size() == 1 || std::equal(shape.begin(), shape.end(), input.begin())
                            : target.size() > 0 || volume(x_first(input, 1)) == 0;
  if (!is_clear) {
    throw ShapeError(call.about(
        call.find(ParameterKind::kReduce),
        fmt::format("its shape {} does not say which axes of {} to reduce; give it the input's leading "
                    "extents, or the input's rank with 1 on each axis that is reduced",
                    to_string(shape), to_string(input))));
  }
}

}  // namespace

void check_associative(const detail::KernelState& reduction, std::span<const std::uint64_t> constants) {
  // A trial takes far longer than a launch, so a loop that varies the constants pays only for its first few.
  const int trials = constants.empty() ? 1 : 4;
  if (reduction.code.checks != ir::Checks::kEnforced || reduction.associativity_trials >= trials) {
    return;
  }
  if (const std::optional<std::string> objection = ir::associativity_objection(reduction.code, constants)) {
    throw CompileError(fmt::format("the operator of '{}' {}\nhelp: {}\n", reduction.code.signature.name,
                                   *objection, ir::kAssociativityHelp));
  }
  ++reduction.associativity_trials;
}

ir::Kernel typical_reduction_stage(const ir::Kernel& source) {
  const Stage stage{.fan_in = fan_in_for(source, kDefaultFanIn), .rank = 2};
  return stage_kernel(source, stage, input_of(source), find_parameter(source, ParameterKind::kReduce));
}

void record_reduction(Call& call) {
  const std::int32_t input = input_of(call.kernel.code);
  const Argument& target = call.arguments[call.find(ParameterKind::kReduce)];
  if (call.options.region) {
    throw ArgumentError(call.about(input, "a reduction takes no region; pass a view of the input"));
  }
  if (call.options.mask || call.options.written) {
    throw ArgumentError(call.about(input, "a reduction takes no mask and sets no written flags"));
  }
  if (!call.options.brook_rules) {
    check_associative(call.kernel, call.constants);
    if (target.stream != nullptr) {
      check_target_shape(call, call.shape(input), *target.stream);
    }
  }
  if (target.stream != nullptr && target.stream->size() == 0) {
    return;
  }
  if (volume(call.views[input].box.extents) == 0) {
    throw ShapeError(
        call.about(input, "the stream is empty, and a reduction has no identity element to give"));
  }
  replace_empty_arrays(call);
  if (target.stream != nullptr) {
    return Reducer(call, input).reduce_into(*target.stream);
  }
  const AnyStream result = call.device.stream(*target.type, {1});
  Reducer(call, input).reduce_into(result);
  result.download_bytes(target.result);
}

}  // namespace runnel
