#include "backends/cpu/scratch.hpp"

namespace runnel::cpu {

Scratch::Scratch(Pool* pool, std::int64_t shares,
                 std::int64_t bytes)  // NOLINT(cppcoreguidelines-pro-type-member-init)
    : share_bytes_(ceil_div(bytes, kCacheLine) * kCacheLine) {
  if (shares * share_bytes_ <= std::int64_t{sizeof small_}) {
    return;
  }
  const Coordinates lines{static_cast<std::int32_t>(share_bytes_ / kCacheLine),
                          static_cast<std::int32_t>(shares), 1, 1};
  if (pool == nullptr) {
    data_ = unpooled_.emplace(SlabShape{Storage::kBuffer, kCacheLine, lines[0], lines[1]}).data();
  } else {
    loan_ = pool->take(make_layout(Storage::kBuffer, kHostLimits, lines, kCacheLine, 1));
    data_ = address_of(*loan_, {});
  }
}

}  // namespace runnel::cpu
