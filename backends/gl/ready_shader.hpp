#pragma once

#include <vector>

#include "backends/gl/chunk.hpp"
#include "backends/gl/codegen/shader_kernel.hpp"
#include "backends/gl/shader.hpp"

namespace runnel::gl {

/// One variant of a kernel, compiled, and the knowledge of how to feed it.
class ReadyShader {
 public:
  /// Throws DeviceError if it needs more bindings than the device has.
  ReadyShader(State& state, const ir::Kernel& kernel, const Variant& variant, Shaders form);

  /// Makes it current, with its words and all its streams. `flag` is for LoopGuard::kFlag.
  void bind(const ChunkView& view, const GlSlab* flag);

 private:
  void set_words(const ChunkView& view);

  State& state_;
  ShaderKernel shader_;
  LinkedProgram program_;
  GLint words_location_ = 0;
  std::vector<std::uint32_t> words_;  ///< As the program has them.
  std::vector<GlSlab*> targets_;
};

}  // namespace runnel::gl
