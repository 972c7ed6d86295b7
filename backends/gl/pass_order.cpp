#include "backends/gl/pass_order.hpp"

#include <algorithm>

namespace runnel::gl {

bool PassOrder::conflicts_with(const std::vector<StorageUse>& uses) const {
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

}  // namespace runnel::gl
