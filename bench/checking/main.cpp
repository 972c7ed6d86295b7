// What printf and assert cost with checking off, what checking costs, and what a repeated
// Module::specialise costs. An argument keeps only the rows whose names contain it.

#include <fmt/format.h>

#include <exception>
#include <runnel/device.hpp>
#include <runnel/measure.hpp>
#include <runnel/module.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace {

constexpr int kSide = 1024;

constexpr std::string_view kBlend = R"(
  kernel void blend(float picture[][], out float r<>) {
    int2 p = instance().xy;
    float right = picture[p.y][min(p.x + 1, extentof(picture).x - 1)];
    DEBUG(assert(right >= 0, "%g", right);)
    r = 0.5 * (picture[p] + right);
    DEBUG(if (r < 0) printf("%d: %g\n", p, r);)
  })";

void time_checking(runnel::Backend backend) {
  std::vector<float> picture(std::size_t{kSide} * kSide);
  std::vector<float> expected(picture.size());
  for (std::size_t i = 0; i < picture.size(); ++i) {
    const auto x = static_cast<float>(i % kSide);
    picture[i] = x;
    expected[i] = x + (x < kSide - 1 ? 0.5F : 0.0F);
  }
  const runnel::Device plain = runnel::Device::open({.backend = backend, .check = false});
  const runnel::Device checking = runnel::Device::open({.backend = backend, .check = true});
  std::vector<runnel::Contender> contenders;
  std::vector<runnel::Stream<float>> results;
  const auto add = [&](const runnel::Device& device, const std::string& define) {
    const runnel::Kernel blend = runnel::compile(kBlend, {.defines = {define}})["blend"];
    const runnel::Stream<float> source = device.upload(picture, {kSide, kSide});
    const runnel::Stream<float> result = results.emplace_back(device.stream<float>({kSide, kSide}));
    contenders.push_back({[=] { blend(source, result); }, device});
  };
  add(plain, "DEBUG(x)=");
  add(plain, "DEBUG(x)=x");
  add(checking, "DEBUG(x)=x");
  const std::vector<runnel::Timing> times = runnel::measure(contenders);
  for (const runnel::Stream<float>& result : results) {
    if (result.to_vector() != expected) {
      throw runnel::Error("a result is wrong");
    }
  }
  fmt::print("| {} | {:.2f} ms | {:.2f} ms | {:.1f} ms |\n", to_string(backend), 1e3 * times[0].median,
             1e3 * times[1].median, 1e3 * times[2].median);
}

void time_specialise() {
  const runnel::Module generic = runnel::compile(R"(
    extern typedef T;
    extern const int kOffset;
    extern kernel T combine(T a, T b);
    kernel void pairs(T g[], out T r<>) { r = combine(g[instance().x], g[instance().x + kOffset]); }
    kernel float add(float a, float b) { return a + b; })");
  std::size_t kernels = 0;
  const runnel::Timing time = runnel::measure([&] {
    const runnel::Module module = generic.specialise(
        runnel::Specialisation().type<float>("T").constant("kOffset", 1).kernel("combine", generic["add"]));
    kernels = module.kernels().size();
  });
  if (kernels != 1) {
    throw runnel::Error("the specialised module lacks its kernel");
  }
  fmt::print("\nspecialise by a type, a constant and an operator: {:.0f} us at first, then {:.2f} us\n",
             1e6 * time.first, 1e6 * time.median);
}

}  // namespace

int main(int argc, char** argv) try {
  const auto wanted = [&](std::string_view name) {
    return argc < 2 || name.find(argv[1]) != std::string_view::npos;
  };
  fmt::print(
      "| Backend | No `printf` or `assert` | With both, checking off | Checking on |\n| --- | --: | --: | "
      "--: |\n");
  for (const auto backend : {runnel::Backend::kFragment, runnel::Backend::kCompute, runnel::Backend::kCpu}) {
    if (wanted(to_string(backend))) {
      time_checking(backend);
    }
  }
  if (wanted("specialise")) {
    time_specialise();
  }
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
