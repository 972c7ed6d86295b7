#include "backends/cpu/machine.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace runnel::cpu {

Machine host_machine() {
  constexpr std::int64_t kLeastCache = 8 << 20;
  Machine machine{.cache_bytes = std::max<std::int64_t>(sysconf(_SC_LEVEL3_CACHE_SIZE), kLeastCache)};
#if defined(__x86_64__)
  machine.has_fma = __builtin_cpu_supports("fma");
  if (__builtin_cpu_supports("avx2")) {
    machine.lanes = __builtin_cpu_supports("avx512bw") ? 16 : 8;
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
