#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "runtime/io/stored.hpp"

namespace runnel::io {

/// Bytes that are read once from their start. Throws FileError with the reason.
class Input {
 public:
  virtual ~Input() = default;

  /// Appends `count` bytes, or all that are left. Takes memory only for bytes that exist.
  void append_to(Bytes& bytes, std::uint64_t count);

  /// Unknown for a pipe.
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const { return left_; }

 protected:
  void set_size(std::uint64_t size) { left_ = size; }

 private:
  /// Gives the number of bytes that it has put in `to`, which is 0 only at the end.
  virtual std::size_t read_some(std::span<std::byte> to) = 0;

  std::optional<std::uint64_t> left_;
};

/// A file or a pipe.
class InputFile final : public Input {
 public:
  explicit InputFile(const std::string& path);

  /// Leaves only the `count` bytes that follow the next `skipped`. Not for a pipe.
  void narrow(std::uint64_t skipped, std::uint64_t count);

  [[nodiscard]] int descriptor() const { return fileno(file_.get()); }

 private:
  std::size_t read_some(std::span<std::byte> to) override;

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace runnel::io
