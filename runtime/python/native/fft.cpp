#include <runnel/fft.hpp>

#include "runtime/python/native/algorithm.hpp"

namespace runnel::python {
namespace {

constexpr int kFftWeight = 32;

constexpr std::string_view kNormNames[] = {"backward", "forward", "ortho"};
constexpr std::string_view kFunctionNames[] = {"fft", "ifft", "rfft", "irfft"};
constexpr std::string_view kDirectionNames[] = {"forward", "inverse", "inverse_product",
                                                "inverse_conjugate_product"};
constexpr std::string_view kModeNames[] = {"full", "same", "valid", "circular"};

using FftAxes = std::vector<int>;
/// The signal's shape, the offset, the scale, whether it is filtered, and whether zeros lie outside.
using Resampling = std::tuple<Numbers, std::array<float, 2>, std::array<float, 2>, bool, bool>;

FftOptions fft_options(const FftAxes& axes, std::string_view norm, bool half_storage,
                       const std::optional<Resampling>& sampling) {
  FftOptions options{axes, named<FftNorm>("norm", kNormNames, norm), half_storage};
  if (sampling) {
    const auto& [shape, offset, scale, is_linear, zero_outside] = *sampling;
    options.sampling = {
        axes_of(shape), {offset[0], offset[1]}, {scale[0], scale[1]}, is_linear, zero_outside};
  }
  return options;
}

AnyStream transform_axes(const AnyStream& input, const std::string& function, const Numbers& lengths,
                         const FftOptions& options) {
  return detail::fft_transform(named<detail::FftFunction>("transform", kFunctionNames, function), true, input,
                               axes_of(lengths), options);
}

AnyStream convolve_axes(const AnyStream& a, const AnyStream& b, const std::string& mode, const FftAxes& axes,
                        bool correlates) {
  return detail::fft_convolve(a, b, {named<ConvolutionMode>("mode", kModeNames, mode), axes}, correlates);
}

struct PlanHandle {
  std::shared_ptr<Gate> gate;  ///< Declared first, so that the plan is never the last to hold the device.
  FftPlan plan;
};

PlanHandle make_plan(const Handle& input, const Handle& output, std::string_view direction,
                     const FftOptions& options) {
  std::optional<FftPlan> plan;
  input.gate().transfer([&] {
    plan.emplace(input.stream, output.stream, named<FftDirection>("direction", kDirectionNames, direction),
                 options);
  });
  return {input.elements->gate, *plan};
}

void run_plan(const PlanHandle& self, const std::vector<Handle>& operands) {
  Operation operation;
  const Streams streams = Operand<Streams>::take(operands, operation);
  operation.weigh(kFftWeight);
  operation.run([plan = self.plan, streams] {
    streams.size() == 2 ? plan(streams[0], streams[1]) : plan(streams.at(0), streams.at(1), streams.at(2));
  });
}

nb::dict tune_transform(const Handle& input, const Handle& output, std::string_view direction,
                        const FftOptions& options, double max_seconds, bool save) {
  Tuning tuning;
  input.gate().transfer([&] {
    tuning =
        tune_fft(input.stream, output.stream, named<FftDirection>("direction", kDirectionNames, direction),
                 options, {max_seconds, save});
  });
  return describe(tuning);
}

}  // namespace

void bind_fft(nb::module_& module) {
  nb::class_<FftOptions>(module, "FftOptions").def_static("of", fft_options);
  def_algorithm(module, "fft", kFftWeight, transform_axes);
  def_algorithm(module, "fft_shift", 1, detail::fft_shift);
  def_algorithm(module, "convolve", kFftWeight, convolve_axes);
  module.def("tune_fft", tune_transform);

  nb::class_<PlanHandle>(module, "FftPlan")
      .def_static("of", make_plan)
      .def("run", run_plan)
      .def_prop_ro("memory", [](const PlanHandle& self) { return self.plan.memory(); })
      .def_prop_ro("passes", [](const PlanHandle& self) {
        std::vector<std::string> descriptions;
        for (const FftPass& pass : self.plan.passes()) {
          descriptions.push_back(pass.description);
        }
        return descriptions;
      });
}

}  // namespace runnel::python
