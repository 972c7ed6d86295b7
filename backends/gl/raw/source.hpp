#pragma once

// A user's GLSL after shaderc has followed its includes and checked it.

#include <cstdint>
#include <optional>
#include <runnel/shader.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "backends/shader/spirv.hpp"

namespace runnel::gl {

using shader::Stage;

struct RawSource {
  std::string name;
  Stage stage = Stage::kFragment;
  std::string extensions{};            ///< Its `#extension` lines.
  std::string body{};                  ///< With no macro, comment, `#version`, `#extension` or `#line` left.
  std::vector<std::string> origins{};  ///< "file:line" for each line of the body.
  std::vector<std::uint32_t> spirv{};
  std::string warnings{};

  /// A compiler's log about `head` followed by the body, with the original files and lines.
  [[nodiscard]] std::string locate(std::string_view log, std::string_view head) const;
};

/// By the name's ending, in any letter case.
[[nodiscard]] std::optional<ShaderStage> stage_of_file(const std::string& path);

/// Asks the disk cache first. Throws CompileError.
[[nodiscard]] RawSource read_raw_source(Stage stage, std::string_view text, const CompileOptions& options);

/// Makes a driver take the block layouts that SPIR-V does and, in GLSL ES of this version (0 for desktop
/// GLSL), compute with full precision unless the shader says otherwise.
[[nodiscard]] std::string default_qualifiers(int es_version, bool storage_blocks);

}  // namespace runnel::gl
