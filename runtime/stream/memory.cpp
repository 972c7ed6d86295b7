#include "runtime/stream/memory.hpp"

#include <algorithm>

namespace runnel {

Allocation allocate(Memory& memory, const Layout& layout) {
  Allocation allocation{.layout = layout};
  if (ShapedMemory* const shaped = memory.shaped()) {
    allocation.slabs.push_back(shaped->allocate_whole(layout));
    return allocation;
  }
  allocation.slabs.reserve(layout.planes.size() * layout.slab_count());
  for (std::size_t plane = 0; plane < layout.planes.size(); ++plane) {
    for (std::int32_t left = layout.height; left > 0; left -= layout.slab_height) {
      allocation.slabs.push_back(memory.allocate({layout.storage, layout.texel_bytes(plane), layout.width,
                                                  std::min(left, layout.slab_height), layout.staging}));
    }
  }
  return allocation;
}

}  // namespace runnel
