// Times Runnel beside its baselines. Each benchmark is one workload, and each of its iterations
// runs every variant in turn, so that a busy machine slows them all alike.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstring>
#include <optional>

#include "bench/workloads/bare_gl.hpp"
#include "bench/workloads/report.hpp"
#include "tools/workloads/workloads.hpp"

namespace runnel::bench {
namespace {

struct Run {
  int rounds = 10;
  bool small = false;
  std::string only;  ///< Part of the names of the variants to time.
  std::vector<Row> rows;
  bool failed = false;
};

Variant runnel_variant(const Problem& problem, Backend backend) {
  // With no cache folder, no saved tuning counts.
  const auto instance =
      std::make_shared<workloads::Instance>(Device::open({.backend = backend, .cache_dir = ""}), problem);
  instance->upload();
  const auto run = [=] {
    instance->run();
    instance->device().finish();
  };
  const auto results = [=] {
    std::vector<float> floats;
    for (const workloads::Array& array : instance->download()) {
      floats.insert(floats.end(), array.as<float>().begin(), array.as<float>().end());
    }
    return floats;
  };
  return {run, results};
}

/// The baselines come first, since the first variant's results are the reference.
std::vector<NamedVariant> workload_variants(std::string_view name, const Problem& problem,
                                            [[maybe_unused]] int side) {
  return {
#ifdef RUNNEL_BENCH_NATIVE
      {"native", [=, &problem] { return native_variant(name, problem, side); }},
#endif
      {"fragment-plain", [=, &problem] { return shader_variant(name, problem, Stage::kFragment, false); }},
      {"fragment-tuned", [=, &problem] { return shader_variant(name, problem, Stage::kFragment, true); }},
      {"runnel-fragment", [&] { return runnel_variant(problem, Backend::kFragment); }},
      {"compute-plain", [=, &problem] { return shader_variant(name, problem, Stage::kCompute, false); }},
      {"compute-tuned", [=, &problem] { return shader_variant(name, problem, Stage::kCompute, true); }},
      {"runnel-compute", [&] { return runnel_variant(problem, Backend::kCompute); }},
#ifdef RUNNEL_BENCH_OPENCL
      {"opencl", [=, &problem] { return opencl_variant(name, problem, side); }},
#endif
      {"runnel-cpu", [&] { return runnel_variant(problem, Backend::kCpu); }},
  };
}

/// The better of two runs: the first may meet the caches and threads that another variant left.
double time_variant(const Variant& variant) {
  std::optional<BareContext> context;
  if (variant.bare_gl) {
    context.emplace();
  }
  std::chrono::duration<double, std::milli> best = std::chrono::hours(1);
  for (int attempt = 0; attempt < 2; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    variant.run();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

workloads::Array results_of(const Variant& variant) {
  std::optional<BareContext> context;
  if (variant.bare_gl) {
    context.emplace();
  }
  const std::vector<float> floats = variant.results();
  const std::span<const std::byte> bytes = std::as_bytes(std::span(floats));
  return {"", workloads::Role::kOutput, element_type<float>(), {floats.size()}, {bytes.begin(), bytes.end()}};
}

/// Warms each variant up and checks its results. Returns those that are right.
std::vector<std::pair<std::string, Variant>> prepare(const std::string& name,
                                                     const std::vector<NamedVariant>& offers,
                                                     double unstable_share, Run& run) {
  std::vector<std::pair<std::string, Variant>> variants;
  std::vector<workloads::Array> reference;
  for (const NamedVariant& offer : offers) {
    if (!reference.empty() && offer.name.find(run.only) == std::string::npos) {
      continue;
    }
    try {
      Variant variant = offer.make();
      if (!variant.run) {
        continue;
      }
      time_variant(variant);
      const workloads::Array results = results_of(variant);
      if (reference.empty()) {
        reference = {results};
      } else if (const auto difference = workloads::compare(reference, {&results, 1});
                 !difference.within(unstable_share)) {
        throw Error(fmt::format("{} of {} numbers differ from {}'s, by up to {}", difference.differing,
                                difference.compared, variants.front().first, difference.largest));
      }
      variants.emplace_back(offer.name, std::move(variant));
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}, {}: {}\n", name, offer.name, error.what());
      run.failed = true;
    }
  }
  return variants;
}

void race(benchmark::State& state, const std::string& name, const std::vector<NamedVariant>& offers,
          double unstable_share, Run& run) {
  const auto variants = prepare(name, offers, unstable_share, run);
  Row row{name};
  while (state.KeepRunning()) {
    for (const auto& [variant_name, variant] : variants) {
      const double milliseconds = time_variant(variant);
      double& best = row.milliseconds.try_emplace(variant_name, milliseconds).first->second;
      best = std::min(best, milliseconds);
    }
  }
  state.counters.insert(row.milliseconds.begin(), row.milliseconds.end());
  run.rows.push_back(std::move(row));
}

void register_benchmarks(Run& run) {
  const auto add = [&](const std::string& name, const auto& function) {
    benchmark::RegisterBenchmark(name.c_str(), function)
        ->Iterations(run.rounds)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  };
  for (const workloads::Workload& workload : workloads::kernel_workloads()) {
    add(std::string(workload.name), [&](benchmark::State& state) {
      const int side = run.small ? std::min(workload.side / 2, 128) : workload.side;
      const Problem problem = workload.make(side);
      race(state, std::string(workload.name), workload_variants(workload.name, problem, side),
           problem.unstable_share, run);
    });
  }
  const int side = run.small ? 128 : 4096;
  add("upload",
      [&run, side](benchmark::State& state) { race(state, "upload", upload_variants(side), 0, run); });
  add("download",
      [&run, side](benchmark::State& state) { race(state, "download", download_variants(side), 0, run); });
  for (const bool chained : {false, true}) {
    const char* name = chained ? "chained-launch" : "repeated-launch";
    add(name, [=, &run](benchmark::State& state) { race(state, name, launch_variants(chained), 0, run); });
  }
}

/// Ratios mean nothing unless Runnel and the baseline shaders are on one device.
void describe_device() {
  const Device device = Device::open({.backend = Backend::kFragment});
  const DeviceInfo& info = device.info();
  if (const std::string renderer = BareContext::renderer(); renderer != info.name) {
    throw DeviceError(fmt::format("the baseline shaders run on '{}' and Runnel on '{}'; set RUNNEL_DEVICE",
                                  renderer, info.name));
  }
  benchmark::AddCustomContext("device", fmt::format("{}; {}; {}{}", info.name, info.driver, info.api,
                                                    info.software ? "; a software driver" : ""));
}

void parse_arguments(std::span<char* const> arguments, Run& run) {
  for (const std::string_view argument : arguments) {
    const std::string_view value = argument.substr(argument.find('=') + 1);
    if (argument == "--small") {
      run.small = true;
    } else if (argument.starts_with("--only=")) {
      run.only = value;
    } else if (!argument.starts_with("--rounds=") ||
               std::from_chars(value.begin(), value.end(), run.rounds).ptr != value.end() || run.rounds < 1) {
      throw ArgumentError(
          "usage: runnel-benchmarks [--rounds=N] [--small] [--only=PART_OF_VARIANT] [--benchmark_...]");
    }
  }
}

}  // namespace
}  // namespace runnel::bench

int main(int argc, char** argv) {
  using namespace runnel::bench;
  try {
    benchmark::Initialize(&argc, argv);
    Run run;
    parse_arguments({argv + 1, argv + argc}, run);
    BareContext::open();
    describe_device();
    register_benchmarks(run);
    benchmark::RunSpecifiedBenchmarks();
    print_report(run.rows);
    return run.failed || run.rows.empty() ? 1 : 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
