#include <fmt/format.h>

#include <runnel/tune.hpp>

#include "tools/runnel/bench/program/tuning.hpp"
#include "tools/runnel/bench/progress.hpp"
#include "tools/runnel/bench/subjects.hpp"

namespace runnel::tool {
namespace {

Tuning tune_subject(const Device& device, const Subject& subject, double seconds) {
  const workloads::Problem problem = subject.make();
  workloads::Instance instance(device, problem);
  instance.upload();
  return tune(device, [&] { instance.run(); }, {.max_seconds = seconds});
}

}  // namespace

int tune_kernels(const TuneRequest& request) {
  if (const std::optional<ProgramCommand> command = find_program_command(request.subject)) {
    tune_program(*command, request);
    return 0;
  }
  const std::vector<Subject> subjects = find_subjects(request.subject, /*sweep=*/false);
  const Device device = Device::open(request.device);
  const DeviceInfo& info = device.info();
  fmt::print("{}; {}; {}{}\n", info.name, info.driver, info.api, info.software ? "; a software driver" : "");

  Tuning tuning;
  int trials = 0;
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    const std::string title = subjects[i].name + ' ' + shape_text(subjects[i].shape);
    {
      const Progress progress(i, subjects.size(), title);
      tuning = tune_subject(device, subjects[i], request.seconds);
    }
    trials += tuning.trials;
    fmt::print("\n{}: {:.4g} ms by default, {:.4g} ms tuned, after {} trials{}\n", title,
               1e3 * tuning.default_seconds, 1e3 * tuning.tuned_seconds, tuning.trials,
               tuning.complete ? "" : "; more --seconds would allow more");
    for (const TunedKernel& kernel : tuning.kernels) {
      fmt::print("  {}: {}\n", kernel.name, kernel.schedule.empty() ? "the defaults" : kernel.schedule);
    }
  }
  if (trials == 0 && tuning.complete) {
    fmt::print("\nThe {} backend has no choices to try for this. To tune another, name it with --backend.\n",
               to_string(device.backend()));
  } else {
    fmt::print("\nSaved in {}\n", tuning.file);
  }
  return 0;
}

}  // namespace runnel::tool
