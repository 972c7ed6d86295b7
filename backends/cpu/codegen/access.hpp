#pragma once

#include "backends/cpu/codegen/elements.hpp"
#include "backends/cpu/codegen/step.hpp"

namespace runnel::cpu {

/// The `bits` of a kGather whose x is certain to be in range.
inline constexpr std::uint64_t kInsideRow = 1;

[[nodiscard]] Term view_first(Function& f, std::int32_t slot, int axis);
[[nodiscard]] Term view_last(Function& f, std::int32_t slot, int axis);
/// Of the element of an input or an output at a position.
[[nodiscard]] Term element_address(Function& f, std::int32_t slot, std::uint32_t size,
                                   std::span<const Term> position);

/// Writes a kernel's reads and writes of streams and arrays.
class Access {
 public:
  /// `shared` has the workspace offset of each shared array.
  Access(Function& f, const ir::Kernel& kernel, const Step& step, Values& values,
         const Assumptions& assumptions, std::span<const std::int64_t> shared);

  void clear_private_arrays();
  /// A kInput, a kGather or a load. It defines the other components that are read at the same place too.
  void read(ir::Value at);
  /// A store or an atomic, by the lanes of a mask.
  void write(ir::Value at, const Term& mask);
  /// At the end of the step, for all its kOutput.
  void write_outputs();

 private:
  /// The elements of a stream or of a shared array.
  struct Grid {
    Term data;
    std::uint32_t size = 0;
    Terms first{};
    Terms last{};
    Terms stride{};
  };

  /// If a gather takes a fixed column of short rows, their width, and else 0. A row then counts as one
  /// element, so that columns are read together, and neighbouring rows as a run.
  [[nodiscard]] std::int32_t row_width(const ir::Instruction& access) const;
  [[nodiscard]] Grid grid_of(const ir::Instruction& access);
  [[nodiscard]] Component component_of(const ir::Instruction& access) const;
  [[nodiscard]] std::span<const ir::Value> indices_of(const ir::Instruction& access) const;
  [[nodiscard]] Term clamped(const Grid& grid, std::size_t axis, const Term& index);
  [[nodiscard]] Term offsets_along(const Grid& grid, std::size_t axis, const Term& index);
  [[nodiscard]] Terms read_input(std::int32_t slot, std::span<const Component> components);
  [[nodiscard]] Terms read_indexed(const ir::Instruction& access, std::span<const Component> components);
  /// By whole vectors where the indices allow it.
  [[nodiscard]] Terms read_along_row(const ir::Instruction& access, const Grid& grid, const Term& row,
                                     std::span<const Component> components,
                                     const std::function<Terms()>& scattered);
  [[nodiscard]] Terms read_over_edge(const Grid& grid, const Term& row, ir::Value x,
                                     std::span<const Component> components);
  [[nodiscard]] Term is_run_inside(const Grid& grid, ir::Value x, std::int32_t stride);
  [[nodiscard]] Term private_offsets(const ir::Instruction& access, const Term& index);
  void read_private(ir::Value at);
  void write_private(ir::Value at, const Term& mask);

  Function& f_;
  const ir::Kernel& kernel_;
  const Step& step_;
  Values& values_;
  const Assumptions& assumptions_;
  std::vector<std::int64_t> array_offsets_;
  std::vector<bool> is_used_;
  /// For the first read of a place: all reads of it that follow before the next block or store.
  std::map<ir::Value, std::vector<ir::Value>> read_together_;
};

}  // namespace runnel::cpu
