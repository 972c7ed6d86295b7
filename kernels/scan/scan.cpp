// Chooses a form for each level of a scan, and recurses over the blocks' totals: see blocks.brh.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <runnel/library_support.hpp>
#include <runnel/module.hpp>
#include <runnel/scan.hpp>
#include <runnel/tunable.hpp>

#include "kernels/common.hpp"
#include "kernels/library.hpp"
#include "kernels/scan/native_scan.hpp"
#include "kernels/totals.hpp"
#include "runtime/stream/numbers.hpp"

namespace runnel {
namespace {

using namespace algorithms;

/// A shorter row would leave most of a group idle.
constexpr std::int64_t kShortestGroupRow = 64;
/// Bounds for tuning files. A walk spends loop passes, and a gather is unrolled.
constexpr int kLargestWalk = 4096;
constexpr int kLargestGather = 32;
constexpr int kSmallestScanGroup = 32;

struct ScanForm {
  enum Kind : std::uint8_t { kGathering, kWalking, kGroups };
  Kind kind;
  int block;
  int group = 0;
};

/// Empty if the schedule has no groups, or if the elements are too large for them.
std::optional<ScanForm> form_in_groups(const AnyStream& out, std::int64_t row_length) {
  static const auto& group_size =
      *new Tunable{.name = "scan.group", .hardware = 256, .trials = {0, 32, 64, 128, 256, 512}};
  static const auto& quads_each =
      *new Tunable{.name = "scan.quads", .hardware = 4, .software = 1, .cpu = 1, .trials = {1, 2, 4, 8}};
  const Device device = out.device();
  const GroupLimits limits = group_limits(device);
  const int group = scheduled_power_of_two(device, group_size, length_of(out), 0, limits.invocations);
  if (group == 0) {
    return std::nullopt;
  }
  // With its flag. Half of the shared memory is left for the subgroups' totals and shuffles.
  std::int64_t quad_bytes = 4;
  for (const Component& component : out.type().components) {
    quad_bytes += std::max<std::int64_t>(size_of(component.scalar), 4);
  }
  const auto quads = static_cast<int>(std::bit_floor<std::uint64_t>(
      std::min<std::int64_t>({group * scheduled_power_of_two(device, quads_each, length_of(out), 1, 8),
                              limits.shared_bytes / 2 / quad_bytes,
                              std::max<std::int64_t>(std::bit_ceil<std::uint64_t>(blocks_for(row_length, 4)),
                                                     kSmallestScanGroup)})));
  if (quads < kSmallestScanGroup) {
    return std::nullopt;
  }
  return ScanForm{ScanForm::kGroups, 4 * quads, std::min(group, quads)};
}

ScanForm choose_scan_form(const AnyStream& out, int axis) {
  static const auto& walk = *new Tunable{
      .name = "scan.walk", .hardware = 16, .software = 32, .cpu = 64, .trials = {16, 32, 64, 256}};
  static const auto& gather =
      *new Tunable{.name = "scan.gather", .hardware = 8, .software = 8, .cpu = 8, .trials = {4, 8, 16}};
  const auto power_of_two = [&](const Tunable& tunable, int least, int most) {
    return scheduled_power_of_two(out.device(), tunable, length_of(out), least, most);
  };
  if (!scatters_quickly(out)) {
    return {ScanForm::kGathering, power_of_two(gather, 4, kLargestGather)};
  }
  if (axis == out.shape().rank() - 1 && out.shape()[axis] >= kShortestGroupRow) {
    if (const std::optional<ScanForm> form = form_in_groups(out, out.shape()[axis])) {
      return *form;
    }
  }
  return {ScanForm::kWalking, power_of_two(walk, 4, kLargestWalk)};
}

/// One level of a scan.
struct ScanLevel {
  AnyStream in;
  AnyStream heads;  ///< Null unless it is segmented.
  AnyStream out;
  int axis = kAllAxes;
  const Argument* initial = nullptr;  ///< Null if it is inclusive.
};

class LevelScanner {
 public:
  LevelScanner(const Kernel& combine, ScanLevel level)
      : combine_(combine),
        level_(std::move(level)),
        device_(level_.in.device()),
        computed_(computed_type(level_.in.type())),
        blocks_(level_.in.shape()),
        across_rows_(level_.axis == kAllAxes && blocks_.rank() > 1),
        axis_(level_.axis == kAllAxes ? blocks_.rank() - 1 : level_.axis),
        form_(choose_scan_form(level_.out, axis_)),
        unused_(device_.stream<std::uint32_t>({1})),
        heads_(level_.heads ? level_.heads : unused_),
        zero_(computed_.size) {
    blocks_[axis_] = blocks_for(blocks_[axis_], form_.block);
  }

  void run() const {
    const bool has_carries = across_rows_ || blocks_[axis_] > 1;
    // A block that has none ignores what it reads as its carry.
    const AnyStream carries = has_carries ? find_carries() : level_.in;
    switch (form_.kind) {
      case ScanForm::kGathering:
        return scan_blocks(serial_kernels()["scan_by_gathering"], carries, level_.out);
      case ScanForm::kWalking:
        return scan_blocks(overwriting(serial_kernels()["scan_by_walking"], blocks_), carries, level_.out);
      case ScanForm::kGroups:
        return scan_blocks(group_kernel(false), carries, level_.out, device_.stream<std::uint32_t>({1}));
    }
  }

 private:
  [[nodiscard]] Specialisation choices() const {
    return Specialisation()
        .type("T", computed_)
        .type("Flag", is_wide_integer(heads_.type()) ? element_type<uint2>() : computed_type(heads_.type()))
        .kernel("combine", combine_)
        .constant("kAxis", blocks_.rank() - 1 - axis_)
        .constant("kBlock", form_.block)
        .constant("kExclusive", level_.initial != nullptr)
        .constant("kSegmented", static_cast<bool>(level_.heads))
        .constant("kAcrossRows", across_rows_);
  }

  [[nodiscard]] Module serial_kernels() const {
    return library_module("scan/serial.br").specialise(choices());
  }

  [[nodiscard]] Kernel group_kernel(bool totals_only) const {
    Shape invocations = blocks_;
    invocations[axis_] *= form_.group;
    const Specialisation values =
        choices().constant("kGroup", form_.group).constant("kTotalsOnly", totals_only);
    return overwriting(library_module("scan/groups.br").specialise(values)["scan_in_groups"], invocations);
  }

  template <typename... Outputs>
  void scan_blocks(const Kernel& kernel, const AnyStream& carries, const Outputs&... outputs) const {
    std::array<std::int32_t, kMaxRank> blocks{1, 1, 1, 1};
    std::reverse_copy(blocks_.begin(), blocks_.end(), blocks.begin());
    kernel.call(
        std::array{Argument::of(level_.in), Argument::of(heads_), Argument::of(carries), Argument::of(blocks),
                   level_.initial != nullptr ? *level_.initial : Argument::values(computed_, zero_.data()),
                   Argument::of(outputs)...});
  }

  /// For each block, the total of the elements up to its end.
  [[nodiscard]] AnyStream find_carries() const {
    AnyStream totals = device_.stream(computed_, blocks_);
    AnyStream headed = device_.stream<std::uint32_t>(blocks_);
    if (form_.kind == ScanForm::kGroups) {
      scan_blocks(group_kernel(true), level_.in, totals, headed);
    } else if (level_.heads) {
      serial_kernels()["scan_segment_totals"](level_.in, heads_, totals, headed);
    } else {
      serial_kernels()["scan_totals"](level_.in, heads_, totals);
    }
    ScanLevel above{.in = across_rows_ ? flat(totals) : totals, .axis = level_.axis};
    if (level_.heads) {
      above.heads = across_rows_ ? flat(headed) : headed;
    }
    above.out = device_.stream(computed_, above.in.shape());
    LevelScanner(combine_, above).run();
    return above.out;
  }

  const Kernel& combine_;
  ScanLevel level_;
  Device device_;
  ElementType computed_;
  Shape blocks_;  ///< How many there are along each axis.
  bool across_rows_;
  int axis_;
  ScanForm form_;
  AnyStream unused_;
  AnyStream heads_;
  std::vector<std::byte> zero_;
};

std::vector<std::byte> identity_of(Operator::Builtin builtin, const ElementType& computed) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  std::vector<std::byte> bytes(computed.size);
  for (const Component& component : computed.components) {
    const Scalar scalar = component.upper == UpperWord::kOfInt64 ? Scalar::kInt32 : component.scalar;
    const NumberRange range = holds_integers(scalar) ? range_of(scalar) : NumberRange{-kInfinity, kInfinity};
    if (builtin != Operator::kSum) {
      store_number(scalar, builtin == Operator::kMin ? range.high : range.low, &bytes[component.offset]);
    }
  }
  return bytes;
}

std::string_view scan_name(bool exclusive) { return exclusive ? "exclusive_scan" : "inclusive_scan"; }

void scan_streams(bool exclusive, const AnyStream& values, const AnyStream& out, const void* initial,
                  const ScanOptions& options) {
  const std::string_view name = scan_name(exclusive);
  const AnyStream in = computed_like(name, values, out.type());
  require_same_shape(name, in, out);
  if (options.heads) {
    require_same_shape(name, in, options.heads);
    require_numbers(name, "heads", options.heads);
  }
  const int axis = checked_axis(name, in.shape(), options.axis);
  const Kernel combine = operator_kernel(name, options.op, in.type());
  const ElementType computed = computed_type(in.type());
  Argument start = Argument::values(out.type(), initial);
  std::vector<std::byte> identity;
  if (exclusive && initial == nullptr) {
    const std::optional<Operator::Builtin>& builtin = options.op.builtin();
    if (!builtin) {
      throw ArgumentError(
          fmt::format("{}: kernel '{}' has no known identity; pass an initial value", name, combine.name()));
    }
    identity = identity_of(*builtin, computed);
    start = Argument::values(computed, identity.data());
  }
  if (in.size() == 0) {
    return;
  }
  if (const std::optional<Operator::Builtin>& builtin = options.op.builtin();
      builtin && !options.heads && has_native_scan(in, out, axis)) {
    return native_scan(*builtin, in, out, axis, exclusive ? start.data : nullptr);
  }
  LevelScanner(combine, {in, options.heads, out, axis, exclusive ? &start : nullptr}).run();
}

/// 64-bit integers as the narrow ones of `type`. Throws ArgumentError if one does not fit.
std::vector<std::byte> narrowed_initial(const void* initial, const ElementType& type) {
  std::vector<std::byte> bytes(type.size);
  const auto* wide = static_cast<const std::int64_t*>(initial);
  for (const Component& component : type.components) {
    const auto number = static_cast<double>(*wide++);
    if (!range_of(component.scalar).holds(number)) {
      throw ArgumentError(
          fmt::format("exclusive_scan: the operator takes {}, which cannot hold the initial value {}",
                      to_string(type), number));
    }
    store_number(component.scalar, number, &bytes[component.offset]);
  }
  return bytes;
}

AnyStream scan_to_new_stream(bool exclusive, const AnyStream& in, const void* initial,
                             const ScanOptions& options) {
  const ElementType type = has_narrow_integers(in.type()) ? in_64_bits(in.type()) : in.type();
  if (type == in.type() || !options.op.kernel()) {
    AnyStream out = in.device().stream(type, in.shape());
    scan_streams(exclusive, in, out, initial, options);
    return out;
  }
  // A kernel takes the elements' own type.
  const AnyStream narrow = in.device().stream(in.type(), in.shape());
  scan_streams(exclusive, in, narrow,
               initial != nullptr ? narrowed_initial(initial, in.type()).data() : nullptr, options);
  return computed_like(scan_name(exclusive), narrow, type);
}

}  // namespace

AnyStream inclusive_scan(const AnyStream& in, const ScanOptions& options) {
  const NamedCall named_call("inclusive_scan");
  return scan_to_new_stream(false, in, nullptr, options);
}

AnyStream detail::exclusive_scan_from(const AnyStream& in, const void* initial, const ScanOptions& options) {
  return scan_to_new_stream(true, in, initial, options);
}

void inclusive_scan_into(const AnyStream& in, const AnyStream& out, const ScanOptions& options) {
  const NamedCall named_call("inclusive_scan");
  scan_streams(false, in, out, nullptr, options);
}

void exclusive_scan_bytes(const AnyStream& in, const AnyStream& out, const void* initial,
                          const ScanOptions& options) {
  const NamedCall named_call("exclusive_scan");
  scan_streams(true, in, out, initial, options);
}

}  // namespace runnel
