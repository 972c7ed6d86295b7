#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/support/scratch_folder.hpp"

namespace runnel {

/// 32 hexadecimal digits that depend on every part and on where each ends.
[[nodiscard]] std::string content_key(std::initializer_list<std::string_view> parts);

/// A program or library, ready to run or load while this object lives.
struct CachedFile {
  std::string path;
  std::optional<ScratchFolder> scratch{};  ///< Holds the file if the cache could not take it.
};

/// What a cache entry holds.
enum class CacheKind : std::uint8_t { kGlProgram, kSpirv, kRawShader, kCpuKernel, kHostProgram };
inline constexpr std::size_t kCacheKinds = 5;

struct CacheUsage {
  struct Tally {
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;  ///< In whole blocks of 4 KiB, as the bound counts them.
  };

  std::array<Tally, kCacheKinds> entries{};
  Tally unfinished{};  ///< Being written, or left by a process that was killed.
};

/// Files kept between runs, shared safely by threads and processes. An entry appears whole or not
/// at all, and ends in its format and a checksum, which programs and libraries do not mind. It serves only
/// the version of Runnel that wrote it. A cache that is damaged, full, read-only or writable by other users
/// only costs time.
class Cache {
 public:
  static constexpr std::uint64_t kDefaultBytes = std::uint64_t{512} << 20;

  /// With an empty `folder`, nothing is kept. Past `max_bytes` of all kinds together, the entries used
  /// longest ago go.
  Cache(const std::string& folder, CacheKind kind, std::uint64_t max_bytes = kDefaultBytes);

  [[nodiscard]] bool enabled() const { return !folder_.empty(); }

  [[nodiscard]] std::optional<std::string> read(std::string_view key) const;
  /// Returns whether the entry was stored.
  bool write(std::string_view key, std::string_view contents) const;

  /// The entry as an executable file. If it is missing, `make` must write it at the path it is
  /// given, in a scratch folder that it may also use for other files. Its exceptions pass through.
  /// Another process may remove a cached file at any time, so a caller that cannot start one builds its own.
  [[nodiscard]] CachedFile file(std::string_view key,
                                const std::function<void(const std::string& path)>& make) const;

 private:
  [[nodiscard]] std::string name_of(std::string_view key) const;

  std::string folder_;
  CacheKind kind_;
  std::uint64_t max_bytes_;
};

/// Why nothing can be stored in the cache in this folder, or "".
[[nodiscard]] std::string cache_obstacle(const std::string& folder);

[[nodiscard]] CacheUsage cache_usage(const std::string& folder);

/// Removes every entry and no other file, and returns what went. Throws Error if an entry stays.
CacheUsage clear_cache(const std::string& folder);

}  // namespace runnel
