#pragma once

#include <set>
#include <vector>

#include "runtime/plan/contents.hpp"

namespace runnel {

/// Keeps track of where each stream's present value is: in its allocation, a mirror or a foreign form.
class Residency {
 public:
  explicit Residency(Runner& runner) : runner_(runner) {}

  /// The stream's allocation. If it had none, a new one of zeros or of its mirror's elements.
  const Allocation& materialize(Contents& contents);
  /// For those who write to a stream's allocation themselves.
  void note_written(const View& view);
  /// For those who give a stream a foreign form, so that `drop_foreign_copies` finds it.
  void note_foreign(const std::shared_ptr<Contents>& contents);
  void drop_foreign_copies();
  /// Brings the mirrors of the streams that were written up to date. Returns those for which that
  /// failed, which now hold the failure.
  std::vector<std::shared_ptr<Failure>> store_mirrors() noexcept;

 private:
  Runner& runner_;
  std::vector<std::shared_ptr<Contents>> stale_mirrors_;
  std::set<std::weak_ptr<Contents>, std::owner_less<>> with_foreign_;
  std::size_t live_with_foreign_ = 0;  ///< When those that had expired were last removed.
};

}  // namespace runnel
