#include "runtime/support/key.hpp"

#include <xxhash.h>

namespace runnel {

std::uint64_t Key::digest() const { return digest_of(bytes_); }

std::uint64_t digest_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace runnel
