#include "kernels/fft/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <runnel/library_support.hpp>
#include <runnel/overlap.hpp>
#include <utility>

#include "kernels/fft/native_pass.hpp"

namespace runnel::fourier {
namespace {

/// The programs that a device's one-call functions used last.
class RecentPrograms {
 public:
  explicit RecentPrograms(Device device) : device_(std::move(device)) {}

  std::shared_ptr<const Program> get(const Problem& problem, const Choices& choices) {
    const DeviceLock lock(device_);
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry.choices == choices && entry.program->problem() == problem;
    });
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
      return found->program;
    }
    entries_.push_front({choices, std::make_shared<const Program>(device_, problem, choices, false)});
    bytes_ += entries_.front().program->memory();
    while (entries_.size() > kMaxPrograms || (entries_.size() > kAlwaysKept && bytes_ > kMaxBytes)) {
      bytes_ -= entries_.back().program->memory();
      entries_.pop_back();
    }
    return entries_.front().program;
  }

 private:
  static constexpr std::size_t kMaxPrograms = 16;
  static constexpr std::size_t kAlwaysKept = 2;  ///< There and back.
  static constexpr std::size_t kMaxBytes = std::size_t{256} << 20;

  struct Entry {
    Choices choices;
    std::shared_ptr<const Program> program;
  };

  Device device_;
  std::list<Entry> entries_;
  std::size_t bytes_ = 0;
};

void require_doubles(const Device& device) {
  if (!capabilities(device).doubles) {
    throw DeviceError(
        fmt::format("fft: {} cannot transform in double, which its driver lacks", device.name()));
  }
}

}  // namespace

Program::Program(Device device, Problem problem, const Choices& choices, bool in_place)
    : device_(std::move(device)), problem_(std::move(problem)), steps_(steps_of(problem_, choices)) {
  if (problem_.input.scalar == Scalar::kDouble) {
    require_doubles(device_);
  }
  const bool needs_spare = in_place && steps_.size() == 1 && problem_.input.type() == problem_.output.type();
  for (const Step& step : steps_) {
    if (&step != &steps_.back() || needs_spare) {
      targets_.push_back(scratch_for(step.target));
    }
  }
  for (const Step& step : steps_) {
    const bool native = step.kind <= Step::Kind::kUntangle && step.form == Form::kNative;
    passes_.push_back(native ? native_pass(step) : kernel_pass(device_, step, problem_));
    memory_ += passes_.back().table_bytes;
  }
}

AnyStream Program::scratch_for(const Format& format) {
  for (const AnyStream& stream : scratch_) {
    if (format_of(stream, "scratch") == format && !overlap(stream, targets_.back())) {
      return stream;
    }
  }
  memory_ += format.bytes();
  return scratch_.emplace_back(device_.stream(format.type(), format.shape));
}

void Program::run_pass(std::size_t index, const AnyStream& input, const AnyStream& other,
                       const AnyStream& output) const {
  const AnyStream& source = index == 0 ? input : targets_[index - 1];
  passes_[index].run(source, steps_[index].multiplies ? other : source,
                     index + 1 == passes_.size() ? output : targets_[index]);
}

void Program::run(const AnyStream& input, const AnyStream& other, const AnyStream& output) const {
  require_access(input, AccessMode::kRead);
  if (problem_.multiplies()) {
    require_access(other, AccessMode::kRead);
  }
  const DeviceLock lock(output.device());  // Keeps the passes of two runs apart.
  const bool in_place = overlap(input, output) || (problem_.multiplies() && overlap(other, output));
  const bool detours = in_place && passes_.size() == 1;
  for (std::size_t index = 0; index < passes_.size(); ++index) {
    run_pass(index, input, other, detours ? targets_[0] : output);
  }
  if (detours) {
    output.copy_from(targets_[0]);
  }
}

AnyStream transformed(const AnyStream& input, const AnyStream& other, const Format& output,
                      FftDirection direction, const FftOptions& options) {
  const Problem problem(format_of(input, "input"), output, direction, options);
  const Device device = input.device();
  AnyStream result = device.stream(output.type(), output.shape);
  const Choices choices = scheduled_choices(device, problem.signal().elements());
  device_local<RecentPrograms>(device)->get(problem, choices)->run(input, other, result);
  return result;
}

}  // namespace runnel::fourier
