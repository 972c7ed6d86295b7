#include "backends/cpu/machine.hpp"

#include <algorithm>
#include <fstream>

namespace runnel::cpu {

Machine host_machine() {
  constexpr std::int64_t kLeastKibibytes = 8 << 10;
  std::int64_t kibibytes = 0;  // sysconf would give the sum over all of a package's caches.
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kibibytes;
  Machine machine{.cache_bytes = std::max(kibibytes, kLeastKibibytes) << 10};
#if defined(__x86_64__)
  machine.has_fma = __builtin_cpu_supports("fma");
  if (__builtin_cpu_supports("avx2")) {
    machine.has_mask_registers = __builtin_cpu_supports("avx512bw");
    machine.permuted_lanes = machine.lanes = machine.has_mask_registers ? 16 : 8;
  }
#else
  machine.has_fma = true;
#endif
  return machine;
}

std::string processor_name() {
  std::ifstream lines("/proc/cpuinfo");
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    if (const std::size_t colon = line.find(": ");
        line.starts_with("model name") && colon != std::string::npos) {
      return line.substr(colon + 2);
    }
  }
  return "host processor";
}

}  // namespace runnel::cpu
