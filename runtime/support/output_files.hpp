#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <list>
#include <string>
#include <string_view>

namespace runnel {

/// A file that is written under a temporary name, and then takes its place in one step.
/// Its members give 0, or the system's error.
class PendingFile {
 public:
  /// Names start from `folder`, which is an open descriptor or AT_FDCWD.
  PendingFile(int folder, std::string target) : folder_(folder), target_(std::move(target)) {}
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// To a name that starts with `prefix` and ends in ".partial". If it `replaces` a user's file, the umask
  /// does not apply, and it goes to the disk first: an old file gives way only to one that a power cut cannot
  /// lose.
  [[nodiscard]] int write(std::string_view prefix, std::initializer_list<std::string_view> contents,
                          mode_t mode, bool replaces);
  [[nodiscard]] int install();
  void take_back();

 private:
  [[nodiscard]] bool exchange() const;

  int folder_;
  std::string target_;
  std::string partial_;
  bool replaces_ = false;
  bool exchanged_ = false;  ///< `partial_` holds the old file.
};

/// The file that writing to `path` replaces or creates, at the end of any links; or `path` itself for a pipe,
/// a device or an open descriptor such as /dev/stdout. Throws Error, with the path, if it cannot be written.
[[nodiscard]] std::string writable_target(const std::string& path);

/// Files that are replaced all together or not at all. Links stay links, and files keep their permissions.
/// Throws Error, with the path.
class OutputFiles {
 public:
  void add(const std::string& path, std::string contents);
  /// Puts every file in place or, if one fails, puts the others back. What a pipe has taken stays taken.
  void commit();

 private:
  std::list<std::pair<std::string, PendingFile>> files_;
  std::list<std::pair<std::string, std::string>> written_through_;
};

}  // namespace runnel
