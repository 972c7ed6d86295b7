#include "runtime/support/cache.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <runnel/error.hpp>

#include "runtime/backend/settings.hpp"
#include "tools/runnel/commands.hpp"

namespace runnel::tool {
namespace {

namespace fs = std::filesystem;

// In the order of CacheKind.
constexpr const char* kKindNames[kCacheKinds] = {"GL programs", "SPIR-V shaders", "checked raw shaders",
                                                 "CPU kernels", "runnel run programs"};

/// As tuning_path names them: a digest, a backend and a storage.
bool is_tuning_name(std::string_view name) {
  constexpr std::size_t kDigits = 12;
  if (name.find_first_not_of("0123456789abcdef") != kDigits) {
    return false;
  }
  for (const Backend backend : {Backend::kAuto, Backend::kFragment, Backend::kCompute, Backend::kCpu}) {
    for (const Storage storage : {Storage::kAuto, Storage::k2d, Storage::kRect, Storage::kBuffer}) {
      if (name.substr(kDigits) == fmt::format("-{}-{}.json", to_string(backend), to_string(storage))) {
        return true;
      }
    }
  }
  return false;
}

CacheUsage::Tally tuning_files(const std::string& folder, bool remove) {
  CacheUsage::Tally tally;
  std::error_code missing;
  for (const fs::directory_entry& file : fs::directory_iterator(folder + "/tuning", missing)) {
    if (is_tuning_name(file.path().filename().string()) && fs::is_regular_file(file.symlink_status())) {
      tally.files += 1;
      tally.bytes += file.file_size();
      if (remove) {
        fs::remove(file);
      }
    }
  }
  return tally;
}

void print_tally(std::string_view name, CacheUsage::Tally tally, std::string_view note = "") {
  fmt::print("  {:<22}{:>7}{:>11.2f}{}\n", name, tally.files, static_cast<double>(tally.bytes) / (1 << 20),
             note);
}

}  // namespace

int cache(const CacheRequest& request) {
  const std::string folder = resolve_settings({}).cache_dir;
  if (folder.empty()) {
    fmt::print("Nothing is cached: {}\n", cache_obstacle(folder));
    return 0;
  }
  const CacheUsage usage = request.clear ? clear_cache(folder) : cache_usage(folder);
  fmt::print("{} {}\n  {:<22}{:>7}{:>11}\n", request.clear ? "Removed from" : "In", folder, "", "files",
             "MiB");
  CacheUsage::Tally total = usage.unfinished;
  for (std::size_t kind = 0; kind < kCacheKinds; ++kind) {
    print_tally(kKindNames[kind], usage.entries[kind]);
    total.files += usage.entries[kind].files;
    total.bytes += usage.entries[kind].bytes;
  }
  if (usage.unfinished.files > 0) {
    print_tally("unfinished writes", usage.unfinished);
  }
  print_tally("total", total, request.clear ? "" : fmt::format(" of at most {}", Cache::kDefaultBytes >> 20));
  if (const CacheUsage::Tally tuning = tuning_files(folder, request.tuning); tuning.files > 0) {
    print_tally("tuning", tuning,
                request.clear && !request.tuning ? " kept; --tuning removes these too" : "");
  }
  if (const std::string obstacle = cache_obstacle(folder); !obstacle.empty()) {
    fmt::print("Nothing can be added: {}\n", obstacle);
  }
  return 0;
}

}  // namespace runnel::tool
