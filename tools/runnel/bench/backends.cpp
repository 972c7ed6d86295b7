#include "tools/runnel/bench/backends.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <runnel/tune.hpp>

#include "backends/registry/show_shader.hpp"
#include "runtime/calls/access.hpp"
#include "tools/runnel/bench/progress.hpp"
#include "tools/runnel/bench/setups.hpp"
#include "tools/runnel/bench/timing.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

using workloads::Instance;
using workloads::Problem;

/// The better of two calls, since the first may meet fresh pages.
double best_seconds_of(const std::function<void()>& work) {
  const double first = seconds_of(work);
  return std::min(first, seconds_of(work));
}

/// Runs the problem once, to time its transfers and to check its results. The first entry to get
/// here supplies the reference.
Entry first_run(Instance& instance, Entry entry, double unstable_share,
                std::vector<workloads::Array>& reference) {
  const Device& device = instance.device();
  entry.upload = best_seconds_of([&] {
    instance.upload();
    device.finish();
  });
  entry.compile = seconds_of([&] {
    instance.run();
    device.finish();
  });
  entry.readback = best_seconds_of([&] { instance.download(); });
  if (reference.empty()) {
    reference = instance.download();
  }
  note_difference(entry, workloads::compare(reference, instance.download()), unstable_share);
  return entry;
}

std::string tune_schedules(const Device& device, const Problem& problem, double seconds) {
  Instance instance(device, problem);
  instance.upload();
  std::vector<std::string> schedules;
  const Tuning tuning = tune(device, [&] { instance.run(); }, {.max_seconds = seconds, .save = false});
  for (const TunedKernel& kernel : tuning.kernels) {
    if (!kernel.schedule.empty() &&
        std::find(schedules.begin(), schedules.end(), kernel.schedule) == schedules.end()) {
      schedules.push_back(kernel.schedule);
    }
  }
  return join(schedules, "; ");
}

Case run_case(const Subject& subject, const Problem& problem, const std::vector<Setup>& setups,
              const BenchRequest& request, Report& report) {
  Case result{subject.name, shape_text(subject.shape), workloads::count_of(subject.shape),
              problem.bytes_moved()};
  std::vector<Contender> contenders;
  std::vector<workloads::Array> reference;
  const double unstable_share = std::max(problem.unstable_share, request.allow_differing / 100);
  for (const Setup& setup : setups) {
    // A new device has no programs, and no choices from tuning another size.
    const Device device = Device::open(setup.options);
    try {
      Entry entry = setup.blank;
      if (request.tune) {
        entry.schedule = tune_schedules(device, problem, request.seconds);
      }
      const auto instance = std::make_shared<Instance>(device, problem);
      result.entries.push_back(first_run(*instance, entry, unstable_share, reference));
      contenders.push_back({[instance] { instance->run(); }, device});
    } catch (const ArgumentError&) {
      throw;
    } catch (const Error& error) {
      note_unsupported(report,
                       fmt::format("{} {} on {} {}", result.workload, result.shape, setup.blank.backend,
                                   setup.blank.storage),
                       error.what());
    }
  }
  time_entries(result, contenders, report, request.seconds);
  return result;
}

void note_shaders(const Problem& problem, std::map<std::string, std::string>& shaders) {
  for (const workloads::Call& call : problem.calls) {
    for (const Backend backend : {Backend::kFragment, Backend::kCompute}) {
      std::string& text = shaders[fmt::format("{} ({})", call.kernel, to_string(backend))];
      try {
        text = show_shader(detail::Access::state(problem.module[call.kernel]).code, backend);
      } catch (const Error& error) {
        text = error.what();
      }
    }
  }
}

}  // namespace

bool compare_backends(const BenchRequest& request, const std::vector<Subject>& subjects, Report& report) {
  const std::vector<Setup> setups = open_setups(request, report);
  bool agreed = true;
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    const Subject& subject = subjects[i];
    std::optional<Progress> progress(std::in_place, i, subjects.size(),
                                     subject.name + ' ' + shape_text(subject.shape));
    const Problem problem = subject.make();
    if (i == 0) {
      measure_copy_bandwidth(setups, report);
    }
    Case result = run_case(subject, problem, setups, request, report);
    note_shaders(problem, report.shaders[subject.name]);
    progress.reset();
    if (i == 0) {
      print_devices(report);
    }
    if (!result.entries.empty()) {
      print_case(result);
      agreed = agreed && std::all_of(result.entries.begin(), result.entries.end(),
                                     [](const Entry& entry) { return entry.agrees; });
      report.cases.push_back(std::move(result));
    }
  }

  report.crossovers = find_crossovers(report.cases);
  print_summary(report);
  if (report.cases.empty()) {
    throw Error("no backend could run this");
  }
  return agreed;
}

}  // namespace runnel::tool
