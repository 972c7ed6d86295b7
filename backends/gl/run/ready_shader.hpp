#pragma once

#include <map>
#include <vector>

#include "backends/gl/objects/layered_copy.hpp"
#include "backends/gl/objects/linked_program.hpp"
#include "backends/gl/objects/slab.hpp"
#include "backends/shader/compiler.hpp"

namespace runnel::gl {

using LayeredCopies = std::map<std::size_t, LayeredCopy>;  ///< By parameter.

/// One variant of a kernel, compiled, and the knowledge of how to feed it.
class ReadyShader {
 public:
  ReadyShader(State& state, shader::GeneratedShader generated, Shaders form);

  /// Makes it current, with its words and all its streams. `flag` is for LoopGuard::kFlag.
  void bind(const shader::TileView& view, const LayeredCopies& copies, const GlSlab* flag);
  /// Until the next `bind`, no invocation finds a texel of its own.
  void empty_the_grid();
  /// The slabs that `bind` last bound, apart from layered copies and the flag.
  [[nodiscard]] const std::vector<StorageUse>& uses() const { return uses_; }

 private:
  void set_words(const shader::TileView& view);

  State& state_;
  shader::ShaderKernel shader_;
  LinkedProgram program_;
  GLint words_location_ = 0;
  std::vector<std::uint32_t> words_;  ///< As the program has them.
  std::vector<GlSlab*> targets_;
  std::vector<StorageUse> uses_;
};

}  // namespace runnel::gl
