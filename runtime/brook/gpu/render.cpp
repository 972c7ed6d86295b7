// Streams as textures that the program draws with.

#include <fmt/format.h>

#include <cstdint>
#include <runnel/gl.hpp>

#include "runtime/brook/gpu/failure.hpp"
#include "runtime/brook/gpu/stream.hpp"
#include "runtime/brook/runtime.hpp"

namespace runnel::bridge {
namespace {

constexpr unsigned int kRectangleTexture = 0x84F5;

void update_texture(GpuStream& state, unsigned int field) {
  gl::Channels channels;
  for (unsigned int i = 0; i <= field; ++i) {
    channels = {channels.first + channels.count, to_field(state.element.fields[i]).width};
  }
  state.textures[field] =
      is_in_programs_context(state.stream.device())
          ? gl::as_texture(state.stream.whole(), kRectangleTexture, channels)
          : gl::copy_to_rectangle_texture(state.stream.whole(), state.textures[field], channels);
}

}  // namespace
}  // namespace runnel::bridge

namespace brook {
inline namespace gpu {

using namespace runnel::bridge;

void* StreamInterface::getIndexedFieldRenderData(unsigned int field) {
  return guarded([&]() -> void* {
    if (field >= getFieldCount()) {
      throw runnel::ArgumentError(fmt::format("the stream has no field {}", field));
    }
    if (isCPU()) {
      return nullptr;
    }
    GpuStream& state = state_of(this);
    state.textures.resize(getFieldCount());
    if (state.textures[field] == 0) {
      update_texture(state, field);
    }
    return reinterpret_cast<void*>(std::uintptr_t{state.textures[field]});
  });
}

void StreamInterface::synchronizeRenderData() {
  guarded([&] {
    GpuStream& state = state_of(this);
    for (unsigned int field = 0; field < state.textures.size(); ++field) {
      if (state.textures[field] != 0) {
        update_texture(state, field);
      }
    }
  });
}

// A device never leaves its own context current, so there is none to release or to take.
void unbind() { finish(); }
void bind() {}

}  // namespace gpu
}  // namespace brook
