#include "runtime/execute/device_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <utility>

#include "runtime/execute/host_copies.hpp"
#include "runtime/execute/pipeline_runner.hpp"
#include "runtime/execute/transfers.hpp"
#include "runtime/plan/footprint.hpp"
#include "runtime/plan/plan_dump.hpp"

namespace runnel::detail {
namespace {

/// Long enough to spread the cost of taking a GL context over many launches.
constexpr std::size_t kMaxQueued = 256;
constexpr std::size_t kMaxUnreported = 64;
/// A loop that uploads to a new stream for each call would otherwise hold a whole queue of them.
constexpr std::int64_t kMaxAbandonedBytes = std::int64_t{16} << 20;

/// The first failure among the elements that a launch reads or keeps.
std::shared_ptr<Failure> inherited_failure(const Launch& launch) {
  if (std::ranges::all_of(launch.views,
                          [](const View& view) { return !view.contents || view.contents->damage.empty(); })) {
    return nullptr;
  }
  const std::vector<Box> touched = footprints(launch);
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    const View& view = launch.views[slot];
    if (view.contents && !launch.fills(slot)) {
      if (std::shared_ptr<Failure> failure = view.contents->damage.in(touched[slot])) {
        return failure;
      }
    }
  }
  return nullptr;
}

/// Leaves a failure in all that the launch was to write.
void set_failure(const Launch& launch, const std::shared_ptr<Failure>& failure, EarlierValue earlier) {
  const std::vector<Box> touched = footprints(launch);
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    if (is_written(launch.kind(slot))) {
      Contents& contents = *launch.views[slot].contents;
      contents.damage.add(touched[slot], failure,
                          std::exchange(contents.is_surrendered, false) ? EarlierValue::kLost : earlier);
    }
  }
}

void note_success(const Launch& launch) {
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    const View& view = launch.views[slot];
    if (is_written(launch.kind(slot))) {
      view.contents->is_surrendered = false;
    }
    if (launch.fills(slot) && !view.contents->damage.empty()) {
      view.contents->damage.clear(view.box);
    }
  }
}

/// Marks the results of a launch that the pass which it was fused into never stored.
void note_unstored(const Launch& launch, const Launch& fused) {
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    const View& result = launch.views[slot];
    bool is_stored = !is_written(launch.kind(slot));
    for (std::size_t other = 0; !is_stored && other < fused.views.size(); ++other) {
      is_stored = is_written(fused.kind(other)) && fused.views[other].contents == result.contents;
    }
    if (!is_stored) {
      result.contents->is_surrendered = true;
    }
  }
}

/// A copy that lasts as long as the process, so that a reference to it may outlive the device.
const DeviceInfo& lasting(DeviceInfo info, int index) {
  static auto* const mutex = new std::mutex;
  static auto* const known = new std::list<DeviceInfo>;
  info.index = index;
  const std::lock_guard lock(*mutex);
  const auto found = std::ranges::find(*known, info);
  return found != known->end() ? *found : known->emplace_back(std::move(info));
}

std::int64_t bytes_of(const Launch& launch) {
  std::int64_t bytes = 0;
  for (const View& view : launch.views) {
    bytes += view.contents ? volume(view.box.extents) * view.contents->type.size : 0;
  }
  return bytes;
}

std::string calls_of(std::span<const Launch> launches) {
  std::string calls;
  for (auto launch = launches.begin(); launch != launches.end(); ++launch) {
    if (std::ranges::find(launches.begin(), launch, launch->call, &Launch::call) == launch) {
      calls.append(calls.empty() ? "" : " + ").append(launch->call);
    }
  }
  return calls;
}

/// The storage that only these launches keep alive, counted once for each use.
std::int64_t abandoned_bytes(const std::vector<Launch>& launches) {
  std::int64_t bytes = 0;
  for (const Launch& launch : launches) {
    for (const View& view : launch.views) {
      if (view.contents && view.contents->allocation && view.contents->abandoned) {
        bytes += volume(view.contents->extents) * view.contents->type.size;
      }
    }
  }
  return bytes;
}

void store_mirrors(Runner& runner, std::vector<std::shared_ptr<Failure>>& unreported) {
  for (std::shared_ptr<Failure>& failure : runner.residency().store_mirrors()) {
    if (unreported.size() < kMaxUnreported) {
      unreported.push_back(std::move(failure));
    }
  }
}

}  // namespace

void throw_if_failed(const std::shared_ptr<Failure>& failure) {
  if (failure) {
    failure->reported = true;
    throw LaunchError(failure->message);
  }
}

DeviceState::Entered::~Entered() {
  store_mirrors(*device_.runner_, device_.unreported_);
  device_.runner_->pool().trim();
  device_.driver_->leave();
}

DeviceState::DeviceState(std::unique_ptr<Driver> driver, Settings settings, int index)
    : driver_(std::move(driver)), settings_(std::move(settings)), info_(lasting(driver_->info(), index)) {
  runner_.emplace(*driver_, settings_, default_backend(), kernels_, observers_);
  transfers_ = std::make_unique<Transfers>(*this);
  runner_->pool().on_shortage([this] {
    driver_->wait();  // Storage that queued work uses is not freed until that is done.
    transfers_->release_held();
    runner_->residency().drop_foreign_copies();
    locals_.clear();
  });
  if (std::shared_ptr<Observer> dump = plan_dump_from_environment()) {
    observers_.push_back(std::move(dump));
  }
}

DeviceState::~DeviceState() {
  locals_.clear();
  queue_.clear();
  transfers_.reset();
  try {
    driver_->enter();
  } catch (const Error&) {
    return;  // The context is lost, and its objects with it.
  }
  runner_.reset();
  driver_->leave();
}

Backend DeviceState::default_backend() const {
  return settings_.backend != Backend::kAuto ? settings_.backend : info_.backends.front();
}

Schedule DeviceState::schedule_for(const ScheduleQuery& query) const {
  return schedule_chooser_ ? schedule_chooser_(query) : Schedule{};
}

const std::string& DeviceState::refusal(const PassKernel& kernel, Backend backend) const {
  std::optional<std::string>& known = kernel.refusals[static_cast<int>(backend)];
  if (known) {
    return *known;
  }
  if (std::find(info_.backends.begin(), info_.backends.end(), backend) != info_.backends.end()) {
    return known.emplace(driver_->refusal(backend, kernel.code));
  }
  const auto feature = std::find_if(info_.features.begin(), info_.features.end(),
                                    [&](const Feature& f) { return f.name == to_string(backend); });
  return known.emplace(feature != info_.features.end()
                           ? feature->missing
                           : "its streams are on a device without that backend; open "
                             "one that has it");
}

Backend DeviceState::choose_backend(const PassKernel& kernel, Backend named, Backend suggested) {
  named = named != Backend::kAuto ? named : settings_.backend;
  if (named == Backend::kAuto) {
    if (suggested != Backend::kAuto && refusal(kernel, suggested).empty()) {
      return suggested;
    }
    const auto able = std::find_if(info_.backends.begin(), info_.backends.end(),
                                   [&](Backend backend) { return refusal(kernel, backend).empty(); });
    named = able != info_.backends.end() ? *able : default_backend();
  }
  if (const std::string& reason = refusal(kernel, named); !reason.empty()) {
    throw DeviceError(fmt::format("the {} backend of {} cannot run kernel '{}': {}", to_string(named),
                                  info_.name, kernel.code.signature.name, reason));
  }
  return named;
}

Preferences DeviceState::preferences(Backend named, Backend suggested) const {
  for (const Backend backend : {named, settings_.backend, suggested}) {
    if (backend != Backend::kAuto) {
      return driver_->preferences(backend);
    }
  }
  return driver_->preferences(default_backend());
}

void DeviceState::record(Launch&& launch) {
  driver_->require_thread();
  driver_->require_alive();
  for (const View& view : launch.views) {
    if (view.contents) {
      view.contents->queued = true;
    }
  }
  launch.is_queued = true;
  if (!observers_.empty()) {
    call_log_->note_launch(launch);
  }
  queue_.push_back(std::move(launch));
  if (queue_.size() < kMaxQueued) {
    return;
  }
  try {
    flush();
  } catch (...) {
    if (!queue_.empty()) {
      queue_.pop_back();  // The device is out of reach, and a call that throws must not run later.
    }
    throw;
  }
}

void DeviceState::flush() {
  if (!queue_.empty()) {
    with_driver([](Driver&) {});
  }
}

void DeviceState::finish() {
  transfers_->host_arrays().log_results();
  with_driver([&](Driver& driver) {
    driver.wait();
    transfers_->finish();
  });
  throw_if_failed(first_unreported());
}

std::shared_ptr<Failure> DeviceState::first_unreported() {
  std::erase_if(unreported_, [](const std::shared_ptr<Failure>& failure) { return failure->reported; });
  return unreported_.empty() ? nullptr : unreported_.front();
}

void DeviceState::upload(const View& view, const std::byte* first, const HostStrides& strides) {
  const Entered entered(*this);
  if (view.contents->queued || abandoned_bytes(queue_) > kMaxAbandonedBytes) {
    run_queue();
  }
  transfers_->write(view.contents, view.is_whole(), [&] { copy_from_host(*runner_, view, first, strides); });
  view.contents->damage.clear(view.box);
  call_log_->note_upload(view);
}

void DeviceState::download(const View& view, std::byte* first, const HostStrides& strides) {
  call_log_->note_read(view);
  with_driver([&](Driver&) {
    throw_if_failed(view.failure());
    copy_to_host(*runner_, view, first, strides);
  });
}

void DeviceState::run_queue() {
  if (!queue_.empty()) {
    std::vector<Step> plan = std::exchange(last_plan_, {});
    planner_.plan(queue_, settings_.fusion, plan);
    const std::int32_t threads =
        settings_.fusion ? driver_->preferences(default_backend()).pipeline_threads : 0;
    std::vector<PlannedPipeline> pipelines =
        threads > 0 ? plan_pipelines(queue_, plan, threads) : std::vector<PlannedPipeline>();
    std::vector<Launch> launches = std::exchange(queue_, std::exchange(last_queue_, {}));
    run_plan(plan, pipelines, launches);
    launches.clear();
    plan.clear();
    last_queue_ = std::move(launches);
    last_plan_ = std::move(plan);
  }
  driver_->order_passes();
  store_mirrors(*runner_, unreported_);
  driver_->require_alive();
}

void DeviceState::run_plan(std::vector<Step>& plan, std::span<PlannedPipeline> pipelines,
                           std::vector<Launch>& launches) {
  for (const Launch& launch : launches) {
    for (const View& view : launch.views) {
      if (view.contents) {
        view.contents->queued = false;
      }
    }
  }
  auto pipeline = pipelines.begin();
  for (std::size_t at = 0; at < plan.size();) {
    if (pipeline != pipelines.end() && pipeline->begin == at) {
      PlannedPipeline& next = *pipeline++;
      if (try_pipeline(next.pipeline, std::span(plan).subspan(at, next.end - at), launches)) {
        at = next.end;
        continue;
      }
    }
    run_step(plan[at++], launches);
  }
}

void DeviceState::run_step(Step& step, std::vector<Launch>& launches) {
  if (step.fused && try_fused(*step.fused, std::span(launches).subspan(step.begin, step.end - step.begin))) {
    for (std::size_t i = step.begin; i < step.end; ++i) {
      note_unstored(launches[i], *step.fused);
    }
    return retire(step, launches);
  }
  step.fused.reset();
  for (std::size_t i = step.begin; i < step.end; ++i) {
    run_alone(launches[i]);
    spares_.retire(launches[i]);
  }
}

void DeviceState::retire(Step& step, std::vector<Launch>& launches) {
  if (step.fused) {
    spares_.retire(*step.fused);
  }
  for (std::size_t i = step.begin; i < step.end; ++i) {
    spares_.retire(launches[i]);
  }
}

bool DeviceState::try_pipeline(Pipeline& pipeline, std::span<Step> steps, std::vector<Launch>& launches) {
  std::vector<const Launch*> stages;
  std::string name;
  Activity pass{.kind = Activity::Kind::kPass};
  for (const Step& step : steps) {
    const Launch& launch = *stages.emplace_back(&step.launch(launches));
    if (inherited_failure(launch) || !refusal(*launch.kernel, launch.backend).empty()) {
      return false;
    }
    name += observers_.empty() ? "" : (name.empty() ? "" : " | ") + launch.name();
    pass = {.name = name,
            .backend = launch.backend,
            .elements = volume(launch.domain),
            .bytes = pass.bytes + bytes_of(launch),
            .note = launch.why_unfused};
  }
  const std::string calls =
      observers_.empty() ? ""
                         : calls_of(std::span(launches).first(steps.back().end).subspan(steps.front().begin));
  pass.call = calls;
  try {
    observed(observers_, pass, [&] { run_pipeline(*runner_, pipeline, stages); });
  } catch (const std::exception&) {
    return false;
  }
  for (const Step& step : steps) {
    note_success(step.launch(launches));
    for (std::size_t i = step.begin; step.fused && i < step.end; ++i) {
      note_unstored(launches[i], *step.fused);
    }
  }
  for (const Pipeline::Intermediate& intermediate : pipeline.intermediates) {
    const auto [stage, slot] = intermediate.uses.front();
    stages[stage]->views[slot].contents->is_surrendered = true;
  }
  for (Step& step : steps) {
    retire(step, launches);
  }
  return true;
}

bool DeviceState::try_fused(const Launch& launch, std::span<const Launch> parts) {
  if (inherited_failure(launch) || !refusal(*launch.kernel, launch.backend).empty()) {
    return false;
  }
  try {
    execute(launch, parts);
    return true;
  } catch (const PartlyWrittenError& error) {
    fail(launch, error);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void DeviceState::run_alone(const Launch& launch) {
  if (const std::shared_ptr<Failure> inherited = inherited_failure(launch)) {
    return set_failure(launch, inherited, EarlierValue::kKept);
  }
  try {
    execute(launch, {&launch, 1});
  } catch (const std::exception& error) {
    fail(launch, error);
  }
}

void DeviceState::fail(const Launch& launch, const std::exception& error) {
  const auto failure = std::make_shared<Failure>(Failure{fmt::format(
      "kernel '{}' failed on the {} backend: {}", launch.name(), to_string(launch.backend), error.what())});
  const bool has_written = launch.foreign || dynamic_cast<const PartlyWrittenError*>(&error) != nullptr;
  set_failure(launch, failure, has_written ? EarlierValue::kLost : EarlierValue::kKept);
  note_failure(failure);
}

void DeviceState::note_failure(std::shared_ptr<Failure> failure) {
  std::erase_if(unreported_, [](const std::shared_ptr<Failure>& earlier) { return earlier->reported; });
  if (unreported_.size() < kMaxUnreported) {
    unreported_.push_back(std::move(failure));
  }
}

void DeviceState::execute(const Launch& launch, std::span<const Launch> parts) {
  transfers_->before_running(launch);
  if (observers_.empty()) {
    runner_->run(launch);
  } else {
    const std::string calls = calls_of(parts);
    const Activity pass{.kind = Activity::Kind::kPass,
                        .name = launch.name(),
                        .call = calls,
                        .backend = launch.backend,
                        .elements = volume(launch.domain),
                        .bytes = bytes_of(launch),
                        .note = launch.why_unfused};
    observed(observers_, pass, [&] {
      runner_->run(launch);
      try {
        driver_->wait();
      } catch (const DeviceError& error) {
        throw PartlyWrittenError(error.what());
      }
    });
  }
  note_success(launch);
}

}  // namespace runnel::detail
