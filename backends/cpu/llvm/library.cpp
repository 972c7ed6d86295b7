#include "backends/cpu/llvm/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <clocale>
#include <cstdlib>
#include <mutex>
#include <runnel/error.hpp>
#include <vector>

namespace runnel::cpu {
namespace {

constexpr int kOldestLlvm = 15;
constexpr int kNewestLlvm = 22;

#if defined(__x86_64__)
constexpr std::string_view kArchitecture = "X86";
#else
constexpr std::string_view kArchitecture = "AArch64";
#endif

std::vector<std::string> library_names() {
  if (const char* chosen = std::getenv("RUNNEL_LLVM"); chosen != nullptr && *chosen != '\0') {
    return {chosen};
  }
  std::vector<std::string> names;
  for (int version = kOldestLlvm; version <= kNewestLlvm; ++version) {
    names.insert(names.end(), {fmt::format("libLLVM-{}.so.1", version), fmt::format("libLLVM-{}.so", version),
                               fmt::format("libLLVM.so.{}.1", version)});
  }
  names.emplace_back("librunnel-llvm.so");  // A Python wheel's way to its own copy.
  return names;
}

Llvm bind_llvm(void* library, const std::string& name) {
  const auto find = [&](const std::string& symbol) {
    void* const address = dlsym(library, symbol.c_str());
    if (address == nullptr) {
      throw DeviceError(fmt::format("{} lacks {}, which the cpu backend needs", name, symbol));
    }
    return address;
  };
  Llvm api{.name = name, .library = library};
#define LLVM_FUNCTION(result, function, parameters) \
  api.function = reinterpret_cast<decltype(api.function)>(find("LLVM" #function));
#include "backends/cpu/llvm/functions.def"
  for (const char* stage : {"TargetInfo", "Target", "TargetMC", "AsmPrinter"}) {
    reinterpret_cast<void (*)()>(find(fmt::format("LLVMInitialize{}{}", kArchitecture, stage)))();
  }
  return api;
}

/// `exit` would destroy these libraries' static objects before those of the application's libraries, and
/// under its other threads. The loader has no way to ask it not to, so their lists of destructors are
/// emptied.
void* open_immortal_copy(const std::string& name) {
  static std::mutex opening;
  const std::lock_guard lock(opening);
  (void)std::atexit([] { const std::lock_guard wait(opening); });  // This may not be the exiting thread.
  void* const library = dlmopen(LM_ID_NEWLM, name.c_str(), RTLD_LAZY);
  link_map* first = nullptr;
  if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, &first) != 0) {
    return nullptr;
  }
  for (const link_map* loaded = first; loaded != nullptr; loaded = loaded->l_next) {
    for (ElfW(Dyn)* entry = loaded->l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
      const std::size_t into_page = reinterpret_cast<std::uintptr_t>(&entry->d_un) % getpagesize();
      if (entry->d_tag == DT_FINI_ARRAYSZ &&
          mprotect(reinterpret_cast<std::byte*>(&entry->d_un) - into_page, 1, PROT_READ | PROT_WRITE) == 0) {
        entry->d_un.d_val = 0;
      }
    }
  }
  return library;
}

Llvm open_llvm(bool second_copy) {
  const std::vector<std::string> names = library_names();
  for (const std::string& name : names) {
    if (void* library = second_copy ? open_immortal_copy(name) : dlopen(name.c_str(), RTLD_LAZY)) {
      return bind_llvm(library, name);
    }
  }
  throw DeviceError(
      fmt::format("the cpu backend compiles kernels with LLVM {} to {}, but {}; install libllvm{}, or set "
                  "RUNNEL_LLVM to the library's path",
                  kOldestLlvm, kNewestLlvm, names.size() == 1 ? dlerror() : "none was found", kOldestLlvm));
}

}  // namespace

LlvmLease::LlvmLease() {
  if (!exit_has_begun()) {
    static const Llvm* const first = new Llvm(open_llvm(false));
    api_ = first;
    return;
  }
  delay_.reset();
  static const Llvm* const second = new Llvm(open_llvm(true));
  api_ = second;
  // It has a C library of its own, which does not know this thread and has no tables for its `isdigit`.
  reinterpret_cast<decltype(&uselocale)>(dlsym(second->library, "uselocale"))(LC_GLOBAL_LOCALE);
}

}  // namespace runnel::cpu
