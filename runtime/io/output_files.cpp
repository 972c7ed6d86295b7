#include "runtime/io/output_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

namespace runnel::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_save(const std::string& path, int code) {
  throw FileError(fmt::format("cannot save '{}': {}", path, std::generic_category().message(code)));
}

/// Gives 0, or the system's error.
int write_and_close(int descriptor, std::string_view contents, bool to_disk) {
  int code = 0;
  while (code == 0 && !contents.empty()) {
    if (const ssize_t count = write(descriptor, contents.data(), contents.size()); count >= 0) {
      contents.remove_prefix(count);
    } else if (errno != EINTR) {
      code = errno;
    }
  }
  if (code == 0 && to_disk && fsync(descriptor) != 0 && errno != EINVAL) {
    code = errno;
  }
  return close(descriptor) != 0 && code == 0 ? errno : code;
}

bool exchange_files(const std::string& a, const std::string& b) {
  return renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
}

}  // namespace

std::string writable_target(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode) || access(path.c_str(), W_OK) != 0) {
      cannot_save(path, S_ISDIR(status.st_mode) ? EISDIR : errno);
    }
    if (!S_ISREG(status.st_mode)) {
      return path;
    }
  } else if (errno != ENOENT) {  // A cycle of links ends here.
    cannot_save(path, errno);
  }
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  while (fs::is_symlink(target, error)) {
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  const fs::path folder = fs::canonical(target.parent_path(), error);
  if (error || access(folder.c_str(), W_OK | X_OK) != 0) {
    cannot_save(path, error ? error.value() : errno);
  }
  return folder / target.filename();
}

OutputFiles::~OutputFiles() {
  for (const Pending& file : files_) {
    if (!file.partial.empty()) {
      unlink(file.partial.c_str());
    }
  }
}

void OutputFiles::add(const std::string& path, std::string contents) {
  constexpr mode_t kAnyoneMayWrite = 0666;
  Pending& file = files_.emplace_back(Pending{path, writable_target(path)});
  struct stat old {};
  file.existed = stat(file.target.c_str(), &old) == 0;
  if (file.existed && !S_ISREG(old.st_mode)) {
    file.contents = std::move(contents);
    return;
  }
  static std::atomic<unsigned> serial = 0;
  const mode_t mode = file.existed ? old.st_mode & ACCESSPERMS : kAnyoneMayWrite;
  std::string partial;
  int descriptor = -1;
  while (descriptor < 0) {
    partial =
        fs::path(file.target).replace_filename(fmt::format(".runnel-{}-{}.partial", getpid(), serial++));
    descriptor = open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0 && errno != EEXIST) {
      cannot_save(path, errno);
    }
  }
  file.partial = std::move(partial);
  if (file.existed) {
    fchmod(descriptor, mode);  // Undoes the umask.
  }
  // An old file gives way only to one that a power cut cannot lose.
  if (const int code = write_and_close(descriptor, contents, file.existed); code != 0) {
    cannot_save(path, code);
  }
}

bool OutputFiles::install(Pending& file) {
  file.exchanged = file.existed && exchange_files(file.partial, file.target);
  return file.exchanged || std::rename(file.partial.c_str(), file.target.c_str()) == 0;
}

void OutputFiles::take_back(const Pending& file) {
  if (file.exchanged) {
    exchange_files(file.partial, file.target);
  } else if (!file.existed) {
    unlink(file.target.c_str());
  }
}

void OutputFiles::commit() {
  for (const Pending& file : files_) {
    if (file.partial.empty()) {
      const int descriptor = open(file.target.c_str(), O_WRONLY | O_CLOEXEC);
      if (const int code = descriptor < 0 ? errno : write_and_close(descriptor, file.contents, false);
          code != 0) {
        cannot_save(file.path, code);
      }
    }
  }
  for (std::size_t i = 0; i < files_.size(); ++i) {
    if (!files_[i].partial.empty() && !install(files_[i])) {
      const int code = errno;
      for (std::size_t done = i; done-- > 0;) {
        take_back(files_[done]);
      }
      cannot_save(files_[i].path, code);
    }
  }
}

}  // namespace runnel::io
