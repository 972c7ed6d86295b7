#pragma once

// Computes several neighbours along x in one run of a kernel. What they have in common, fetches
// and whole loops included, is done once; where they part ways, both ways run under masks. For two:
//
//   w = weight[i];                    w = weight[i];
//   if (a[x] > 0)          becomes    s0 = select(a[x] > 0, s0 + w, s0);
//     s += w;                         s1 = select(a[x + 1] > 0, s1 + w, s1);
//
// Every loop that comes out changes nothing before its test, which may take one more pass. llvmpipe
// in Mesa 22 goes on computing for lanes that have left a loop, and so can spoil a value that was
// stored between the loop's head and its exit.

#include <functional>
#include <optional>
#include <vector>

#include "runtime/ir/builder.hpp"

namespace runnel::ir {

struct Widening {
  /// One kBool per element: whether it exists. The others never keep a loop running.
  std::vector<Value> exists;
  /// Runs of an innermost loop's body per exit test, where the elements leave it one by one.
  int masked_unroll = 1;
  /// The same for the innermost loops that all elements leave together.
  int shared_unroll = 1;
};

/// The `bits` of a kGather that is offered for rewriting, if its x rises by one from each element to the
/// next.
inline constexpr std::uint64_t kConsecutive = 1;

/// As Rewrite, for one of the elements.
using ElementRewrite = std::function<std::optional<Value>(const Instruction&, int element)>;

/// Appends the code for all the elements. With more than one, `source` has no scatter or group.
/// If it has arrays, the copy must not stand inside a loop.
void widen(Builder& builder, const Kernel& source, const Widening& widening, const ElementRewrite& rewrite);

/// What decides whether widening a kernel pays.
struct LoopTraits {
  bool diverges = false;        ///< Neighbours may leave some loop at different times.
  bool shares_gathers = false;  ///< Some loop gathers the same element for all neighbours.
};

[[nodiscard]] LoopTraits loop_traits(const Kernel& kernel);

}  // namespace runnel::ir
