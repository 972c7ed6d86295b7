#include "runtime/support/files.hpp"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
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

namespace fs = std::filesystem;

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

/// The links in /proc stand for open descriptors, whatever name they show.
bool is_descriptor(const fs::path& link) {
  struct statfs system {};
  return statfs(link.has_parent_path() ? link.parent_path().c_str() : ".", &system) == 0 &&
         system.f_type == PROC_SUPER_MAGIC;
}

/// Is itself a link only for a descriptor or a cycle.
fs::path end_of_links(fs::path path) {
  constexpr int kMostLinks = 40;  // As the kernel follows.
  std::error_code missing;
  for (int i = 0; i < kMostLinks && fs::is_symlink(path, missing) && !is_descriptor(path); ++i) {
    path = path.parent_path() / fs::read_symlink(path, missing);
  }
  return path;
}

}  // namespace

std::string read_file(const std::string& path) { return read_file_start(path, std::string::npos); }

std::string read_file_start(const std::string& path, std::size_t most) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) {
    fail("read", path, errno);
  }
  std::string contents;
  std::array<char, 1 << 13> chunk{};
  while (const std::size_t count =
             std::fread(chunk.data(), 1, std::min(chunk.size(), most - contents.size()), file.get())) {
    contents.append(chunk.data(), count);
  }
  if (std::ferror(file.get()) != 0) {
    fail("read", path, errno);
  }
  return contents;
}

void write_file(const std::string& path, std::string_view contents) {
  const fs::path target = end_of_links(path);
  std::error_code ignored;
  const fs::file_status old = fs::symlink_status(target, ignored);
  if (exists(old) && !is_regular_file(old)) {
    if (!write_in_place(path, contents)) {
      fail("write", path, errno);
    }
    return;
  }
  static std::atomic<unsigned> serial = 0;
  const fs::path partial =
      target.parent_path() / fmt::format(".runnel-text-{}-{}.partial", getpid(), serial++);
  const bool written = write_in_place(partial, contents);
  if (written && exists(old)) {
    fs::permissions(partial, old.permissions() & fs::perms::all, ignored);
  }
  if (!written || std::rename(partial.c_str(), target.c_str()) != 0) {
    const int code = errno;
    unlink(partial.c_str());
    fail("write", path, code);
  }
}

}  // namespace runnel
