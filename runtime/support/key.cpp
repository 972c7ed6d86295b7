#include "runtime/support/key.hpp"

#include <xxhash.h>

namespace runnel {

void Key::append_beyond_usual(std::string_view more) {
  if (size_ <= kUsualSize) {
    long_ = bytes();
  }
  long_ += more;
}

std::uint64_t Key::digest() const { return digest_of(bytes()); }

std::uint64_t digest_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace runnel
