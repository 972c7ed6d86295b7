#pragma once

// The user's Brook file, and the values that a command line gives its externs.

#include <optional>
#include <runnel/module.hpp>
#include <string>
#include <vector>

#include "runtime/language/unit.hpp"

namespace runnel::tool {

/// All throw ArgumentError for a request that cannot be met, or CompileError.
class KernelFile {
 public:
  /// Compiles the file and prints its warnings.
  KernelFile(const std::string& path, const CompileOptions& options);

  /// Whether it defines a kernel of this name that returns nothing, as a launch needs.
  [[nodiscard]] bool defines(const std::string& kernel) const;

  /// Takes out of `words` each NAME=VALUE that names an extern and no parameter of the kernel, and gives the
  /// file compiled with those values.
  [[nodiscard]] KernelFile with_externs(const std::string& kernel, std::vector<std::string>& words) const;

  /// The kernel of this name, or the only one if `name` is empty.
  [[nodiscard]] const ir::Kernel& kernel(const std::string& name) const;

  [[nodiscard]] std::vector<std::string> extern_names() const;
  [[nodiscard]] const language::Unit& unit() const { return unit_; }
  [[nodiscard]] const Module& module() const { return module_; }

 private:
  std::string path_;
  language::Unit unit_;
  Module module_;
};

/// The number or vector type that a word such as "float3" names, if any.
[[nodiscard]] std::optional<ElementType> number_type_named(const std::string& word);

/// Whether a command's first word is NAME=VALUE, and so no source file.
[[nodiscard]] bool is_assignment(const std::string& word);

}  // namespace runnel::tool
