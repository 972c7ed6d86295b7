#include "runtime/support/key.hpp"

#include <xxhash.h>

namespace runnel {

std::uint64_t Key::digest() const { return XXH3_64bits(bytes_.data(), bytes_.size()); }

}  // namespace runnel
