#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/stored.hpp"

namespace runnel::io {

/// The file that writing to `path` replaces or creates, at the end of any links.
/// Throws FileError, with the name, if it cannot be written.
[[nodiscard]] std::string writable_target(const std::string& path);

/// Throws FileError, with the name, unless the ending of `path` gives a format for such elements.
void require_savable(const std::string& path, const ElementType& type, const Shape& shape);

/// The contents that `save_bytes` would give the file.
[[nodiscard]] std::string encode(const std::string& path, const Elements& elements, SaveOptions options);

/// Files that are replaced all together or not at all. Links stay links, and files keep their
/// permissions. Throws FileError, with the name.
class OutputFiles {
 public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();

  /// Writes a hidden file beside the target.
  void add(const std::string& path, std::string contents);

  /// Puts every file in place or, if one fails, puts the others back. What a pipe has taken stays taken.
  void commit();

 private:
  struct Pending {
    std::string path;
    std::string target;
    std::string partial{};   ///< Empty for a pipe or a device.
    std::string contents{};  ///< Of a pipe or a device.
    bool existed = false;
    bool exchanged = false;  ///< `partial` holds the old file.
  };

  static bool install(Pending& file);
  static void take_back(const Pending& file);

  std::vector<Pending> files_;
};

}  // namespace runnel::io
