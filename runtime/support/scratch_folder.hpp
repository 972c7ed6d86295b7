#pragma once

#include <string>
#include <utility>

namespace runnel {

/// A new private folder under TMPDIR, removed with its contents on destruction.
class ScratchFolder {
 public:
  /// Throws Error with the system's reason.
  ScratchFolder();
  ScratchFolder(ScratchFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ScratchFolder& operator=(ScratchFolder&& other) noexcept {
    path_.swap(other.path_);
    return *this;
  }
  ~ScratchFolder();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace runnel
