#include "runtime/support/files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <runnel/error.hpp>
#include <system_error>

namespace runnel {
namespace {

[[noreturn]] void fail(std::string_view action, const std::string& path, int code) {
  throw Error(fmt::format("cannot {} '{}': {}", action, path, std::generic_category().message(code)));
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
  static std::atomic<unsigned> serial = 0;
  const std::string partial = fmt::format("{}.{}-{}.partial", path, getpid(), serial++);
  std::FILE* file = std::fopen(partial.c_str(), "wbe");
  if (file == nullptr) {
    fail("write", path, errno);
  }
  const bool written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
  if (std::fclose(file) != 0 || !written || std::rename(partial.c_str(), path.c_str()) != 0) {
    const int code = errno;
    unlink(partial.c_str());
    fail("write", path, code);
  }
}

}  // namespace runnel
