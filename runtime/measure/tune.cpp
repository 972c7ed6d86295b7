// A search along one axis at a time: first the tunables, since they decide which kernels run; then all
// kernels together, which keeps fused neighbours on one backend; then each alone. Every trial times the
// whole of the work.

#include <algorithm>
#include <chrono>
#include <runnel/measure.hpp>
#include <runnel/tune.hpp>
#include <set>

#include "runtime/calls/access.hpp"
#include "runtime/measure/choices.hpp"

namespace runnel {
namespace {

/// A kernel or a tunable at one size.
struct Target {
  TunedKernel kernel;
  bool reduces = false;
  bool loops = false;
  std::optional<Tunable> tunable{};
};

class Search {
 public:
  Search(const Device& device, const std::function<void()>& work, double seconds)
      : device_(device), state_(detail::Access::state(device)), work_(work), seconds_(seconds) {
    const auto lock = state_.lock();
    installed_ = state_.schedule_chooser();
  }
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  ~Search() { use(std::move(installed_)); }

  Tuning run() {
    find_targets();
    const Choices defaults = best_;
    const std::map<ChoiceKey, Target> default_targets = targets_;
    result_.default_seconds = best_seconds_ = measure({contender(best_)}, kScreening).front().median;

    improve_tunables();
    std::vector<ChoiceKey> keys;
    for (const auto& [key, target] : targets_) {
      if (!target.tunable) {
        keys.push_back(key);
      }
    }
    improve(keys);
    for (std::size_t i = 0; keys.size() > 1 && i < keys.size(); ++i) {
      improve({keys[i]});
    }

    // Among many trials one may win by luck, so the outcome must beat the defaults afresh.
    if (improved_) {
      const std::vector<Timing> last = measure({contender(best_), contender(defaults)}, kRace);
      improved_ = clearly_faster(last[0], last[1]);
      best_seconds_ = last[0].median;
      result_.default_seconds = last[1].median;
    }
    if (!improved_) {
      best_ = defaults;
      targets_ = default_targets;
    }
    result_.tuned_seconds = improved_ ? best_seconds_ : result_.default_seconds;
    for (auto& [key, target] : targets_) {
      target.kernel.schedule = describe(best_.by_key.at(key).schedule);
      result_.kernels.push_back(target.kernel);
    }

    Choices all = best_;
    if (const auto* earlier = installed_.target<Choices>()) {
      all.by_key.insert(earlier->by_key.begin(), earlier->by_key.end());
    }
    installed_ = all;
    return result_;
  }

  [[nodiscard]] const Choices& best() const { return best_; }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr MeasureOptions kScreening = {.min_rounds = 2, .max_rounds = 2};
  static constexpr MeasureOptions kRace = {.min_rounds = 7, .max_rounds = 7};

  void use(ScheduleChooser chooser) {
    const auto lock = state_.lock();
    state_.schedule_chooser() = std::move(chooser);
  }

  Contender contender(const Choices& choices) {
    return {[this, shared = std::make_shared<Choices>(choices)] {
              use([shared](const ScheduleQuery& query) { return (*shared)(query); });
              work_();
            },
            device_};
  }

  /// Those that the work has under the best choices so far.
  void find_targets() {
    targets_.clear();
    use([this](const ScheduleQuery& query) {
      Target& target = targets_[key_of(query)];
      if (query.tunable != nullptr) {
        target = {.kernel = {query.tunable->name, query.elements}, .tunable = *query.tunable};
      } else {
        const ir::Kernel& code = *query.code;
        target = {
            {code.signature.name, query.elements}, code.signature.reduction, code.contains(ir::Op::kLoop)};
      }
      return best_.by_key.try_emplace(key_of(query), Choice{target.kernel.name}).first->second.schedule;
    });
    work_();
    device_.finish();
    if (targets_.empty()) {
      throw ArgumentError("there is nothing to tune: the work called no kernel on this device");
    }
  }

  [[nodiscard]] Backend backend_of(const Schedule& schedule) const {
    return schedule.backend == Backend::kAuto ? device_.backend() : schedule.backend;
  }

  [[nodiscard]] bool matters(const Knob& knob, const Target& target, const Schedule& schedule) const {
    if (knob.field == &Schedule::fan_in) {
      return target.reduces;
    }
    const Capabilities backend = state_.capabilities(backend_of(schedule));
    if (backend.host_memory) {
      return false;
    }
    if (knob.field == &Schedule::walk || knob.field == &Schedule::group_size) {
      return backend.group_size > 0;
    }
    return knob.field != &Schedule::unroll || target.loops;
  }

  /// A new value for one may make the work ask for others.
  void improve_tunables() {
    std::set<ChoiceKey> searched;
    for (auto next = targets_.begin(); next != targets_.end();) {
      const auto [key, target] = *next++;
      if (!target.tunable || !searched.insert(key).second) {
        continue;
      }
      const int usual = default_value(device_, *target.tunable);
      for (const int value : target.tunable->trials) {
        if (value != usual) {
          try_change({key}, [&](const Target&, Schedule& schedule) { schedule.value = value; });
        }
      }
      if (best_.by_key.at(key).schedule.value) {
        find_targets();
        next = targets_.begin();
      }
    }
  }

  void improve(const std::vector<ChoiceKey>& keys) {
    const DeviceInfo& info = device_.info();
    const Settings& settings = state_.settings();
    // The best storage depends on the backend, so the two are tried in pairs.
    std::vector<Storage> storages = {Storage::kAuto};
    if (settings.storage == Storage::kAuto && info.storages.size() > 1) {
      storages.insert(storages.end(), info.storages.begin(), info.storages.end());
    }
    for (const Storage storage : storages) {
      for (const Backend backend : info.backends) {
        if (backend == device_.backend() || settings.backend == Backend::kAuto) {
          try_change(keys, [&](const Target&, Schedule& schedule) {
            schedule.backend = backend == device_.backend() ? Backend::kAuto : backend;
            schedule.storage = storage;
          });
        }
      }
    }
    for (const Knob& knob : all_knobs()) {
      for (const std::int32_t value : knob.values) {
        try_change(keys, [&](const Target& target, Schedule& schedule) {
          schedule.*knob.field = matters(knob, target, schedule) ? value : 0;
        });
      }
    }
  }

  void try_change(const std::vector<ChoiceKey>& keys,
                  const std::function<void(const Target&, Schedule&)>& change) {
    Choices candidate = best_;
    bool differs = false;
    for (const ChoiceKey& key : keys) {
      Schedule& schedule = candidate.by_key.at(key).schedule;
      change(targets_.at(key), schedule);
      differs = differs || schedule != best_.by_key.at(key).schedule;
    }
    if (!differs) {
      return;
    }
    if (std::chrono::duration<double>(Clock::now() - start_).count() >= seconds_) {
      result_.complete = false;
      return;
    }
    ++result_.trials;
    if (is_promising(candidate)) {
      const std::vector<Timing> race = measure({contender(candidate), contender(best_)}, kRace);
      const bool won = clearly_faster(race[0], race[1]);
      best_seconds_ = race[won ? 0 : 1].median;
      if (won) {
        best_ = std::move(candidate);
        improved_ = true;
      }
    }
  }

  bool is_promising(const Choices& candidate) {
    try {
      return measure({contender(candidate)}, kScreening).front().best < best_seconds_;
    } catch (const DeviceError&) {  // The device cannot run the work in this way.
    } catch (const LaunchError&) {
    }
    forget_failures();
    return false;
  }

  /// Each `finish` reports one of them.
  void forget_failures() const {
    for (;;) {
      try {
        return device_.finish();
      } catch (const LaunchError&) {
        continue;
      }
    }
  }

  Device device_;
  detail::DeviceState& state_;
  const std::function<void()>& work_;
  double seconds_;
  Clock::time_point start_ = Clock::now();
  ScheduleChooser installed_;  ///< What the device uses once the search is over.

  std::map<ChoiceKey, Target> targets_;
  Choices best_;
  double best_seconds_ = 0;
  bool improved_ = false;
  Tuning result_{.complete = true};
};

}  // namespace

Tuning tune(const Device& device, const std::function<void()>& work, const TuneOptions& options) {
  const std::string path = tuning_path(device.info(), detail::Access::state(device).settings());
  if (options.save && path.empty()) {
    throw ArgumentError("there is no folder to save the tuning in; set RUNNEL_CACHE_DIR");
  }
  Search search(device, work, options.max_seconds);
  Tuning result = search.run();
  if (options.save) {
    save_choices(path, device.info(), search.best());
    result.file = path;
  }
  return result;
}

}  // namespace runnel
