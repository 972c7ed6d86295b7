#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <runnel/tune.hpp>

#include "backends/gl/show_shader.hpp"
#include "runtime/launch/access.hpp"
#include "runtime/launch/settings.hpp"
#include "runtime/support/environment.hpp"
#include "runtime/support/files.hpp"
#include "tools/runnel/bench/progress.hpp"
#include "tools/runnel/bench/report.hpp"
#include "tools/runnel/bench/shaders.hpp"
#include "tools/runnel/bench/subjects.hpp"
#include "tools/support/file_names.hpp"
#include "tools/support/text.hpp"
#include "tools/workloads/workloads.hpp"

namespace runnel::tool {
namespace {

using workloads::Instance;
using workloads::Problem;

/// How to open a device that is held to one backend and one kind of storage.
struct Setup {
  DeviceOptions options;
  Entry blank;
};

template <typename Option>
bool is_chosen(Option option, const std::vector<std::string>& names) {
  return names.empty() || std::any_of(names.begin(), names.end(), [&](const std::string& name) {
           return parse_option<Option>(name) == option || parse_option<Option>(name) == Option::kAuto;
         });
}

void note_unsupported(Report& report, const std::string& what, const std::string& reason) {
  for (Unsupported& each : report.unsupported) {
    if (each.reason == reason) {
      each.what += ", " + what;
      return;
    }
  }
  report.unsupported.push_back({what, reason});
}

std::size_t note_device(Report& report, const DeviceInfo& info) {
  for (std::size_t i = 0; i < report.devices.size(); ++i) {
    if (report.devices[i].name == info.name && report.devices[i].api == info.api) {
      return i;
    }
  }
  report.devices.push_back({info.name, info.driver, info.api, info.software});
  return report.devices.size() - 1;
}

/// A variable that is set for everyday programs should not shrink a comparison to one row.
void note_ignored(const char* variable, std::string_view option, const std::vector<std::string>& chosen) {
  if (const std::string value = environment(variable); chosen.empty() && !value.empty() && value != "auto") {
    print_note(fmt::format("bench compares them all, whatever {} says; {} {} measures that one alone",
                           variable, option, value));
  }
}

std::vector<Setup> open_setups(const BenchRequest& request, Report& report) {
  note_ignored("RUNNEL_BACKEND", "--backend", request.backends);
  note_ignored("RUNNEL_STORAGE", "--storage", request.storages);
  if (resolve_settings({}).check) {
    print_note("RUNNEL_CHECK is on, so these are the times of checked kernels");
  }
  std::vector<Setup> setups;
  const auto open = [&](DeviceOptions options, const std::string& storage) {
    options.cache_dir = "";  // So that neither saved tuning nor a saved program counts.
    const std::string backend(to_string(*options.backend));
    try {
      const Device device = Device::open(options);
      setups.push_back({options, {backend, storage, note_device(report, device.info())}});
    } catch (const DeviceError& error) {
      note_unsupported(report, backend + ' ' + storage, error.what());
    }
  };
  for (const Backend backend : {Backend::kFragment, Backend::kCompute}) {
    for (const Storage storage : {Storage::k2d, Storage::kRect, Storage::kBuffer}) {
      if (is_chosen(backend, request.backends) && is_chosen(storage, request.storages)) {
        open({.backend = backend, .storage = storage}, std::string(to_string(storage)));
      }
    }
  }
  if (is_chosen(Backend::kCpu, request.backends)) {
    open({.backend = Backend::kCpu, .device = "", .storage = Storage::kAuto}, "host");
  }
  for (const DeviceInfo& info : Device::list()) {
    if (!info.unavailable.empty()) {
      note_unsupported(report, info.name, info.unavailable);
    }
  }
  return setups;
}

/// The better of two calls, since the first may meet fresh pages.
double seconds_for(const std::function<void()>& call) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int attempt = 0; attempt < 2; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    call();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

void measure_copy_bandwidth(const std::vector<Setup>& setups, Report& report) {
  const Problem copy = workloads::copy_problem();
  for (const Setup& setup : setups) {
    try {
      Instance instance(Device::open(setup.options), copy);
      instance.upload();
      const Timing timing =
          measure(instance.device(), [&] { instance.run(); }, {.min_rounds = 3, .max_rounds = 3});
      double& bandwidth = report.devices[setup.blank.device].copy_bandwidth;
      bandwidth = std::max(bandwidth, static_cast<double>(copy.bytes_moved()) / timing.best);
    } catch (const Error& error) {
      note_unsupported(report, fmt::format("a copy on {} {}", setup.blank.backend, setup.blank.storage),
                       error.what());
    }
  }
}

/// Runs the problem once, to time its transfers and to check its results. The first entry to get
/// here supplies the reference.
Entry first_run(Instance& instance, Entry entry, double unstable_share,
                std::vector<workloads::Array>& reference) {
  const Device& device = instance.device();
  entry.upload = seconds_for([&] {
    instance.upload();
    device.finish();
  });
  const auto start = std::chrono::steady_clock::now();
  instance.run();
  device.finish();
  entry.compile = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  entry.readback = seconds_for([&] { instance.download(); });
  if (reference.empty()) {
    reference = instance.download();
  }
  const workloads::Difference difference = workloads::compare(reference, instance.download());
  entry.differing = difference.differing;
  entry.largest_difference =
      std::min(difference.largest, std::numeric_limits<double>::max());  // JSON has no infinity.
  entry.agrees = difference.within(unstable_share);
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
  Case result{subject.name, shape_text(subject.shape), workloads::Array{.shape = subject.shape}.count(),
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

  const std::vector<Timing> timings = measure(contenders, {.max_seconds = request.seconds, .min_rounds = 7});
  for (std::size_t i = 0; i < timings.size(); ++i) {
    Entry& entry = result.entries[i];
    entry.kernel = timings[i];
    entry.compile = std::max(0.0, entry.compile - entry.kernel.median);
    entry.bandwidth = static_cast<double>(result.bytes) / entry.kernel.median;
    const double copy_bandwidth = report.devices[entry.device].copy_bandwidth;
    entry.copy_share = copy_bandwidth > 0 ? entry.bandwidth / copy_bandwidth : 0;
  }
  judge(result);
  return result;
}

void note_shaders(const Problem& problem, std::map<std::string, std::string>& shaders) {
  for (const workloads::Call& call : problem.calls) {
    for (const Backend backend : {Backend::kFragment, Backend::kCompute}) {
      std::string& text = shaders[fmt::format("{} ({})", call.kernel, to_string(backend))];
      try {
        text = gl::show_shader(detail::Access::state(problem.module[call.kernel]).code, backend);
      } catch (const Error& error) {
        text = error.what();
      }
    }
  }
}

/// Found out now, and not after minutes of measuring.
void require_writable(const std::string& path) {
  protect_source(path);
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  const bool writable = std::filesystem::is_other(path) || access(folder.c_str(), W_OK) == 0;
  if (std::filesystem::is_directory(path) || !writable) {
    throw ArgumentError(fmt::format("cannot write '{}': it must be a file in a writable folder", path));
  }
}

/// Returns whether their results agree.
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

}  // namespace

int bench(const BenchRequest& request) {
  if (!request.compare.empty()) {
    print_comparison(read_report(request.compare[0]), read_report(request.compare[1]));
    return 0;
  }
  const bool raw = names_shaders(request.subject);
  const std::vector<Subject> subjects =
      raw ? std::vector<Subject>() : find_subjects(request.subject, /*sweep=*/true);
  Report report{std::string(version()), request.tune};
  if (!request.json.empty()) {
    require_writable(request.json);
  }
  if (!request.html.empty()) {
    require_writable(request.html);
    static_cast<void>(to_html(report));
  }

  const bool agreed = raw ? compare_shaders(request, report) : compare_backends(request, subjects, report);
  if (!request.json.empty()) {
    write_file(request.json, to_json(report));
  }
  if (!request.html.empty()) {
    write_file(request.html, to_html(report));
  }
  if (!agreed) {
    throw Error(std::string(raw ? "the shaders'" : "the backends'") +
                " results differ. If rounding decides a branch in the kernel, --allow-differing "
                "accepts a share of such numbers");
  }
  return 0;
}

}  // namespace runnel::tool
