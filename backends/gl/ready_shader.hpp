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
  /// The slabs that `bind` last bound, apart from stacks and the flag.
  [[nodiscard]] const std::vector<StorageUse>& uses() const { return uses_; }

 private:
  void set_words(const ChunkView& view);

  State& state_;
  ShaderKernel shader_;
  LinkedProgram program_;
  GLint words_location_ = 0;
  std::vector<std::uint32_t> words_;  ///< As the program has them.
  std::vector<GlSlab*> targets_;
  std::vector<StorageUse> uses_;
};

}  // namespace runnel::gl
