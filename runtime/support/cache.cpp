#include "runtime/support/cache.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <runnel/error.hpp>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include "runtime/support/files.hpp"
#include "runtime/support/output_files.hpp"

namespace runnel {
namespace {

namespace fs = std::filesystem;

/// Nothing outside it is ever removed, and inside it only files that are named as entries are.
constexpr std::string_view kEntriesFolder = "entries-v2";
/// An entry is its contents, this, and a checksum of the contents and the entry's name.
constexpr std::string_view kEntryFormat = "\nrunnel-cache 2 ";
constexpr std::size_t kKeyLength = 32;
constexpr std::string_view kKindEndings[kCacheKinds] = {".gl", ".spirv", ".raw", ".cpu", ".run"};
constexpr std::string_view kUnfinishedEnding = ".partial";

/// Grows by a byte for each block that is stored, so that a write learns the total with no lock and no
/// listing. It is an estimate, which each trim corrects.
constexpr const char* kLedger = "usage";
constexpr std::uint64_t kBlockBytes = 4096;

std::uint64_t in_whole_blocks(std::uint64_t bytes) {
  return (bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) {
      close(number_);
    }
  }

  [[nodiscard]] int get() const { return number_; }

  /// Nothing unless it is an open, plain file.
  [[nodiscard]] std::optional<std::uint64_t> size() const {
    struct stat status {};
    if (fstat(number_, &status) != 0 || !S_ISREG(status.st_mode)) {
      return std::nullopt;
    }
    return status.st_size;
  }

  /// A plain file gives or takes all that it can at once.
  [[nodiscard]] bool read(std::string& bytes) const {
    return ::read(number_, bytes.data(), bytes.size()) == std::ssize(bytes);
  }
  [[nodiscard]] bool write(std::string_view bytes) const {
    return ::write(number_, bytes.data(), bytes.size()) == std::ssize(bytes);
  }

 private:
  int number_;
};

struct StoredFile {
  std::string name;
  std::size_t kind;  ///< kCacheKinds if it is unfinished.
  std::uint64_t bytes;
  timespec used;

  void add_to(CacheUsage& usage) const {
    CacheUsage::Tally& tally = kind < kCacheKinds ? usage.entries[kind] : usage.unfinished;
    tally.files += 1;
    tally.bytes += bytes;
  }
};

/// As StoredFile::kind, or nothing for a name that the cache never gives.
std::optional<std::size_t> kind_named(std::string_view name) {
  if (name.find_first_not_of("0123456789abcdef") != kKeyLength) {
    return std::nullopt;
  }
  name.remove_prefix(kKeyLength);
  for (std::size_t kind = 0; kind < kCacheKinds; ++kind) {
    if (name == kKindEndings[kind]) {
      return kind;
    }
    if (name.starts_with(kKindEndings[kind]) && name.ends_with(kUnfinishedEnding)) {
      return kCacheKinds;
    }
  }
  return std::nullopt;
}

std::string entries_path(const std::string& folder) { return fmt::format("{}/{}", folder, kEntriesFolder); }

/// The folder of entries, held open so that it cannot be swapped after it has been checked.
class EntryFolder {
 public:
  explicit EntryFolder(const std::string& cache_folder)
      : folder_(cache_folder.empty() ? -1
                                     : ::open(entries_path(cache_folder).c_str(),
                                              O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) {}

  [[nodiscard]] int get() const { return folder_.get(); }

  /// Entries are run as code, so no other user may be able to write them, or to put another folder here.
  [[nodiscard]] bool is_private() const {
    struct stat own {};
    struct stat parent {};
    return fstat(get(), &own) == 0 && own.st_uid == geteuid() && (own.st_mode & (S_IWGRP | S_IWOTH)) == 0 &&
           fstatat(get(), "..", &parent, 0) == 0 && (parent.st_mode & (S_IWOTH | S_ISVTX)) != S_IWOTH &&
           ((own.st_mode & (S_IRWXG | S_IRWXO)) == 0 || fchmod(get(), own.st_mode & S_IRWXU) == 0 ||
            errno == EROFS);
  }

  /// Follows no link, and waits for no pipe.
  [[nodiscard]] Descriptor open(const std::string& name, int flags) const {
    return Descriptor(
        openat(get(), name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR));
  }

  bool remove(const std::string& name) const {
    return unlinkat(get(), name.c_str(), 0) == 0 || errno == ENOENT;
  }

  /// Those used longest ago first.
  [[nodiscard]] std::vector<StoredFile> list() const {
    std::vector<StoredFile> files;
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(
        fdopendir(openat(get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)), closedir);
    while (const dirent* item = listing ? readdir(listing.get()) : nullptr) {
      struct stat status {};
      if (const std::optional<std::size_t> kind = kind_named(item->d_name);
          kind && fstatat(get(), item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
          S_ISREG(status.st_mode)) {
        files.push_back({item->d_name, *kind, in_whole_blocks(status.st_size), status.st_mtim});
      }
    }
    std::sort(files.begin(), files.end(), [](const StoredFile& a, const StoredFile& b) {
      return std::tie(a.used.tv_sec, a.used.tv_nsec) < std::tie(b.used.tv_sec, b.used.tv_nsec);
    });
    return files;
  }

  /// Counts `bytes` that are about to be written, and makes room for them.
  void reserve(std::uint64_t bytes, std::uint64_t max_bytes) const {
    const Descriptor ledger = open(kLedger, O_WRONLY | O_APPEND | O_CREAT);
    const std::uint64_t counted = ledger.size().value_or(0) * kBlockBytes;
    if (counted > 0 && counted + bytes <= max_bytes && ledger.write(std::string(bytes / kBlockBytes, '#'))) {
      return;
    }
    const std::vector<StoredFile> files = list();
    for (const StoredFile& file : files) {
      bytes += file.bytes;
    }
    // An eighth is left free, so that a full cache is not listed for each write.
    const std::uint64_t goal = bytes > max_bytes ? max_bytes - max_bytes / 8 : max_bytes;
    for (auto oldest = files.begin(); oldest != files.end() && bytes > goal; ++oldest) {
      bytes -= remove(oldest->name) ? oldest->bytes : 0;
    }
    if (ftruncate(ledger.get(), static_cast<off_t>(bytes / kBlockBytes)) != 0) {
      remove(kLedger);
    }
  }

 private:
  Descriptor folder_;
};

void make_private_folders(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
}

bool allows_programs(const std::string& path) {
  struct statvfs status {};
  return statvfs(path.c_str(), &status) == 0 && (status.f_flag & ST_NOEXEC) == 0;
}

/// A write beyond this ends the process with a signal.
std::uint64_t largest_allowed_file() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

std::string entry_ending(std::string_view name, std::string_view contents) {
  return std::string(kEntryFormat) + content_key({name, contents});
}

}  // namespace

std::string content_key(std::initializer_list<std::string_view> parts) {
  std::vector<XXH128_hash_t> hashes;
  for (const std::string_view part : parts) {
    hashes.push_back(XXH3_128bits(part.data(), part.size()));
  }
  const XXH128_hash_t hash = XXH3_128bits(hashes.data(), hashes.size() * sizeof(XXH128_hash_t));
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

Cache::Cache(const std::string& folder, CacheKind kind, std::uint64_t max_bytes)
    : kind_(kind), max_bytes_(max_bytes) {
  if (!folder.empty()) {
    std::error_code ignored;
    folder_ = fs::absolute(folder, ignored);
  }
}

std::string Cache::name_of(std::string_view key) const {
  return content_key({RUNNEL_VERSION, key}).append(kKindEndings[static_cast<std::size_t>(kind_)]);
}

std::optional<std::string> Cache::read(std::string_view key) const {
  constexpr std::size_t kEndingBytes = kEntryFormat.size() + kKeyLength;
  const EntryFolder entries(folder_);
  if (!entries.is_private()) {
    return std::nullopt;
  }
  const std::string name = name_of(key);
  const Descriptor entry = entries.open(name, O_RDONLY);
  const std::uint64_t size = entry.size().value_or(0);
  if (size < kEndingBytes || size > max_bytes_) {
    return std::nullopt;
  }
  std::string bytes(size, '\0');
  if (!entry.read(bytes) ||
      !bytes.ends_with(entry_ending(name, std::string_view(bytes).substr(0, size - kEndingBytes)))) {
    return std::nullopt;
  }
  futimens(entry.get(), nullptr);
  bytes.resize(size - kEndingBytes);
  return bytes;
}

bool Cache::write(std::string_view key, std::string_view contents) const {
  const std::string name = name_of(key);
  const std::string ending = entry_ending(name, contents);
  const std::uint64_t bytes = in_whole_blocks(contents.size() + ending.size());
  if (!enabled() || bytes > max_bytes_ ||
      std::max(bytes, max_bytes_ / kBlockBytes) > largest_allowed_file()) {
    return false;
  }
  make_private_folders(entries_path(folder_));
  const EntryFolder entries(folder_);
  if (!entries.is_private()) {
    return false;
  }
  entries.reserve(bytes, max_bytes_);

  PendingFile entry(entries.get(), name);
  return entry.write(name + '.', {contents, ending}, S_IRUSR | S_IWUSR, false) == 0 && entry.install() == 0;
}

CachedFile Cache::file(std::string_view key, const std::function<void(const std::string&)>& make) const {
  const std::string name = name_of(key);
  const std::string entry = fmt::format("{}/{}", entries_path(folder_), name);
  const auto is_runnable = [&] {
    return allows_programs(entry) && (access(entry.c_str(), X_OK) == 0 || chmod(entry.c_str(), S_IRWXU) == 0);
  };
  if (read(key) && is_runnable()) {
    return {.path = entry};
  }
  ScratchFolder scratch;
  const std::string made = fmt::format("{}/{}", scratch.path(), name);
  make(made);
  if (enabled() && write(key, read_file(made)) && is_runnable()) {
    return {.path = entry};
  }
  return {.path = made, .scratch = std::move(scratch)};
}

std::string cache_obstacle(const std::string& folder) {
  if (folder.empty()) {
    return "there is no folder for it; set RUNNEL_CACHE_DIR";
  }
  std::error_code ignored;
  fs::path nearest = fs::absolute(entries_path(folder), ignored);
  if (fs::exists(fs::symlink_status(nearest, ignored)) && !EntryFolder(folder).is_private()) {
    return fmt::format("'{}' is not a folder that only you can change", nearest.string());
  }
  while (nearest.has_relative_path() && !fs::exists(nearest, ignored)) {
    nearest = nearest.parent_path();
  }
  if (!fs::is_directory(nearest, ignored) || faccessat(AT_FDCWD, nearest.c_str(), W_OK, AT_EACCESS) != 0) {
    return fmt::format("'{}' is not a folder that you can write to", nearest.string());
  }
  return "";
}

CacheUsage cache_usage(const std::string& folder) {
  CacheUsage usage;
  for (const StoredFile& file : EntryFolder(folder).list()) {
    file.add_to(usage);
  }
  return usage;
}

CacheUsage clear_cache(const std::string& folder) {
  CacheUsage removed;
  const EntryFolder entries(folder);
  for (const StoredFile& file : entries.list()) {
    if (!entries.remove(file.name)) {
      const std::string reason = std::generic_category().message(errno);
      throw Error(fmt::format("cannot remove '{}/{}': {}", entries_path(folder), file.name, reason));
    }
    file.add_to(removed);
  }
  entries.remove(kLedger);
  return removed;
}

}  // namespace runnel
