#pragma once

// Fragment and compute shaders written in GLSL, called on streams by name.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <runnel/argument.hpp>
#include <runnel/module.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace runnel {

namespace gl {
struct RawShader;
}  // namespace gl

enum class ShaderStage : std::uint8_t { kFragment, kCompute };

/// Something that a shader declares and a call supplies.
struct ShaderParameter {
  enum class Kind : std::uint8_t {
    kUniform,  ///< Takes host values. All the others take a stream.
    kSampler,
    kImage,
    kBuffer,  ///< A member of a storage block.
    kOutput,  ///< Of a fragment shader.
  };

  std::string name;
  Kind kind = Kind::kUniform;
  std::string type_name{};  ///< In GLSL, such as "vec3", "usampler2D" or "Particle[]".
  /// The numbers of one element, with a buffer's own padding. Four for a texture of no stated format.
  ElementType type{};
  int rank = 0;            ///< The axes of a sampler, an image or an output.
  std::size_t length = 0;  ///< The elements of a uniform or a buffer; 0 if it takes any number.
  // What the shader's code does with it, whatever its qualifiers allow.
  bool read = false;
  bool written = false;
  bool required = false;  ///< False if the shader does not use it, or gives it an initial value.
};

/// How `texture()` reads a stream.
struct ShaderSampling {
  enum class Edge : std::uint8_t { kClamp, kRepeat, kMirror };

  bool linear = false;
  Edge edge = Edge::kClamp;

  friend bool operator==(const ShaderSampling&, const ShaderSampling&) = default;
};

/// `{"name", value}`. It keeps a temporary, and borrows a variable.
struct ShaderArgument {
  ShaderArgument(std::string_view called, Argument given, ShaderSampling how = {})
      : name(called), value(std::move(given)), sampling(how) {}

  template <typename T>
  requires(!std::same_as<std::remove_cvref_t<T>, Argument>)
      ShaderArgument(std::string_view called, T&& given, ShaderSampling how = {})
      : ShaderArgument(called, Argument::of(std::forward<T>(given)), how) {}

  std::string name;
  Argument value;
  ShaderSampling sampling;
};

/// A compiled shader. It belongs to no device, and runs on the GL device that holds its streams.
class RUNNEL_EXPORT Shader {
 public:
  /// Checks the arguments, records the launch and returns. A stream that is given under two names is
  /// read through one as it was before the call, whatever is written through the other.
  /// Throws ArgumentError, or DeviceError if the device cannot run it; no stream has then changed.
  void operator()(std::initializer_list<ShaderArgument> arguments) const {
    call(std::span(arguments.begin(), arguments.size()));
  }

  /// The same, for arguments put together at run time.
  void call(std::span<const ShaderArgument> arguments) const;

  /// This shader with an invocation for each element of a shape, rounded up to whole work groups.
  /// Without this, the shape is that of the largest stream that it writes.
  [[nodiscard]] Shader over(const Shape& invocations) const;

  [[nodiscard]] const std::string& name() const&;
  [[nodiscard]] std::string name() const&& { return name(); }
  [[nodiscard]] ShaderStage stage() const;
  [[nodiscard]] const std::vector<ShaderParameter>& parameters() const&;
  [[nodiscard]] std::vector<ShaderParameter> parameters() const&& { return parameters(); }
  /// The compiler's warnings; empty if it had none.
  [[nodiscard]] const std::string& warnings() const&;
  [[nodiscard]] std::string warnings() const&& { return warnings(); }

 private:
  friend struct gl::RawShader;
  Shader() = default;

  std::shared_ptr<const gl::RawShader> state_;
  std::optional<Shape> invocations_;
};

/// Takes the name, defines, preamble, include folders and resolver from `options`.
/// Throws CompileError with the original file and line of each error.
[[nodiscard]] RUNNEL_EXPORT Shader compile_shader(ShaderStage stage, std::string_view source,
                                                  const CompileOptions& options = {});

/// The stage comes from the name, which ends in .frag or .comp, and perhaps then in .glsl.
/// The resolver is asked for the file before the disk is.
[[nodiscard]] RUNNEL_EXPORT Shader compile_shader_file(const std::string& path,
                                                       const CompileOptions& options = {});

}  // namespace runnel
