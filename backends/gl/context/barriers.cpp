#include "backends/gl/context/barriers.hpp"

#include <algorithm>

#include "backends/gl/context/quirks.hpp"

namespace runnel::gl {

bool Barriers::conflicts_with(const std::vector<StorageUse>& uses) const {
  // A barrier now and then keeps the search short.
  constexpr std::size_t kMostUnordered = 128;
  const auto conflicts = [&](const StorageUse& earlier) {
    return std::ranges::any_of(uses, [&](const StorageUse& later) {
      const bool may_be_same = earlier.is_buffer == later.is_buffer &&
                               (earlier.name == later.name || earlier.has_aliases || later.has_aliases);
      return may_be_same && (earlier.written || later.written);
    });
  };
  return unordered_.size() > kMostUnordered || std::ranges::any_of(unordered_, conflicts);
}

void Barriers::wait_for_draws(std::uint64_t before_fence) const {
  if (before_fence > passed_fence_ && caps_.has(Quirk::kReadsOvertakeDraws)) {
    gl_.Finish();
  }
}

void Barriers::publish_shader_writes() {
  gl_.MemoryBarrier(GL_ALL_BARRIER_BITS);
  queued_work_ = has_unpublished_writes_ = false;
  unordered_.clear();
}

void Barriers::order_launch(const std::vector<StorageUse>& uses) {
  if (conflicts_with(uses)) {
    gl_.MemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT | GL_SHADER_IMAGE_ACCESS_BARRIER_BIT |
                      GL_TEXTURE_FETCH_BARRIER_BIT | GL_FRAMEBUFFER_BARRIER_BIT);
    unordered_.clear();
  }
}

void Barriers::note_storing_launch(const std::vector<StorageUse>& uses) {
  unordered_.insert(unordered_.end(), uses.begin(), uses.end());
  has_unpublished_writes_ = true;
}

void Barriers::order_passes() {
  if (has_unpublished_writes_) {
    publish_shader_writes();
  }
}

// GL does not order a shader's stores after earlier reads of the same memory unless it is told to.
void Barriers::wait_for_queued_work() {
  if (queued_work_) {
    publish_shader_writes();
  }
}

}  // namespace runnel::gl
