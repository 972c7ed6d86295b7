#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/mpi/shifted_kernel.hpp"
#include "backends/mpi/spread_array.hpp"
#include "runtime/support/memo.hpp"

namespace runnel::ranks {

/// Some rows of the domain, which one launch on a rank's device computes.
struct Piece {
  Rows rows{};
  std::shared_ptr<const ShiftedKernel> kernel{};
  std::vector<Rows> needs{};  ///< For each of the kernel's parameters, in the rows of its stream.
};

/// How the ranks share out a pass.
struct Division {
  enum class Way : std::uint8_t {
    kEverywhere,  ///< All its streams are small, and each rank computes its own copy.
    kShared,      ///< Each rank computes some rows, and scatters only to those that it holds.
    kSummed,      ///< The same, but each adds to scatter arrays of its own, which are then summed.
    kOnFirst,     ///< Rank 0 computes all, since its elements scatter to places that others may touch too.
  };

  Way way = Way::kShared;
  int axis = 0;                ///< Of the domain.
  std::vector<Rows> shares{};  ///< By rank, as is the next.
  /// Later ones overwrite what the first got wrong at the edges of a share, once their halos have come.
  std::vector<std::vector<Piece>> pieces{};
};

/// Divides the passes of one kernel, and remembers recent divisions.
class Divider {
 public:
  /// A domain of `least_split` elements or more is shared out.
  Divider(const ir::Kernel& kernel, int ranks, std::int64_t least_split)
      : kernel_(kernel), ranks_(ranks), least_split_(least_split) {}

  [[nodiscard]] std::shared_ptr<const Division> divide(const Pass& pass);

 private:
  [[nodiscard]] Division make(const Pass& pass);
  [[nodiscard]] Division in_way(const Pass& pass, Division::Way way);
  [[nodiscard]] Rows share_for(const Pass& pass, Division::Way way, int rank) const;
  [[nodiscard]] std::shared_ptr<const ShiftedKernel> shifted(const Pass& pass, Division::Way way,
                                                             bool gathers_apart);
  [[nodiscard]] Piece piece_of(const Pass& pass, Rows rows,
                               std::shared_ptr<const ShiftedKernel> kernel) const;
  [[nodiscard]] std::vector<Piece> interior_and_edges(const Pass& pass, int rank, const Piece& whole);
  /// An index that wraps round within a piece might be any. This cuts the piece there, if that helps.
  [[nodiscard]] std::vector<Piece> cut_at_wraps(const Pass& pass, const Piece& whole);

  const ir::Kernel& kernel_;
  int ranks_;
  std::int64_t least_split_;
  Memo<std::shared_ptr<const ShiftedKernel>> kernels_{16};
  Memo<std::shared_ptr<const Division>> divisions_{16};
};

/// Whether a reduction shortens the outer axis of its input, so that one row of the domain takes many of
/// those.
[[nodiscard]] bool reduces_outer_axis(const Pass& pass, std::size_t input);

}  // namespace runnel::ranks
