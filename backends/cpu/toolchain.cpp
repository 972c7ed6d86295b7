#include "backends/cpu/toolchain.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/auxv.h>

#include <algorithm>
#include <runnel/error.hpp>
#include <sstream>

#include "runtime/support/files.hpp"
#include "runtime/support/sanitizers.hpp"

namespace runnel::cpu {
namespace {

// Without contraction, every operation rounds as the IR says, wherever the compiler moves it.
constexpr std::string_view kFlags =
#if defined(__x86_64__)
    "-march=native "
#elif defined(__aarch64__)
    "-mcpu=native "
#endif
    "-std=c++17 -O2 -ffp-contract=off -fno-math-errno -fwrapv -fno-strict-aliasing "
    "-fno-exceptions -fno-stack-protector -w -Wno-psabi -pipe -fPIC -shared -nostdlib -lm -lc -lgcc";

constexpr std::size_t kMaxReportedOutput = 2000;

std::string kernel_flags() {
  std::string flags(kFlags);
  for (const std::string& flag : sanitizer_flags()) {
    flags += " " + flag;
  }
  return flags;
}

HostCompiler require_compiler() {
  try {
    return find_host_compiler();
  } catch (const Error& error) {
    throw DeviceError(fmt::format("the cpu backend compiles kernels at run time, but {}", error.what()));
  }
}

}  // namespace

Toolchain::Toolchain(const std::string& cache_dir)
    : compiler_(require_compiler()), cache_(cache_dir, CacheKind::kCpuKernel) {}

Toolchain::Processor Toolchain::find_processor() {
  Processor processor{.identity = fmt::format("{} {}", getauxval(AT_HWCAP), getauxval(AT_HWCAP2))};
  std::istringstream lines;
  try {
    lines.str(read_file("/proc/cpuinfo"));
  } catch (const Error&) {
    return processor;
  }
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    for (const char* field : {"model", "cpu family", "flags", "Features", "CPU implementer", "CPU part"}) {
      processor.identity += line.starts_with(field) ? line : "";
    }
    if (const std::size_t colon = line.find(": ");
        line.starts_with("model name") && colon != std::string::npos) {
      processor.name = line.substr(colon + 2);
    }
  }
  return processor;
}

void Toolchain::compile(const std::string& source, const std::string& library) const {
  const std::string path = library + ".cpp";
  write_file(path, source);
  std::vector<std::string> command = compiler_.command;
  command.insert(command.end(), {path, "-o", library});
  std::istringstream flags(kernel_flags());
  for (std::string flag; flags >> flag;) {
    command.push_back(flag);
  }
  const ProcessResult result = run_process(command, ProcessOutput::kCapture);
  if (result.status != 0) {
    throw Error(fmt::format("'{}' failed with status {}; it must be GCC 11, Clang 14 or later\n{}",
                            compiler(), result.status, result.output.substr(0, kMaxReportedOutput)));
  }
}

std::shared_ptr<const Entry> Toolchain::load(const std::string& source) const {
  try {
    const std::string key = content_key({source, kernel_flags(), compiler_.identity, processor_.identity});
    const auto make = [&](const std::string& path) { compile(source, path); };
    CachedFile file = cache_.file(key, make);
    void* handle = dlopen(file.path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr && !file.scratch) {  // The entry is stale, or another process has just removed it.
      file = Cache("", CacheKind::kCpuKernel).file(key, make);
      cache_.write(key, read_file(file.path));
      handle = dlopen(file.path.c_str(), RTLD_NOW | RTLD_LOCAL);
    }
    if (handle == nullptr) {
      throw Error(dlerror());
    }
    const std::shared_ptr<void> library(handle, dlclose);
    const auto* entry = static_cast<const Entry*>(dlsym(handle, "runnel_entry"));
    if (entry == nullptr) {
      throw Error(dlerror());
    }
    return {library, entry};
  } catch (const Error& error) {
    throw DeviceError(fmt::format("cannot build a kernel for the cpu backend: {}", error.what()));
  }
}

}  // namespace runnel::cpu
