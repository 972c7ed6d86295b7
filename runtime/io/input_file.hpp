#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include "runtime/io/stored.hpp"

namespace runnel::io {

/// A file or a pipe, read once from its start. Throws FileError with the system's reason.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  /// Appends `count` bytes, or all that are left. Takes memory only for bytes that exist.
  void append_to(Bytes& bytes, std::uint64_t count);

  /// Unknown for a pipe.
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const { return left_; }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::optional<std::uint64_t> left_;
};

}  // namespace runnel::io
