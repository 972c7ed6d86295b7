// A thread other than the main one exits, after kernels that all came from the disk cache. Kernels are then
// compiled by a static destructor, and again once the loader has begun to finalise the libraries.

#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <runnel/runnel.hpp>
#include <string>
#include <thread>
#include <vector>

namespace {

void require_adding(int step, const std::optional<std::string>& cache_dir) noexcept {
  const runnel::Device device =
      runnel::Device::open({.backend = runnel::Backend::kCpu, .cache_dir = cache_dir});
  const runnel::Stream<int> number = device.upload(std::vector{1});
  runnel::compile("kernel void add(int a<>, out int r<>) { r = a + STEP; }",
                  {.defines = {"STEP=" + std::to_string(step)}})["add"](number, number);
  if (number.to_vector()[0] != step + 1) {
    std::_Exit(1);
  }
}

const struct Late {
  ~Late() { require_adding(2, ""); }
} kLate;

[[gnu::destructor]] void later_still() { require_adding(3, ""); }

}  // namespace

int main(int argc, char** argv) {
  require_adding(1, std::nullopt);
  if (argc == 1) {  // The cache is warm now.
    execl(argv[0], argv[0], "again", nullptr);
    return 1;
  }
  std::thread([] { std::exit(0); }).join();
}
