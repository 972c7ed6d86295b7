#include "backends/cpu/llvm/jit.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <runnel/error.hpp>
#include <utility>

#include "backends/cpu/llvm/library.hpp"
#include "runtime/support/stack.hpp"

namespace runnel::cpu {
namespace {

using Handle = Llvm::Handle;
using Owned = std::unique_ptr<void, void (*)(Handle)>;

// Values of LLVM's enumerations.
constexpr int kDefaultOptimisation = 2;
constexpr int kStaticRelocation = 1;
/// Some versions map each section by itself, so in a large process code may lie over 2 GiB from its
/// constants.
constexpr int kLargeCodeModel = 6;
constexpr int kReturnStatus = 2;
constexpr int kObjectFile = 1;

/// The IR comes folded and vectorised, so little is left to do.
constexpr const char* kPasses = "function(mem2reg,early-cse,adce,simplifycfg,loop-mssa(licm))";

std::string taken(const Llvm& api, char* message) {
  std::string text = message != nullptr ? message : "";
  api.DisposeMessage(message);
  return text;
}

[[noreturn]] void fail_to_build(std::string_view reason) {
  constexpr std::size_t kMostReported = 2000;
  throw DeviceError(
      fmt::format("cannot build a kernel for the cpu backend: {}", reason.substr(0, kMostReported)));
}

void require_status(const Llvm& api, int status, char* message) {
  if (const std::string reason = taken(api, message); status != 0) {
    fail_to_build(reason);
  }
}

std::string text_of(const Llvm& api, Handle error) {
  const std::unique_ptr<char, void (*)(char*)> message(api.GetErrorMessage(error), api.DisposeErrorMessage);
  return message.get();
}

void require_no_error(const Llvm& api, Handle error) {
  if (error != nullptr) {
    fail_to_build(text_of(api, error));
  }
}

Handle buffer_of(const Llvm& api, const std::string& bytes) {
  return api.CreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "kernel");
}

/// An LLVM's one ORC session. Devices share the code that they have in common.
class Linker {
 public:
  static Linker& of(const LlvmLease& llvm) {
    if (llvm.is_second_copy()) {
      static auto* const second = new Linker(llvm.api());
      return *second;
    }
    static auto* const first = new Linker(llvm.api());
    [[maybe_unused]] static const int registered = std::atexit(begin_exit);
    return *first;
  }

  /// Null if it is not loaded.
  std::shared_ptr<Entry> find(const std::string& symbol) {
    const std::lock_guard lock(mutex_);
    return loaded_.contains(symbol) ? share(symbol) : nullptr;
  }

  std::shared_ptr<Entry> load(const std::string& symbol, const std::string& object) {
    const std::lock_guard lock(mutex_);
    if (!loaded_.contains(symbol)) {
      loaded_.emplace(symbol, link(symbol, object));
    }
    return share(symbol);
  }

 private:
  struct Code {
    Handle tracker = nullptr;
    Entry* entry = nullptr;
    int users = 0;
  };

  explicit Linker(const Llvm& api) : api_(api) {
    require_no_error(api_, api_.OrcCreateLLJIT(&jit_, nullptr));
    Handle c_library = nullptr;
    require_no_error(api_,
                     api_.OrcCreateDynamicLibrarySearchGeneratorForProcess(&c_library, 0, nullptr, nullptr));
    api_.OrcJITDylibAddGenerator(api_.OrcLLJITGetMainJITDylib(jit_), c_library);
  }

  void unlink(Handle tracker) const {
    if (Handle error = api_.OrcResourceTrackerRemove(tracker)) {
      text_of(api_, error);  // It can only stay in memory.
    }
    api_.OrcReleaseResourceTracker(tracker);
  }

  Code link(const std::string& symbol, const std::string& object) {
    const auto undo = [this](Handle tracker) { unlink(tracker); };
    std::unique_ptr<void, decltype(undo)> tracker(
        api_.OrcJITDylibCreateResourceTracker(api_.OrcLLJITGetMainJITDylib(jit_)), undo);
    std::uint64_t address = 0;
    require_no_error(api_, api_.OrcLLJITAddObjectFileWithRT(jit_, tracker.get(), buffer_of(api_, object)));
    require_no_error(api_, api_.OrcLLJITLookup(jit_, &address, symbol.c_str()));
    return {tracker.release(), reinterpret_cast<Entry*>(address)};  // NOLINT(performance-no-int-to-ptr)
  }

  std::shared_ptr<Entry> share(const std::string& symbol) {
    Code& code = loaded_.at(symbol);
    ++code.users;
    return {code.entry, [this, symbol](Entry*) { release(symbol); }};
  }

  void release(const std::string& symbol) {
    const ExitDelay delay;
    if (exit_has_begun()) {
      return;
    }
    const std::lock_guard lock(mutex_);
    if (const auto code = loaded_.find(symbol); --code->second.users == 0) {
      unlink(code->second.tracker);
      loaded_.erase(code);
    }
  }

  const Llvm& api_;
  std::recursive_mutex mutex_;  ///< A share that cannot be allocated releases itself.
  Handle jit_ = nullptr;
  std::map<std::string, Code> loaded_;
};

}  // namespace

Jit::Jit(Machine machine, const std::string& cache_dir)
    : machine_(std::move(machine)), model_(machine_.model), cache_(cache_dir, CacheKind::kCpuKernel) {
  const LlvmLease llvm;
  if (const Llvm& api = llvm.api(); model_.empty()) {
    model_ = taken(api, api.GetHostCPUName());
    features_ = taken(api, api.GetHostCPUFeatures());
  }
#if defined(__x86_64__)
  // Without these LLVM avoids the instructions that the generated code is shaped for.
  features_ += features_.empty() ? "" : ",+fast-gather,-prefer-256-bit";
#endif
}

std::string Jit::compile(const Llvm& api, const std::string& source) const {
  const std::string triple = taken(api, api.GetDefaultTargetTriple());
  char* message = nullptr;
  const auto require = [&](int status) { require_status(api, status, std::exchange(message, nullptr)); };
  Handle target = nullptr;
  require(api.GetTargetFromTriple(triple.c_str(), &target, &message));
  const Owned machine(api.CreateTargetMachine(target, triple.c_str(), model_.c_str(), features_.c_str(),
                                              kDefaultOptimisation, kStaticRelocation, kLargeCodeModel),
                      api.DisposeTargetMachine);
  const Owned context(api.ContextCreate(), api.ContextDispose);
  Handle module = nullptr;  // The context owns it.
  require(api.ParseIRInContext(context.get(), buffer_of(api, source), &module, &message));
  api.SetTarget(module, triple.c_str());
  api.SetModuleDataLayout(module,
                          Owned(api.CreateTargetDataLayout(machine.get()), api.DisposeTargetData).get());
  require(api.VerifyModule(module, kReturnStatus, &message));
  require_no_error(api,
                   api.RunPasses(module, kPasses, machine.get(),
                                 Owned(api.CreatePassBuilderOptions(), api.DisposePassBuilderOptions).get()));
  Handle buffer = nullptr;
  require(api.TargetMachineEmitToMemoryBuffer(machine.get(), module, kObjectFile, &message, &buffer));
  const Owned object(buffer, api.DisposeMemoryBuffer);
  return {api.GetBufferStart(buffer), api.GetBufferSize(buffer)};
}

std::shared_ptr<Entry> Jit::load(const std::string& source) const {
  return with_ample_stack([&] {
    const LlvmLease llvm;
    Linker& linker = Linker::of(llvm);
    const std::string key =
        content_key({source, kPasses, std::to_string(kLargeCodeModel), llvm.api().name, model_, features_});
    const std::string symbol = "runnel_" + key;
    if (std::shared_ptr<Entry> loaded = linker.find(symbol)) {
      return loaded;
    }
    if (const std::optional<std::string> object = cache_.read(key)) {
      try {
        return linker.load(symbol, *object);
      } catch (const DeviceError&) {
        // The entry is replaced below.
      }
    }
    constexpr std::string_view kName = "@entry";
    const std::string object =
        compile(llvm.api(), std::string(source).replace(source.find(kName), kName.size(), '@' + symbol));
    // LLVM makes some of its static objects only as it compiles.
    [[maybe_unused]] static const int registered = std::atexit(begin_exit);
    cache_.write(key, object);
    return linker.load(symbol, object);
  });
}

}  // namespace runnel::cpu
