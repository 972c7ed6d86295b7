#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/workloads/problem.hpp"

namespace runnel::bench {

using workloads::Problem;

/// One way to do a piece of work, with its data in place. It has no `run` if it is not on offer.
struct Variant {
  /// Does the work and waits for it. This alone is timed.
  std::function<void()> run{};
  /// The floats of all results, in order.
  std::function<std::vector<float>()> results{};
  /// Whether the two above need the benchmarks' own GL context to be current.
  bool bare_gl = false;
};

struct NamedVariant {
  std::string name;
  std::function<Variant()> make;
};

enum class Stage : std::uint8_t { kFragment, kCompute };

/// Bare OpenGL 4.5, in the textbook style or tuned for llvmpipe.
[[nodiscard]] Variant shader_variant(std::string_view workload, const Problem& problem, Stage stage,
                                     bool tuned);
/// Hand-vectorised AVX2 with OpenMP: the practical limit of the processor.
[[nodiscard]] Variant native_variant(std::string_view workload, const Problem& problem, int side);
/// OpenCL C of one element per work item, through Boost.Compute.
[[nodiscard]] Variant opencl_variant(std::string_view workload, const Problem& problem, int side);

inline constexpr int kSmallLaunches = 1000;

/// Each bare GL call, followed by what Runnel does in its place.
[[nodiscard]] std::vector<NamedVariant> upload_variants(int side);
[[nodiscard]] std::vector<NamedVariant> download_variants(int side);
[[nodiscard]] std::vector<NamedVariant> launch_variants(bool chained);

[[nodiscard]] inline float constant_of(const Problem& problem, std::string_view name) {
  return problem[name].as<float>().front();
}

}  // namespace runnel::bench
