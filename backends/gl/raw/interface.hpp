#pragma once

// What a raw shader takes, as its SPIR-V tells it, with the bindings and locations that Runnel gives it.

#include <array>
#include <cstdint>
#include <map>
#include <runnel/shader.hpp>
#include <set>
#include <string>
#include <vector>

#include "backends/gl/context/functions.hpp"
#include "backends/gl/raw/source.hpp"

namespace runnel::gl {

struct RawParameter : ShaderParameter {
  std::vector<std::string> aliases{};  ///< Other names that a call may use.
  bool used = false;
  /// A texture or image unit, a draw buffer, or a plain uniform's location in SPIR-V.
  int binding = 0;

  GLenum target = 0;        ///< Of a texture; 0 for a member of a storage block.
  bool any_format = false;  ///< `type` gives only the kind of number.

  int block = -1;            ///< Indexes RawInterface::blocks.
  std::uint32_t offset = 0;  ///< In that block.

  int columns = 1;                       ///< Of a uniform matrix.
  std::vector<std::uint64_t> initial{};  ///< A uniform's numbers if the shader gives them.

  [[nodiscard]] bool is_stream() const { return kind != Kind::kUniform; }
};

struct RawBlock {
  std::string name;
  bool storage = false;  ///< Else it holds uniforms.
  int binding = 0;
  std::uint32_t bytes = 0;  ///< With one element of an array of open length.
  std::vector<std::size_t> members{};
  bool used = false;
};

/// A global variable or block, as the text declares it.
struct RawDeclaration {
  enum class Kind : std::uint8_t { kUniform, kTexture, kBlock, kInput, kOutput };

  Kind kind = Kind::kUniform;
  int binding = 0;
  int location = 0;
};

struct RawInterface {
  std::vector<RawParameter> parameters;
  std::vector<RawBlock> blocks;
  std::map<std::string, RawDeclaration> declarations;
  std::set<std::string> identifiers;  ///< All that the shader defines.
  std::array<std::uint32_t, 3> group_size{1, 1, 1};
  bool has_loops = false;
  bool discards = false;

  // How many of each are taken.
  int samplers = 0;
  int images = 0;
  int storage_blocks = 0;
  int uniform_blocks = 0;
  int outputs = 0;
  int inputs = 0;
  int uniform_locations = 0;

  /// Whether it writes anything but fragment outputs.
  [[nodiscard]] bool stores() const;
};

/// Throws CompileError for a declaration that no stream or host value can supply.
[[nodiscard]] RawInterface reflect(const RawSource& source);

}  // namespace runnel::gl
