// Streams as textures that the program draws with.

#include "runtime/brook/gpu/stream.hpp"

namespace brook::gpu {

// A private device never leaves its context current, so there is only the work to finish.
void unbind() { finish(); }
void bind() {}

}  // namespace brook::gpu
