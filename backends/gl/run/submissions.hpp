#pragma once

// Keeps the work between two flushes within a shader::WorkBound. Where the cuts fall changes no bit of a
// result.

#include <map>
#include <optional>

#include "backends/gl/context/state.hpp"
#include "runtime/backend/driver.hpp"

namespace runnel::gl {

/// The bound for a stage that does `rate` operations a second. It is never below `least`.
[[nodiscard]] shader::WorkBound widened(const shader::WorkBound& least, double rate);

/// A kernel's work, which is estimated again only if a pass may run its loops differently.
class WorkEstimate {
 public:
  explicit WorkEstimate(const ir::Kernel& kernel) : kernel_(kernel) {}
  [[nodiscard]] double of_element(const Pass& pass);

 private:
  const ir::Kernel& kernel_;
  bool has_loops_ = kernel_.contains(ir::Op::kLoop);
  double work_ = 0;
  std::vector<std::uint64_t> constants_;
  Coordinates domain_{};
};

class Submissions {
 public:
  /// Comes before each draw or dispatch. Flushes what came earlier if the two together would pass the bound.
  void admit(const State& state, const shader::WorkBound& bound, double work);

  std::map<Backend, std::optional<double>> rates;  ///< For `widened`, once they have been measured.

 private:
  double waiting_ = 0;
};

}  // namespace runnel::gl
