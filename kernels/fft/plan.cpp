// Explicit plans, and their tuning.

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <runnel/library_support.hpp>

#include "kernels/fft/program.hpp"

namespace runnel {
namespace {

using fourier::Format;
using fourier::format_of;
using fourier::Program;
using fourier::Step;

void require_device(const AnyStream& stream, std::string_view role, const Device& device) {
  if (stream.device() != device) {
    throw ArgumentError(fmt::format("fft: the {} belongs to another device than the transform", role));
  }
}

fourier::Problem problem_of(const AnyStream& input, const AnyStream& output, FftDirection direction,
                            const FftOptions& options) {
  const Format from = format_of(input, "input");
  fourier::Problem problem(from, format_of(output, "output"), direction, options);
  require_device(output, "output", input.device());
  return problem;
}

void require_format(const AnyStream& stream, std::string_view role, const Format& wanted,
                    const Device& device) {
  const Format given = format_of(stream, role);
  require_device(stream, role, device);
  if (given.type() != wanted.type()) {
    throw ArgumentError(fmt::format("fft: the plan's {} holds {}, but it was given {}", role,
                                    to_string(wanted.type()), to_string(given.type())));
  }
  if (given.shape != wanted.shape) {
    throw ShapeError(fmt::format("fft: the plan's {} has the shape {}, but it was given {}", role,
                                 to_string(wanted.shape), to_string(given.shape)));
  }
}

void require_ends(const Program& program, const AnyStream& input, const AnyStream& output, bool multiplies) {
  if (program.problem().multiplies() != multiplies) {
    throw ArgumentError(multiplies ? "fft: the plan takes one input, since its direction has no product"
                                   : "fft: the plan takes two spectra, since its direction has a product");
  }
  require_format(input, "input", program.problem().input, program.device());
  require_format(output, "output", program.problem().output, program.device());
}

/// The same box of a new stream, so that it takes the same shaders.
AnyStream stand_in_for(const AnyStream& stream) {
  if (!stream.is_box() || stream.origin().rank() != stream.shape().rank()) {
    return stream.device().stream(stream.type(), stream.shape());
  }
  Index end = stream.origin();
  for (int axis = 0; axis < end.rank(); ++axis) {
    end[axis] += stream.shape()[axis];
  }
  return stream.device().stream(stream.type(), stream.whole().shape()).view(stream.origin(), end);
}

/// Drivers compile, and streams get their storage, only when they are first used.
void rehearse(const Program& program, const AnyStream& input, const AnyStream& output) {
  const AnyStream result = stand_in_for(output);
  try {
    program.run(input, input, result);
    if (program.problem().input == program.problem().output) {
      program.run(result, result, result);
    }
    const auto filled = [&](std::int64_t value) { return Index(std::vector(result.shape().rank(), value)); };
    double4 element;
    result.view(filled(0), filled(1)).download_bytes(&element);
  } catch (const LaunchError& error) {
    throw DeviceError(fmt::format("fft: the plan cannot run: {}", error.what()));
  }
}

/// Of the passes with this one's form and radix, the last, which has twiddles if any has.
std::size_t typical_pass(const std::vector<Step>& steps, std::size_t index) {
  const auto alike = std::find_if(steps.rbegin(), steps.rend(), [&, &step = steps[index]](const Step& other) {
    return other.kind == step.kind && other.form == step.form && other.radix == step.radix &&
           other.axis == step.axis && other.turns == step.turns;
  });
  return steps.rend() - alike - 1;
}

}  // namespace

FftPlan::FftPlan(const AnyStream& input, const AnyStream& output, FftDirection direction,
                 const FftOptions& options) {
  const fourier::Problem problem = problem_of(input, output, direction, options);
  const Device device = input.device();
  program_ = std::make_shared<const Program>(
      device, problem, fourier::scheduled_choices(device, problem.signal().elements()), true);
  if (output.size() > 0) {
    rehearse(*program_, input, output);
  }
}

void FftPlan::operator()(const AnyStream& input, const AnyStream& output) const {
  const NamedCall named_call("fft");
  require_ends(*program_, input, output, false);
  program_->run(input, input, output);
}

void FftPlan::operator()(const AnyStream& a, const AnyStream& b, const AnyStream& output) const {
  const NamedCall named_call("fft");
  require_ends(*program_, a, output, true);
  Format wanted = program_->problem().input;
  for (int axis = 0; b && axis < std::min(b.shape().rank(), wanted.shape.rank()); ++axis) {
    if (b.shape()[axis] == 1 && std::ranges::count(program_->problem().axes, axis) == 0) {
      wanted.shape[axis] = 1;
    }
  }
  require_format(b, "second spectrum", wanted, program_->device());
  program_->run(a, b, output);
}

std::vector<FftPass> FftPlan::passes() const {
  std::vector<FftPass> reports;
  for (const Step& step : program_->steps()) {
    reports.push_back(step.report());
  }
  return reports;
}

FftCost FftPlan::cost() const {
  FftCost total;
  for (const FftPass& pass : passes()) {
    total.flops += pass.cost.flops;
    total.bytes += pass.cost.bytes;
  }
  return total;
}

std::size_t FftPlan::memory() const { return program_->memory(); }

Tuning tune_fft(const AnyStream& input, const AnyStream& output, FftDirection direction,
                const FftOptions& options, const TuneOptions& search) {
  const fourier::Problem problem = problem_of(input, output, direction, options);
  const Device device = input.device();
  const AnyStream result = stand_in_for(output);

  // The tuner races two sets of choices at a time.
  std::list<std::pair<fourier::Choices, std::unique_ptr<const Program>>> programs;
  const auto scheduled_program = [&]() -> const Program& {
    const fourier::Choices choices = fourier::scheduled_choices(device, problem.signal().elements());
    const auto found =
        std::ranges::find_if(programs, [&](const auto& entry) { return entry.first == choices; });
    if (found != programs.end()) {
      programs.splice(programs.begin(), programs, found);
    } else {
      programs.resize(std::min<std::size_t>(programs.size(), 1));
      programs.emplace_front(choices, std::make_unique<const Program>(device, problem, choices, false));
    }
    return *programs.front().second;
  };

  // A split costs one pass of each of its radices, as many times as it has them. Few shaders are compiled so.
  const bool has_kernels = !capabilities(device).host_memory;
  const auto typical_passes = [&] {
    const Program& program = scheduled_program();
    for (std::size_t index = 0; index < program.steps().size(); ++index) {
      program.run_pass(typical_pass(program.steps(), index), input, input, result);
    }
  };
  Tuning tuning = tune(device, typical_passes, {search.max_seconds / (has_kernels ? 2 : 1), search.save});

  // Then each pass of the chosen split gets its own group size and walk.
  const Program& program = scheduled_program();
  const std::size_t count = has_kernels ? program.steps().size() : 0;
  for (std::size_t index = 0; index < count; ++index) {
    const Tuning one = tune(device, [&] { program.run_pass(index, input, input, result); },
                            {search.max_seconds / 2 / static_cast<double>(count), search.save});
    if (index == 0) {
      std::erase_if(tuning.kernels,
                    [](const TunedKernel& kernel) { return !kernel.name.starts_with("fft."); });
    }
    tuning.kernels.insert(tuning.kernels.end(), one.kernels.begin(), one.kernels.end());
    tuning.trials += one.trials;
    tuning.complete = tuning.complete && one.complete;
  }
  return tuning;
}

}  // namespace runnel
