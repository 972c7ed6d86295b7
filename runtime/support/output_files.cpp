#include "runtime/support/output_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <runnel/error.hpp>

namespace runnel {
namespace {

namespace fs = std::filesystem;

void require_written(const std::string& path, int code) {
  if (code != 0) {
    throw Error(fmt::format("cannot write '{}': {}", path, std::generic_category().message(code)));
  }
}

/// Gives 0, or the system's error.
int write_and_close(int descriptor, std::initializer_list<std::string_view> contents, bool to_disk) {
  int code = descriptor < 0 ? errno : 0;
  for (std::string_view rest : contents) {
    while (code == 0 && !rest.empty()) {
      if (const ssize_t count = write(descriptor, rest.data(), rest.size()); count >= 0) {
        rest.remove_prefix(count);
      } else if (errno != EINTR) {
        code = errno;
      }
    }
  }
  if (code == 0 && to_disk && fsync(descriptor) != 0 && errno != EINVAL) {
    code = errno;
  }
  return close(descriptor) != 0 && code == 0 ? errno : code;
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

bool is_written_through(const std::string& path) {
  std::error_code missing;
  const fs::file_status status = fs::symlink_status(end_of_links(path), missing);
  return exists(status) && !is_regular_file(status);
}

}  // namespace

PendingFile::~PendingFile() {
  if (!partial_.empty()) {
    unlinkat(folder_, partial_.c_str(), 0);
  }
}

int PendingFile::write(std::string_view prefix, std::initializer_list<std::string_view> contents, mode_t mode,
                       bool replaces) {
  static std::atomic<unsigned> serial = 0;
  replaces_ = replaces;
  for (;;) {
    std::string name = fmt::format("{}{}-{}.partial", prefix, getpid(), serial++);
    const int descriptor = openat(folder_, name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor >= 0) {
      partial_ = std::move(name);
      if (replaces) {
        fchmod(descriptor, mode);
      }
      return write_and_close(descriptor, contents, replaces);
    }
    if (errno != EEXIST) {
      return errno;
    }
  }
}

bool PendingFile::exchange() const {
  return renameat2(folder_, partial_.c_str(), folder_, target_.c_str(), RENAME_EXCHANGE) == 0;
}

int PendingFile::install() {
  exchanged_ = replaces_ && exchange();
  return exchanged_ || renameat(folder_, partial_.c_str(), folder_, target_.c_str()) == 0 ? 0 : errno;
}

void PendingFile::take_back() {
  exchanged_ = exchanged_ && !exchange();
  if (!replaces_) {
    unlinkat(folder_, target_.c_str(), 0);
  }
}

std::string writable_target(const std::string& path) {
  std::error_code error;
  require_written(path, fs::is_directory(path, error) ? EISDIR : 0);
  require_written(path, access(path.c_str(), W_OK) == 0 || errno == ENOENT ? 0 : errno);
  if (is_written_through(path)) {
    return path;
  }
  const fs::path target = end_of_links(fs::absolute(path, error));
  const fs::path folder = fs::canonical(target.parent_path(), error);
  require_written(path, error.value());
  require_written(path, access(folder.c_str(), W_OK | X_OK) == 0 ? 0 : errno);
  return folder / target.filename();
}

void OutputFiles::add(const std::string& path, std::string contents) {
  const std::string target = writable_target(path);
  if (is_written_through(path)) {
    written_through_.emplace_back(path, std::move(contents));
    return;
  }
  struct stat old {};
  const bool exists = stat(target.c_str(), &old) == 0;
  PendingFile& file =
      files_.emplace_back(std::piecewise_construct, std::tuple(path), std::tuple(AT_FDCWD, target)).second;
  require_written(path, file.write(fs::path(target).replace_filename(".runnel-").string(), {contents},
                                   exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE, exists));
}

void OutputFiles::commit() {
  for (const auto& [path, contents] : written_through_) {
    require_written(path,
                    write_and_close(open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC), {contents}, false));
  }
  for (auto next = files_.begin(); next != files_.end(); ++next) {
    if (const int code = next->second.install(); code != 0) {
      for (auto done = next; done != files_.begin();) {
        (--done)->second.take_back();
      }
      require_written(next->first, code);
    }
  }
}

}  // namespace runnel
