#pragma once

// The text of one generated function as it grows, and the names of values in it.

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/ir/analysis/divergence.hpp"

namespace runnel::cpu {

/// A value in which elements differ is held in several vectors, whose operations overlap in the
/// processor. One line stands for all of them: it is written once for each, with its number in
/// place of every `@`.
class Writer {
 public:
  Writer(const ir::Kernel& kernel, const ir::Divergence& divergence, int vectors)
      : kernel_(kernel), divergence_(divergence), vectors_(vectors) {}

  [[nodiscard]] const ir::Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const ir::Divergence& divergence() const { return divergence_; }

  [[nodiscard]] static std::string_view scalar_type(ir::Type type);
  [[nodiscard]] static std::string_view vector_type(ir::Type type);

  /// The name of a value that has a stride.
  [[nodiscard]] static std::string scalar(ir::Value value) { return fmt::format("v{}", value); }
  /// Any value, as vector number `@`.
  [[nodiscard]] std::string lanes(ir::Value value) const;
  /// A value's own name and type, whether scalar or vector.
  [[nodiscard]] std::string name(ir::Value value) const;
  [[nodiscard]] std::string_view type(ir::Value value) const;
  /// The pattern for each vector, with `separator` between them.
  [[nodiscard]] std::string joined(std::string_view pattern, std::string_view separator) const;

  template <typename... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    write(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  /// Declares without an initialiser, so that the jump back to a barrier may pass it.
  void declare(std::string_view type, std::string_view name, std::string_view expression) {
    line("{0} {1}; {1} = {2};", type, name, expression);
  }
  void define(ir::Value value, std::string_view expression) { declare(type(value), name(value), expression); }
  /// Adds a member to the thread's workspace, which the code calls `work`.
  void reserve(std::string_view declaration) {
    workspace_ += fmt::format("  alignas(64) {};\n", declaration);
  }

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::string& workspace() const { return workspace_; }

 private:
  void write(std::string_view pattern);

  const ir::Kernel& kernel_;
  const ir::Divergence& divergence_;
  int vectors_;
  int depth_ = 0;
  std::string text_;
  std::string workspace_;
};

}  // namespace runnel::cpu
