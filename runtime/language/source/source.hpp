#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::language {

/// Source as decode_text gives it. A backslash after a byte that is not ASCII never continues a comment.
/// Throws CompileError, with the path.
[[nodiscard]] std::string normalize_source(std::string_view path, std::string_view bytes);

/// Whether GCC or Clang would refuse or misread a file unless it went through normalize_source.
[[nodiscard]] bool misleads_c_compilers(std::string_view bytes);

struct Character {
  char32_t code = 0;
  std::size_t length = 0;  ///< In bytes.
};

/// The character that a text starts with, if that is valid UTF-8.
[[nodiscard]] std::optional<Character> first_character(std::string_view text);

/// Where the user would say that something is, which `#line` can change.
struct Position {
  std::string_view file;
  int line = 0;
};

class SourceFile {
 public:
  SourceFile(std::string path, std::string text);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] Position position(std::size_t offset) const;
  /// The line around `offset`, without its end.
  [[nodiscard]] std::string_view line_at(std::size_t offset) const;

  /// Makes the line after the one around `offset` count as `line` of `file`. Offsets must rise.
  void renumber(std::size_t offset, std::string file, int line);

 private:
  struct Marker {
    int first_index = 0;
    std::string file;
    int line = 0;
  };

  [[nodiscard]] int line_index(std::size_t offset) const;

  std::string path_;
  std::string text_;
  std::vector<std::size_t> line_starts_{0};
  std::vector<Marker> markers_;
};

/// A range of bytes in a file.
struct Location {
  const SourceFile* file = nullptr;
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  [[nodiscard]] Position position() const { return file->position(begin); }
  /// From here to the end of `last`, if that comes later in the same file.
  [[nodiscard]] Location through(const Location& last) const {
    return last.file == file && last.end > end ? Location{file, begin, last.end} : *this;
  }
};

}  // namespace runnel::language
