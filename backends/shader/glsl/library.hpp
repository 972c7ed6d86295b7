#pragma once

#include <set>
#include <string>
#include <string_view>

namespace runnel::shader {

/// GLSL functions that give an operation the IR's meaning where GLSL's own is undefined, different
/// or too inexact. None has a loop, so none spends a driver's budget of loop passes.
class GlslLibrary {
 public:
  /// Adds a function, after those that it calls, and returns its name.
  std::string_view use(std::string_view name);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::set<std::string_view> used_;
  std::string text_;
};

}  // namespace runnel::shader
