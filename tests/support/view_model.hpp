#pragma once

#include <cstdint>
#include <runnel/stream.hpp>
#include <string>
#include <vector>

#include "tests/support/random.hpp"

namespace runnel::test {

/// A view beside a plain list of where its elements are.
struct ModelledView {
  AnyStream view;
  std::vector<std::size_t> places;  ///< In the stream, in the C order of both.
  std::string story;                ///< How it was made.
};

/// The result of some random slices, permutations, reshapes and reversals.
[[nodiscard]] ModelledView random_view(const AnyStream& stream, Random& random, int changes);

}  // namespace runnel::test
