#include "runtime/backend/pool.hpp"

#include <algorithm>
#include <runnel/error.hpp>

namespace runnel {
namespace {

/// Enough for the temporaries of reductions and view writes, whatever else happens.
constexpr std::int64_t kAlwaysKeptBytes = std::int64_t{32} << 20;
constexpr std::int64_t kMostRecurringPerLent = 8;
constexpr std::size_t kMaxSpareCount = 128;

std::int64_t bytes_of(const Allocation& allocation) {
  std::int64_t bytes = 0;
  for (const std::unique_ptr<Slab>& slab : allocation.slabs) {
    bytes += slab->shape().bytes();
  }
  return bytes;
}

}  // namespace

void Pool::GiveBack::operator()(Allocation* allocation) const noexcept {
  const std::unique_ptr<Allocation> owned(allocation);
  const std::lock_guard lock(pool->mutex_);
  pool->lent_bytes_ -= lent_bytes;
  if (!reusable) {
    pool->retired_.push_back(std::move(*owned));
    return;
  }
  pool->spare_.push_front(std::move(*owned));
  pool->spare_bytes_ += lent_bytes;
}

Pool::Loan Pool::take(const Layout& layout) {
  return take(layout, [&] { return allocate(memory_, layout); });
}

Pool::Loan Pool::take(const Layout& layout, const std::function<Allocation()>& make) {
  auto allocation = std::make_unique<Allocation>();
  std::unique_lock lock(mutex_);
  const auto spare =
      std::find_if(spare_.begin(), spare_.end(), [&](const Allocation& a) { return a.layout == layout; });
  if (spare != spare_.end()) {
    *allocation = std::move(*spare);
    spare_.erase(spare);
    spare_bytes_ -= bytes_of(*allocation);
  } else {
    const auto missed = std::ranges::find(trimmed_, layout, &Trimmed::layout);
    recurring_bytes_ = missed == trimmed_.end() ? 0 : recurring_bytes_ + missed->bytes;
    lock.unlock();
    keep_at_most(kAlwaysKeptBytes);
    try {
      *allocation = make();
    } catch (const DeviceError&) {
      release();
      *allocation = make();
    }
    lock.lock();
  }
  const std::int64_t bytes = bytes_of(*allocation);
  lent_bytes_ += bytes;
  return {allocation.release(), {this, true, bytes}};
}

Pool::Loan Pool::adopt(Allocation allocation) {
  return {new Allocation(std::move(allocation)), {this, false, 0}};
}

void Pool::release() {
  if (free_caches_) {
    free_caches_();
  }
  clear();
}

void Pool::trim() {
  std::unique_lock lock(mutex_);
  recurring_bytes_ = std::min(recurring_bytes_, kMostRecurringPerLent * lent_bytes_);
  const std::int64_t allowance = lent_bytes_ + recurring_bytes_ + kAlwaysKeptBytes;
  if (spare_bytes_ > allowance) {
    trimmed_.clear();
    for (const Allocation& allocation : spare_) {
      trimmed_.push_back({allocation.layout, bytes_of(allocation)});
    }
  }
  lock.unlock();
  keep_at_most(allowance);
}

void Pool::keep_at_most(std::int64_t bytes) {
  std::list<Allocation> doomed;  // Freed after the lock is released.
  const std::lock_guard lock(mutex_);
  doomed.swap(retired_);
  while (spare_bytes_ > bytes || spare_.size() > kMaxSpareCount) {
    spare_bytes_ -= bytes_of(spare_.back());
    doomed.splice(doomed.begin(), spare_, std::prev(spare_.end()));
  }
}

}  // namespace runnel
