#pragma once

#include <optional>

#include "backends/cpu/codegen/function.hpp"
#include "runtime/ir/analysis/divergence.hpp"

namespace runnel::cpu {

inline constexpr std::int32_t kWidestStep = 64;  ///< Every step's lanes divide it.

/// What generated code may take for granted about a launch.
struct Assumptions {
  /// Every stream is followed by kReadPadding, and is small enough for offsets of 32 bits.
  bool has_plain_streams = true;
  /// The outputs are aligned, and too large to be worth keeping in the cache.
  bool bypasses_cache = false;
  /// By parameter: no other thread uses this scatter array. Bits beyond these count as 0.
  std::uint64_t own_arrays = 0;
  /// By parameter: a gather array has short rows of so many elements, with no gap between them; or else 0.
  std::array<std::uint8_t, 16> row_widths{};
  /// A wider step would leave whole vectors idle in every row.
  int most_lanes = kWidestStep;
  // The code generator fills these in from the Machine.
  bool has_fma = false;
  int permuted_lanes = 0;

  friend auto operator<=>(const Assumptions&, const Assumptions&) = default;
};

/// The neighbours along x that one run of a kernel's code computes.
struct Step {
  int lanes = 0;                          ///< With 0 the kernel must not depend on x, and all is scalar.
  std::array<Term, kMaxRank> position{};  ///< Of the first.
  std::optional<Term> count{};            ///< How many exist, if that may be fewer than the lanes.
  std::optional<Term> mask{};             ///< Which exist, likewise.
  Term local_id{};
  /// Memory of this step's own, in a work group. What it needs after a barrier is kept there.
  std::optional<Term> frame{};
};

/// The values of one kernel as LLVM knows them. One with a stride is kept as the scalar of its first lane.
class Values {
 public:
  Values(Function& f, const ir::Kernel& kernel, const Step& step);

  [[nodiscard]] const ir::Divergence& divergence() const { return divergence_; }
  [[nodiscard]] bool is_scalar(ir::Value value) const { return divergence_.stride(value).has_value(); }
  [[nodiscard]] bool crosses_barrier(ir::Value value) const { return crosses_barrier_[value]; }

  void define(ir::Value value, const Term& term);
  /// As it is kept.
  [[nodiscard]] Term get(ir::Value value);
  [[nodiscard]] Term lanes(ir::Value value);

  /// Memory for one value of a form. If `must_last`, it keeps that value across barriers.
  struct Home {
    Term variable;
    std::int64_t frame_offset = -1;
    Form form{};
  };
  [[nodiscard]] Home new_home(Form form, bool must_last);
  /// For a bool in each lane.
  [[nodiscard]] Home new_mask_home(bool must_last);
  [[nodiscard]] Term load(const Home& home);
  void store(const Term& value, const Home& home);

  /// The offset of so many new bytes of the step's own memory, and its address.
  [[nodiscard]] std::int64_t reserve(std::int64_t bytes);
  [[nodiscard]] Term own_memory(std::int64_t offset);
  [[nodiscard]] std::int64_t frame_bytes() const { return frame_bytes_; }

 private:
  [[nodiscard]] Term address(const Home& home) {
    return home.frame_offset < 0 ? home.variable : own_memory(home.frame_offset);
  }

  Function& f_;
  const Step& step_;
  ir::Divergence divergence_;
  std::vector<bool> crosses_barrier_;
  Terms terms_;
  std::map<ir::Value, Home> homes_;
  std::int64_t frame_bytes_ = 64;  ///< The first word says where the step goes on.
};

}  // namespace runnel::cpu
