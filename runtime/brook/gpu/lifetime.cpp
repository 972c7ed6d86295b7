// Starting, finishing and timing.

#include <brook/gpu.hpp>
#include <chrono>

#include "runtime/brook/gpu/failure.hpp"
#include "runtime/brook/runtime.hpp"

namespace brook {
inline namespace gpu {

using runnel::bridge::guarded;
using runnel::bridge::thread_runtime;

const char** runtimeTargets() {
  static auto* const targets = [] {
    auto* names = new std::vector<const char*>{"cpu"};
    guarded([&] {
      for (const std::string& name : runnel::bridge::gl_targets()) {
        names->push_back(name.c_str());
      }
    });
    names->push_back(nullptr);
    return names;
  }();
  return targets->data();
}

Runtime* initialize(const char* name, void* context) {
  if (thread_runtime() == nullptr) {
    guarded([&] {
      thread_runtime() = context != nullptr ? &runnel::bridge::open_runtime_in_current_context(name)
                                            : &runnel::bridge::open_runtime(name);
    });
  }
  return thread_runtime();
}

Runtime* initialize(const char* name, void* context, char** description, int* threads) {
  Runtime* const chosen = initialize(name, context);
  if (description != nullptr) {
    *description = const_cast<char*>(chosen != nullptr ? chosen->device().name().c_str() : "");
  }
  if (threads != nullptr) {
    *threads = chosen != nullptr ? static_cast<int>(chosen->device().info().limit("threads").value_or(1)) : 0;
  }
  return chosen;
}

Runtime* createRuntime(bool /*address_translation*/) { return initialize(nullptr); }
Runtime* runtime() { return initialize(nullptr); }
void setRuntime(Runtime* chosen) { thread_runtime() = chosen; }

void finish() {
  if (const Runtime* current = thread_runtime()) {
    guarded([&] { current->device().finish(); });
  }
}

void finalize() {
  finish();
  thread_runtime() = nullptr;
}

int64 microseconds() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

}  // namespace gpu
}  // namespace brook

const char** brruntimes() { return brook::runtimeTargets(); }
brint64 brmicroseconds() { return brook::microseconds(); }

void brsetruntime(const char* name) {
  brook::finalize();
  brook::initialize(name);
}
