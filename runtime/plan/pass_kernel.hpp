#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <runnel/options.hpp>
#include <string>
#include <vector>

#include "runtime/ir/builder.hpp"

namespace runnel {

/// A number about a call's shapes that a pass kernel takes as a constant.
struct ShapeWord {
  enum class Kind : std::uint8_t {
    kRegionOrigin,
    kExtent,  ///< Of `slot`, which may be ir::kDomain.
    kRatio,   ///< Word `word` of ir::ratio_words for the extent of `slot` over the domain's.
  };

  Kind kind = Kind::kExtent;
  std::int32_t slot = 0;
  std::int32_t axis = 0;
  std::int32_t word = 0;

  friend bool operator==(const ShapeWord&, const ShapeWord&) = default;
};

/// A kernel in the form that backends take (see Program), and what the planner asks about it.
struct PassKernel {
  /// Simplifies `draft`, and drops the inputs and gather arrays that it turns out not to read.
  explicit PassKernel(const ir::Kernel& draft);

  ir::Kernel code;
  std::vector<std::int32_t> draft_slots;  ///< Each parameter's place in the draft.
  std::vector<ShapeWord> shape_words;     ///< The components of the last constant, if adapted.
  std::uint64_t fingerprint = 0;
  std::int64_t cost = 0;
  bool has_loops = false;
  /// Elements affect each other, through scatter arrays, a work group or a reduction.
  bool has_side_effects = false;
  /// Driver::refusal by Backend, once asked.
  mutable std::array<std::optional<std::string>, static_cast<int>(Backend::kCpu) + 1> refusals;
};

using PassKernelRef = std::shared_ptr<const PassKernel>;

/// The same for kernels that differ only in names and source positions.
[[nodiscard]] std::uint64_t fingerprint(const ir::Kernel& kernel);

[[nodiscard]] constexpr bool is_written(ParameterKind kind) {
  return kind == ParameterKind::kOutput || kind == ParameterKind::kScatter;
}

/// The first parameter of a kind, or -1.
[[nodiscard]] std::int32_t find_parameter(const ir::Kernel& kernel, ParameterKind kind);

/// Adds a parameter and returns its slot.
std::int32_t declare(ir::Kernel& kernel, std::string name, ParameterKind kind, ElementType type,
                     int rank = 0);

/// One value per axis, x first.
using Place = std::array<ir::Value, kMaxRank>;

/// The position of the element being computed.
[[nodiscard]] Place own_place(ir::Builder& builder);

/// Components of a declared parameter, typed as it says.
[[nodiscard]] ir::Value read_constant(ir::Builder& builder, std::int32_t slot, std::int32_t component);
[[nodiscard]] ir::Value read_input(ir::Builder& builder, std::int32_t slot, std::int32_t component);
[[nodiscard]] ir::Value read_at(ir::Builder& builder, std::int32_t slot, std::int32_t component,
                                const Place& place);
void write_output(ir::Builder& builder, std::int32_t slot, std::int32_t component, ir::Value value);

}  // namespace runnel
