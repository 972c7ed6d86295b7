#pragma once

#include <string>
#include <string_view>

#include "backends/gl/context/state.hpp"
#include "backends/shader/spirv.hpp"

namespace runnel::gl {

/// A linked GL program, from the disk cache where it can be. It is made and destroyed with its context
/// current.
class LinkedProgram {
 public:
  /// `source` is a whole fragment or compute shader. A fragment shader gets the `vertex` shader, or else one
  /// that covers the viewport and passes nothing on. Throws DeviceError with the driver's log.
  LinkedProgram(State& state, Stage stage, std::string_view source, Shaders form,
                std::string_view vertex = {});
  LinkedProgram(const LinkedProgram&) = delete;
  LinkedProgram& operator=(const LinkedProgram&) = delete;
  ~LinkedProgram() { state_.names.delete_program(name_); }

  [[nodiscard]] GLuint name() const { return name_; }
  void use() const { state_.bindings.use_program(name_); }
  /// -1 if the driver has dropped the uniform, and for every name in a SPIR-V program.
  [[nodiscard]] GLint uniform_location(const char* uniform) const {
    return state_.gl().GetUniformLocation(name_, uniform);
  }
  /// For a SPIR-V program: the location that a uniform was declared at, or -1 if the driver has dropped it.
  [[nodiscard]] GLint surviving_location(GLint declared) const;

 private:
  void attach(Stage stage, std::string_view source, Shaders form) const;
  void link() const;
  /// Returns false, and leaves an empty program, if the driver does not take the entry.
  [[nodiscard]] bool load_binary(std::string_view entry);
  /// The binary's format, then its bytes; "" if the driver gives none.
  [[nodiscard]] std::string binary() const;

  State& state_;
  GLuint name_;
};

}  // namespace runnel::gl
