// For LD_PRELOAD. CACHE_FAULT chooses what goes wrong:
//   full          writes in the cache store half of their bytes, and then find no space
//   kill          the process is killed halfway through writing an entry
//   unprivileged  root loses its right to ignore permissions

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

bool is_chosen(std::string_view fault) {
  const char* chosen = std::getenv("CACHE_FAULT");
  return chosen != nullptr && chosen == fault;
}

bool path_contains(int descriptor, std::string_view part) {
  std::array<char, 64> link{};
  std::array<char, 4096> path{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
  return readlink(link.data(), path.data(), path.size() - 1) > 0 &&
         std::string_view(path.data()).find(part) != std::string_view::npos;
}

[[gnu::constructor]] void drop_privilege() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (is_chosen("unprivileged") && syscall(SYS_capget, &header, sets.data()) == 0) {
    sets[0].effective &= ~(1U << CAP_DAC_OVERRIDE);
    syscall(SYS_capset, &header, sets.data());
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] ssize_t write(int descriptor, const void* bytes, size_t count) {
  const bool kills = is_chosen("kill");
  if (!(kills || is_chosen("full")) || !path_contains(descriptor, "/entries-v")) {
    return syscall(SYS_write, descriptor, bytes, count);
  }
  if (lseek(descriptor, 0, SEEK_CUR) == 0 && count > 1) {
    return syscall(SYS_write, descriptor, bytes, count / 2);
  }
  if (kills) {
    std::raise(SIGKILL);
  }
  errno = ENOSPC;
  return -1;
}
