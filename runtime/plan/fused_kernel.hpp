#pragma once

#include <cstdint>
#include <vector>

#include "runtime/ir/passes/inliner.hpp"
#include "runtime/plan/pass_kernel.hpp"

namespace runnel {

inline constexpr std::int32_t kUnwired = -1;

/// How a consumer's parameters relate to its producer's.
struct Wiring {
  std::vector<std::int32_t> fed_by;   ///< By consumer slot: the producer's output that it reads.
  std::vector<std::int32_t> same_as;  ///< By consumer slot: the producer's input of the same view.
  std::vector<bool> stored;           ///< By producer slot: an output that is still needed after.
  bool gathered = false;  ///< The consumer reads results at other elements, so none can be stored.
  int rank = 0;           ///< Of the producer's domain.
};

/// A draft of one pass kernel that does the work of two. Its parameters are the producer's, then the
/// consumer's, and if `gathered` an int4 constant with the producer's domain.
[[nodiscard]] ir::Kernel fused_kernel(const ir::Kernel& producer, const ir::Kernel& consumer,
                                      const Wiring& wiring);

/// Declares all of `source`'s parameters in `kernel`, its inputs as gather arrays of `rank` axes.
void declare_for_splicing(ir::Kernel& kernel, const ir::Kernel& source, int rank);

/// Appends the code of a pass kernel as it runs for the element at `place`, which must be inside its
/// domain. Its parameters are the first of the builder's kernel, from declare_for_splicing.
/// `index` is where inputs are read: `place`, or anything that clamps to it.
/// `on_write` takes each kOutput and kPush.
void splice_at(ir::Builder& builder, const ir::Kernel& source, const Place& place, const Place& index,
               const std::function<void(const ir::Instruction&)>& on_write);

}  // namespace runnel
