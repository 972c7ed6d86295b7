#pragma once

#include <array>
#include <memory>
#include <vector>

#include "backends/gl/raw/program.hpp"
#include "runtime/plan/foreign.hpp"

namespace runnel::gl {

/// A checked call of a raw shader. Its launch's views are those of RawShader::streams.
struct RawLaunch final : ForeignWork {
  void run(Runner& runner, const Launch& launch) const override;

  GlDriver* driver = nullptr;
  std::shared_ptr<const RawShader> shader;
  // These two go by parameter.
  std::vector<std::vector<std::uint64_t>> numbers;
  std::vector<ShaderSampling> sampling;
  /// Work groups, or fragments, x first.
  std::array<std::int32_t, 3> size{};
};

}  // namespace runnel::gl
