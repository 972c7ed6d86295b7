#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/stream/memory.hpp"

namespace runnel {

/// Lends allocations and takes them back, so that a repeated launch allocates nothing.
/// Spare ones never raise the peak: they go before anything new is allocated.
class Pool {
 public:
  /// Returns a loan to its pool. Touches no driver, so it is safe on any thread.
  struct GiveBack {
    Pool* pool;
    bool reusable;
    std::int64_t lent_bytes;
    void operator()(Allocation* allocation) const noexcept;
  };
  using Loan = std::unique_ptr<Allocation, GiveBack>;

  explicit Pool(Memory& memory) : memory_(memory) {}

  /// `free_caches` gives back whatever loans their holders can do without.
  void on_shortage(std::function<void()> free_caches) { free_caches_ = std::move(free_caches); }

  /// Takes charge of slabs that were made elsewhere. They are never lent again: the first `trim` after
  /// the loan ends destroys them.
  [[nodiscard]] Loan adopt(Allocation allocation);

  // These need the driver entered.

  /// The contents are undefined. If the device is out of memory, it calls `release` and tries once more.
  [[nodiscard]] Loan take(const Layout& layout);
  /// The same for storage that only `make` can allocate. No other kind of storage may have this layout.
  [[nodiscard]] Loan take(const Layout& layout, const std::function<Allocation()>& make);
  /// Frees spare allocations until they are in proportion to the lent ones.
  void trim();
  void clear() { keep_at_most(0); }
  /// Frees all storage that no stream needs.
  void release();

 private:
  void keep_at_most(std::int64_t bytes);

  Memory& memory_;
  std::function<void()> free_caches_;
  std::mutex mutex_;
  std::list<Allocation> spare_;  ///< The latest first.
  std::list<Allocation> retired_;
  struct Trimmed {
    Layout layout;
    std::int64_t bytes = 0;
  };
  std::vector<Trimmed> trimmed_;  ///< The spares at the last trim that freed any.
  /// What was needed again after that. A loop's temporaries are then kept, which never raises the peak.
  std::int64_t recurring_bytes_ = 0;
  std::int64_t spare_bytes_ = 0;
  std::int64_t lent_bytes_ = 0;
};

}  // namespace runnel
