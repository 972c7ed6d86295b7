#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "backends/gl/objects/linked_program.hpp"
#include "backends/gl/raw/rewrite.hpp"
#include "backends/gl/run/driver.hpp"
#include "runtime/execute/device_state.hpp"
#include "runtime/plan/pass_kernel.hpp"

namespace runnel::gl {

/// What the handles to one raw shader share.
struct RawShader {
  explicit RawShader(RawSource read);

  [[nodiscard]] static Shader handle(RawSource read);

  RawSource source;
  RawInterface interface;
  std::vector<ShaderParameter> parameters;
  Key key;  ///< The same for shaders that give the same program.
  /// Tells the queue how a launch uses its streams. Its parameters are those of `interface` in `streams`.
  PassKernelRef stand_in;
  std::vector<std::size_t> streams;

  /// The driver of a device that has compiled it before; else compiles it there. Throws DeviceError.
  [[nodiscard]] GlDriver& ready_on(const std::shared_ptr<detail::DeviceState>& device) const;

 private:
  mutable std::mutex mutex_;
  mutable std::vector<std::pair<std::weak_ptr<detail::DeviceState>, GlDriver*>> devices_;
};

/// A raw shader on one device. Every member needs the driver entered.
class RawProgram {
 public:
  /// Throws DeviceError if the device lacks something or its compiler objects.
  RawProgram(GlDriver& driver, const RawShader& shader);

  [[nodiscard]] static std::shared_ptr<RawProgram> of(GlDriver& driver, const RawShader& shader);

  [[nodiscard]] shader::LoopGuard guard() const { return guard_; }

  /// Makes it current. `numbers` has the bits of each uniform's numbers, by parameter.
  void use(const RawInterface& interface, std::span<const std::vector<std::uint64_t>> numbers);
  void set_probing(bool probing) const;

 private:
  void fill_uniform_block(const RawInterface& interface, std::size_t index,
                          std::span<const std::vector<std::uint64_t>> numbers);

  GlDriver& driver_;
  shader::LoopGuard guard_;
  std::unique_ptr<LinkedProgram> program_;
  std::vector<GLint> locations_;  ///< By parameter.
  GLint guard_location_ = -1;
  std::vector<std::unique_ptr<Slab>> uniform_blocks_;  ///< By block.
};

}  // namespace runnel::gl
