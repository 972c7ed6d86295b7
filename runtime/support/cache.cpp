#include "runtime/support/cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <runnel/error.hpp>
#include <system_error>
#include <vector>

#include "runtime/support/files.hpp"

namespace runnel {
namespace {

namespace fs = std::filesystem;

/// Carries the version of the format. Nothing outside it is ever removed.
constexpr std::string_view kEntriesFolder = "entries-v1";
constexpr std::size_t kKeyLength = 32;

void make_private_folders(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
}

bool allows_programs(const std::string& folder) {
  struct statvfs status {};
  return statvfs(folder.c_str(), &status) == 0 && (status.f_flag & ST_NOEXEC) == 0;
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

ScratchFolder::ScratchFolder() {
  std::error_code error;
  const fs::path parent = fs::absolute(fs::temp_directory_path(error), error);
  path_ = (error ? fs::path("/tmp") : parent) / "runnel-XXXXXX";
  if (mkdtemp(path_.data()) == nullptr) {
    throw Error(fmt::format("cannot create '{}': {}; set TMPDIR to a writable folder", path_,
                            std::generic_category().message(errno)));
  }
}

ScratchFolder::~ScratchFolder() {
  if (!path_.empty()) {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
}

Cache::Cache(const std::string& folder, std::uint64_t max_bytes) : max_bytes_(max_bytes) {
  if (!folder.empty()) {
    std::error_code ignored;
    entries_ = fs::absolute(fs::path(folder) / kEntriesFolder, ignored);
  }
}

// Entries are run as code, so only a folder that no other user can write to is trusted.
bool Cache::is_private() const {
  struct stat status {};
  return lstat(entries_.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::optional<std::string> Cache::read(const std::string& key) const {
  if (!is_private()) {
    return std::nullopt;
  }
  std::string contents;
  try {
    contents = read_file(path_of(key));
  } catch (const Error&) {
    return std::nullopt;
  }
  const std::size_t size = contents.size() - std::min(contents.size(), kKeyLength);
  if (contents.substr(size) != content_key({key, std::string_view(contents).substr(0, size)})) {
    return std::nullopt;
  }
  utimensat(AT_FDCWD, path_of(key).c_str(), nullptr, 0);
  contents.resize(size);
  return contents;
}

bool Cache::write(const std::string& key, std::string_view contents) const {
  make_private_folders(entries_);
  if (!is_private() || contents.size() + kKeyLength > max_bytes_) {
    return false;
  }
  try {
    write_file(path_of(key), std::string(contents) + content_key({key, contents}));
  } catch (const Error&) {
    return false;
  }
  trim(key);
  return true;
}

CachedFile Cache::file(const std::string& key, const std::function<void(const std::string&)>& make) const {
  const std::string entry = path_of(key);
  const auto is_runnable = [&] {
    return allows_programs(entries_) &&
           (access(entry.c_str(), X_OK) == 0 || chmod(entry.c_str(), S_IRWXU) == 0);
  };
  if (read(key) && is_runnable()) {
    return {.path = entry};
  }
  ScratchFolder scratch;
  const std::string made = fmt::format("{}/{}", scratch.path(), key);
  make(made);
  if (write(key, read_file(made)) && is_runnable()) {
    return {.path = entry};
  }
  return {.path = made, .scratch = std::move(scratch)};
}

void Cache::trim(const std::string& kept_key) const {
  struct Entry {
    fs::file_time_type used;
    std::uint64_t bytes;
    fs::path path;
  };
  std::vector<Entry> others;
  std::uint64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator item(entries_, error), end; !error && item != end; item.increment(error)) {
    std::error_code gone;
    const std::uint64_t bytes = item->file_size(gone);
    if (!gone) {
      total += bytes;
      if (item->path().filename() != kept_key) {
        others.push_back({item->last_write_time(gone), bytes, item->path()});
      }
    }
  }
  std::sort(others.begin(), others.end(), [](const Entry& a, const Entry& b) { return a.used < b.used; });
  for (auto oldest = others.begin(); oldest != others.end() && total > max_bytes_; ++oldest) {
    fs::remove(oldest->path, error);
    total -= oldest->bytes;
  }
}

}  // namespace runnel
