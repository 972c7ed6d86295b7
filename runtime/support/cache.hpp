#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace runnel {

/// 32 hexadecimal digits that depend on every part and on where each ends.
[[nodiscard]] std::string content_key(std::initializer_list<std::string_view> parts);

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

/// A program or library, ready to run or load while this object lives.
struct CachedFile {
  std::string path;
  std::optional<ScratchFolder> scratch{};  ///< Holds the file if the cache could not take it.
};

/// Files kept between runs, shared safely by threads and processes. An entry appears whole or not
/// at all, and ends in a checksum, which programs and libraries do not mind. A cache that is
/// damaged, full, read-only or writable by other users only costs time.
///
/// Keys come from content_key.
class Cache {
 public:
  static constexpr std::uint64_t kDefaultBytes = std::uint64_t{512} << 20;

  /// With an empty `folder`, nothing is kept. Past `max_bytes`, the entries used longest ago go.
  explicit Cache(const std::string& folder, std::uint64_t max_bytes = kDefaultBytes);

  [[nodiscard]] std::optional<std::string> read(const std::string& key) const;
  /// Returns whether the entry was stored.
  bool write(const std::string& key, std::string_view contents) const;

  /// The entry as an executable file. If it is missing, `make` must write it at the path it is
  /// given, in a scratch folder that it may also use for other files. Its exceptions pass through.
  [[nodiscard]] CachedFile file(const std::string& key,
                                const std::function<void(const std::string& path)>& make) const;

 private:
  [[nodiscard]] std::string path_of(const std::string& key) const { return entries_ + '/' + key; }
  [[nodiscard]] bool is_private() const;
  void trim(const std::string& kept_key) const;

  std::string entries_;
  std::uint64_t max_bytes_;
};

}  // namespace runnel
