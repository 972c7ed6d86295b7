#pragma once

// The entry to this layer, which makes shaders and plans for them, and calls no graphics API.
//
//   pass -> plan -> a Variant and a tile for each launch -> lower -> glsl

#include "backends/shader/lower/shader_kernel.hpp"
#include "backends/shader/plan/pass_plan.hpp"

namespace runnel::shader {

struct GeneratedShader {
  ShaderKernel interface;  ///< Its words and resources, without its code.
  std::string glsl;
};

/// One pass kernel, for one stage of one device. Those two must outlive it.
class Compiler {
 public:
  /// Why the kernel cannot run there and what to do about it, or "".
  [[nodiscard]] static std::string refusal(const Target& target, const StageTraits& stage,
                                           const ir::Kernel& kernel);

  Compiler(const Target& target, const StageTraits& stage, const ir::Kernel& kernel);

  /// In the form that its shaders are made from.
  [[nodiscard]] const ir::Kernel& kernel() const { return kernel_; }
  [[nodiscard]] Placement placement() const;

  /// The parameters whose buffers the stage cannot use. A 2D texture has to stand in for each, before `plan`.
  [[nodiscard]] std::vector<std::size_t> needing_textures(const Pass& pass) const;
  [[nodiscard]] PassPlan plan(const Pass& pass, const PlanOptions& options = {}) const {
    return {target_, stage_, kernel_, pass, options};
  }
  /// Throws DeviceError if the variant needs more bindings than the device has.
  [[nodiscard]] GeneratedShader generate(const Variant& variant) const;

  /// The GLSL of a pass's first launch.
  [[nodiscard]] std::string first_shader(const Pass& pass, const PlanOptions& options = {},
                                         const LoopOptions& loops = {}) const;

 private:
  /// Whether one dispatch certainly takes all outputs, so that none reads what an earlier one replaced.
  [[nodiscard]] bool writes_all_at_once() const;

  const Target& target_;
  const StageTraits& stage_;
  ir::Kernel kernel_;
};

}  // namespace runnel::shader
