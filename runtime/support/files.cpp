#include "runtime/support/files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <runnel/error.hpp>
#include <system_error>

namespace runnel {
namespace {

[[noreturn]] void fail(std::string_view action, const std::string& path, int code) {
  throw Error(fmt::format("cannot {} '{}': {}", action, path, std::generic_category().message(code)));
}

/// Sets errno if it fails.
bool write_in_place(const std::string& path, std::string_view contents) {
  std::FILE* file = std::fopen(path.c_str(), "wbe");
  if (file == nullptr) {
    return false;
  }
  const bool written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
  return std::fclose(file) == 0 && written;
}

}  // namespace

std::string read_file(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) {
    fail("read", path, errno);
  }
  std::string contents;
  std::array<char, 1 << 16> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    contents.append(chunk.data(), count);
  }
  if (std::ferror(file.get()) != 0) {
    fail("read", path, errno);
  }
  return contents;
}

void write_file(const std::string& path, std::string_view contents) {
  std::error_code missing;
  if (const auto status = std::filesystem::symlink_status(path, missing);
      exists(status) && !is_regular_file(status)) {
    if (!write_in_place(path, contents)) {
      fail("write", path, errno);
    }
    return;
  }
  static std::atomic<unsigned> serial = 0;
  const std::string partial = fmt::format("{}.{}-{}.partial", path, getpid(), serial++);
  if (!write_in_place(partial, contents) || std::rename(partial.c_str(), path.c_str()) != 0) {
    const int code = errno;
    unlink(partial.c_str());
    fail("write", path, code);
  }
}

}  // namespace runnel
