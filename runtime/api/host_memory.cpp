#include <runnel/capabilities.hpp>
#include <runnel/host_memory.hpp>
#include <runnel/mapping.hpp>

#include "runtime/calls/access.hpp"
#include "runtime/execute/transfers.hpp"

namespace runnel {

HostMemory pin_to_host(const AnyStream& stream) {
  const detail::StreamState& state = detail::Access::state(stream);
  const auto lock = state.device->lock();
  if (!capabilities(stream.device()).host_memory) {
    throw ArgumentError("this device's streams do not lie in host memory; download the stream instead");
  }
  if (!stream.is_box() || stream.shape() != state.contents->shape || state.over_host_memory) {
    throw ArgumentError("only a whole stream in the device's own memory can be pinned");
  }
  if (stream.size() == 0) {
    return {};
  }
  HostMemory memory{map_read_write(stream).data(), stream.device().stream(stream.type(), stream.shape())};
  auto& kept = detail::Access::state(memory.owner).contents->allocation;
  kept = std::move(state.contents->allocation);
  try {
    state.device->transfers().host_arrays().add(state.contents, memory.data, true);
  } catch (...) {
    state.contents->allocation = std::move(kept);
    throw;
  }
  detail::Access::note_host_memory(stream);
  return memory;
}

}  // namespace runnel
