#pragma once

#include <runnel/kernel.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace runnel {

struct CompileOptions {
  std::string name = "<source>";  ///< The file name that diagnostics show and includes start from.
  Dialect dialect = Dialect::kBrook;
  std::vector<std::string> defines{};  ///< "NAME" or "NAME=VALUE"
  std::vector<std::string> include_dirs{};
};

/// The kernels of one source text. It belongs to no device.
class RUNNEL_EXPORT Module {
 public:
  /// Throws ArgumentError, listing the kernels that can be launched, if none has this name.
  [[nodiscard]] const Kernel& operator[](std::string_view name) const&;
  [[nodiscard]] Kernel operator[](std::string_view name) const&& { return (*this)[name]; }

  [[nodiscard]] const std::vector<Kernel>& kernels() const { return kernels_; }

  /// The compiler's warnings, rendered; empty if it had none.
  [[nodiscard]] const std::string& warnings() const { return warnings_; }

 private:
  friend struct detail::Access;

  std::vector<Kernel> kernels_;
  std::string warnings_;
};

/// Compiles kernels and the types that they use. Throws CompileError with every diagnostic.
[[nodiscard]] RUNNEL_EXPORT Module compile(std::string_view source, const CompileOptions& options = {});

/// Compiles the kernels of a `.br` file, and ignores its host code. `options.name` is not used.
[[nodiscard]] RUNNEL_EXPORT Module compile_file(const std::string& path, const CompileOptions& options = {});

/// The library's version, such as "0.1.0".
[[nodiscard]] RUNNEL_EXPORT std::string_view version();

}  // namespace runnel
