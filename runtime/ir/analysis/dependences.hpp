#pragma once

// What each instruction depends on. Followed backwards from the effects, that shows what is needed. Followed
// forwards from the inputs, it shows where elements differ.
//
//   0  store v0 %a
//   1  if %c                  4 depends on a merge of 0 and 2
//   2    store v0 %b          2 depends on %b and on its block 1, which depends on %c
//   3  end_if
//   4  load v0

#include <cstdint>
#include <utility>
#include <vector>

#include "runtime/ir/ir.hpp"

namespace runnel::ir {

/// The first nodes are the instructions, of which kIf and kLoop stand for whether their block runs. Then come
/// the contents of the arrays, and the points where a variable's values merge.
struct Dependences {
  using Node = std::int32_t;

  struct Edge {
    Node user;
    Node source;
  };

  /// A variable's value as it leaves a block that stores to it, enters that block's kElse, or passes a
  /// barrier.
  struct Crossing {
    Value at;
    std::int32_t variable;
    Node value;
  };

  Node nodes = 0;
  std::vector<Edge> edges{};
  std::vector<Crossing> crossings{};
};

/// Following every variable across every barrier takes time, so it has to be asked for.
enum class Barriers : std::uint8_t { kIgnore, kFollow };

[[nodiscard]] Dependences find_dependences(const Kernel& kernel, Barriers barriers = Barriers::kIgnore);

struct Liveness {
  std::vector<bool> needed;  ///< By instruction: whether some effect depends on it.
  /// The place and the variable of each Crossing whose value is needed, sorted.
  std::vector<std::pair<Value, std::int32_t>> crossings;

  [[nodiscard]] bool is_live_across(Value block_or_barrier, std::int32_t variable) const;
};

[[nodiscard]] Liveness find_liveness(const Kernel& kernel, Barriers barriers = Barriers::kIgnore);

}  // namespace runnel::ir
