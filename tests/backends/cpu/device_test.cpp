#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <runnel/runnel.hpp>

#include "runtime/support/files.hpp"
#include "runtime/support/process.hpp"
#include "runtime/support/scratch_folder.hpp"
#include "tests/support/environment.hpp"

namespace runnel::test {
namespace {

namespace fs = std::filesystem;

std::vector<float> doubled(const std::string& cache_dir) {
  const Device device = Device::open({.backend = Backend::kCpu, .cache_dir = cache_dir});
  const Stream<float> values = device.upload(std::vector<float>{1, 2, 3});
  compile("kernel void twice(float v<>, out float r<>) { r = 2 * v; }")["twice"](values, values);
  return values.to_vector();
}

TEST_CASE("without a compiler, the processor is listed as unavailable with the reason") {
  const ScopedVariable compiler("CXX", nullptr);
  const ScopedVariable path("PATH", "/no/such/folder");
  const std::vector<DeviceInfo> devices = Device::list();
  CHECK(std::any_of(devices.begin(), devices.end(), [](const DeviceInfo& device) {
    return device.unavailable.find("no C++ compiler is on PATH") != std::string::npos;
  }));
  CHECK_THROWS_WITH_AS((void)Device::open({.backend = Backend::kCpu}), doctest::Contains("install g++"),
                       DeviceError);
}

TEST_CASE("a compiler that fails is named in the error") {
  const ScopedVariable compiler("CXX", "false");
  CHECK_THROWS_WITH_AS(doubled(""), doctest::Contains("false' failed with status 1"), Error);
}

TEST_CASE("a kernel is compiled once, and again only if the cache is damaged or unusable") {
  const ScratchFolder folder;
  const std::string wrapper = folder.path() + "/counting compiler";
  write_file(wrapper, "#!/bin/sh\nprintf x >> \"$0.runs\"\nexec \"$REAL_CXX\" \"$@\"\n");
  fs::permissions(wrapper, fs::perms::owner_all);
  const ScopedVariable real("REAL_CXX", find_host_compiler().command.back().c_str());
  const ScopedVariable compiler("CXX", wrapper.c_str());
  const std::string cache = folder.path() + "/cache";
  const auto compiles_after_run = [&](const std::string& cache_dir) {
    CHECK(doubled(cache_dir) == std::vector<float>{2, 4, 6});
    return read_file(wrapper + ".runs").size();
  };

  CHECK(compiles_after_run(cache) == 1);
  CHECK(compiles_after_run(cache) == 1);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(cache)) {
    if (entry.is_regular_file()) {
      fs::resize_file(entry, entry.file_size() / 2);
    }
  }
  CHECK(compiles_after_run(cache) == 2);
  CHECK(compiles_after_run(wrapper + "/not a folder") == 3);
}

}  // namespace
}  // namespace runnel::test
