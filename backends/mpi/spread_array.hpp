#pragma once

#include <cstdint>
#include <vector>

#include "backends/mpi/local_device.hpp"

namespace runnel::ranks {

/// Who has which rows of a stream, and this rank's.
struct Holding {
  Coordinates extents{};
  std::uint32_t element_bytes = 0;
  std::vector<Rows> held{};  ///< By rank. Either they follow each other, or each has all.
  Part own{};

  [[nodiscard]] int axis() const { return outer_axis(extents); }
  [[nodiscard]] Box all() const { return {.extents = extents}; }
  [[nodiscard]] bool is_split() const { return held.front() != held.back() || held.front().empty(); }
  [[nodiscard]] Part new_part(Rows rows) const { return Part::of(extents, element_bytes, rows); }
};

/// A stream's storage: split along its outer axis if it is large, and else copied to every rank.
class SpreadArray : public Slab {
 public:
  SpreadArray(const Layout& layout, Holding rows)
      : Slab({layout.storage, layout.element_bytes, layout.width, layout.height}), holding(std::move(rows)) {}

  [[nodiscard]] static SpreadArray& of(Slab& slab) { return static_cast<SpreadArray&>(slab); }
  [[nodiscard]] static SpreadArray& of(const Binding& binding) { return of(binding.allocation->slab(0, 0)); }

  Holding holding;
  /// A digest of the steps that led to its value. Ranks that mix up their streams come to differ in it.
  std::uint64_t lineage = 0;
};

}  // namespace runnel::ranks
