#pragma once

// Finds the files that a raw shader includes, by the rules of the kernel language.

#include <cstddef>
#include <deque>
#include <runnel/module.hpp>
#include <string>
#include <string_view>

namespace runnel::gl {

/// shaderc knows a file only by its number here, so no path has to survive its preprocessor.
class ShaderFiles {
 public:
  struct File {
    std::string path;
    std::string text;       ///< Ready for shaderc.
    std::string version{};  ///< What followed its `#version`, which `text` lacks.
    std::string request{};  ///< The arguments of the `include` that found it.
    std::string stray{};    ///< The error for its first character that GLSL lacks, if it has one.
    bool quoted = false;
    std::size_t parent = 0;
    bool once = false;
  };

  static constexpr std::size_t kMain = 0;
  static constexpr std::size_t kPreamble = 1;

  ShaderFiles(std::string_view text, const CompileOptions& options);

  /// Adds the file that a directive in file `parent` asks for. Throws CompileError, showing the chain.
  const File& include(const std::string& request, bool quoted, std::size_t parent);

  /// shaderc names no stray character, so this goes before what it says of a failure. Often empty.
  [[nodiscard]] std::string stray_errors() const;

  [[nodiscard]] const std::deque<File>& all() const { return files_; }

 private:
  [[nodiscard]] File find(std::string name, bool quoted, std::size_t parent) const;
  /// "a -> b", from the main file down to this one.
  [[nodiscard]] std::string chain(std::size_t file) const;
  void require_no_cycle(const File& file) const;

  const CompileOptions& options_;
  std::deque<File> files_;
};

}  // namespace runnel::gl
