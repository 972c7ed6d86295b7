#include <doctest/doctest.h>
#include <sys/mman.h>

#include <algorithm>
#include <filesystem>
#include <runnel/runnel.hpp>

#include "runtime/support/cache.hpp"
#include "runtime/support/scratch_folder.hpp"
#include "tests/support/command.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {
namespace {

namespace fs = std::filesystem;

std::vector<float> doubled(const std::string& cache_dir) {
  const Device device = Device::open({.backend = Backend::kCpu, .cache_dir = cache_dir});
  const Stream<float> values = device.upload(std::vector<float>{1, 2, 3});
  compile("kernel void twice(float v<>, out float r<>) { r = 2 * v; }")["twice"](values, values);
  return values.to_vector();
}

TEST_CASE("the backend needs no compiler on the machine") {
  const ScopedVariable compiler("CXX", nullptr);
  const ScopedVariable path("PATH", "/no/such/folder");
  CHECK(doubled("") == std::vector<float>{2, 4, 6});
}

TEST_CASE("a kernel finds its constants although the free pages of the process lie far apart") {
  constexpr std::size_t kPage = 4096;
  constexpr std::size_t kGap = std::size_t{3} << 30;
  constexpr std::size_t kHoles = 64;
  const auto reserve = [](std::size_t bytes) {
    return static_cast<std::byte*>(
        mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  };
  REQUIRE(doubled("") == std::vector<float>{2, 4, 6});
  const Device device = Device::open({.backend = Backend::kCpu, .cache_dir = ""});
  const Stream<float> values = device.upload(std::vector<float>{1, 2, 3});
  const Kernel kernel = compile("kernel void k(float v<>, out float r<>) { r = 1.5 * v + 0.25; }")["k"];
  std::byte* const desert = reserve(kHoles * kGap);
  if (desert == MAP_FAILED) {
    return skip("the address space is limited");
  }
  for (std::size_t hole = 0; hole < kHoles; ++hole) {
    munmap(desert + hole * kGap + kPage, kPage);
  }
  std::vector<std::byte*> plugs;
  while (plugs.empty() || (plugs.back() != MAP_FAILED && plugs.back() >= desert + kHoles * kGap)) {
    plugs.push_back(reserve(kPage));
  }
  kernel(values, values);
  CHECK(values.to_vector() == std::vector<float>{1.75, 3.25, 4.75});
  for (std::byte* plug : plugs) {
    munmap(plug, kPage);
  }
}

TEST_CASE("without LLVM, the processor is listed as unavailable with the way out") {
  const CommandResult result =
      Workspace().run({build_path("bin/runnel"), "devices"}, {"RUNNEL_LLVM=absent.so"});
  CHECK(contains(result.out, "absent.so"));
  CHECK(contains(result.out, "install libllvm15"));
}

TEST_CASE("a kernel is compiled once, and again only if the cache is damaged or unusable") {
  const ScratchFolder folder;
  const std::string cache = folder.path() + "/cache";
  const auto only_entry = [&] {
    CHECK(doubled(cache) == std::vector<float>{2, 4, 6});
    REQUIRE(cache_usage(cache).entries[static_cast<int>(CacheKind::kCpuKernel)].files == 1);
    const auto entries = fs::recursive_directory_iterator(cache);
    return *std::find_if(begin(entries), end(entries), [](const fs::directory_entry& entry) {
      return entry.is_regular_file() && entry.file_size() > 256;
    });
  };
  const fs::path entry = only_entry();
  fs::create_hard_link(entry, folder.path() + "/first");
  CHECK(fs::equivalent(only_entry(), folder.path() + "/first"));
  fs::resize_file(entry, fs::file_size(entry) / 2);
  CHECK_FALSE(fs::equivalent(only_entry(), folder.path() + "/first"));
  CHECK(doubled(folder.path() + "/first/not a folder") == std::vector<float>{2, 4, 6});
}

}  // namespace
}  // namespace runnel::test
