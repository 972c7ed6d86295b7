#pragma once

#include <cstdint>

#include "runtime/plan/launch.hpp"
#include "runtime/stream/arrangement.hpp"

namespace runnel {

enum class ViewMove : std::uint8_t {
  kRead,     ///< Each element of the box gathers its own from the stream.
  kScatter,  ///< Each element of the box is scattered to the stream.
  kMerge,    ///< Each element of the view's bounds takes its own from the box, if it has one there.
};

/// A launch, still without a backend, that moves bits between a view of `stream` and a box of the view's
/// shape. It takes the elements for `type`, which has their size.
[[nodiscard]] Launch view_move(PassKernels& kernels, ViewMove move, const Arrangement& arrangement,
                               const std::shared_ptr<Contents>& stream, const View& box,
                               const ElementType& type);

}  // namespace runnel
