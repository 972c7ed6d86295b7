#include "runtime/brook/gpu/failure.hpp"

#include <atomic>
#include <brook/gpu.hpp>

namespace {

std::atomic<brook::ErrorHandler> error_handler = nullptr;

}  // namespace

brook::ErrorHandler brook::gpu::setErrorHandler(ErrorHandler handler) {
  return error_handler.exchange(handler);
}

void runnel::bridge::report_failure(const std::string& message) {
  if (const brook::ErrorHandler handler = error_handler.load()) {
    handler(message.c_str());
    return;
  }
  fflush(stdout);
  fprintf(stderr, "Brook error: %s\n", message.c_str());
  // A destructor that fails during the exit must not start a second one.
  static std::atomic<bool> exiting = false;
  if (exiting.exchange(true)) {
    _Exit(1);
  }
  exit(1);
}
