#include <algorithm>
#include <runnel/overlap.hpp>

#include "runtime/launch/access.hpp"

namespace runnel {

bool overlap(const AnyStream& a, const AnyStream& b) {
  bool common = detail::Access::state(a).contents == detail::Access::state(b).contents;
  for (int axis = 0; common && axis < a.shape().rank(); ++axis) {
    common = std::max(a.origin()[axis], b.origin()[axis]) <
             std::min(a.origin()[axis] + a.shape()[axis], b.origin()[axis] + b.shape()[axis]);
  }
  return common;
}

}  // namespace runnel
