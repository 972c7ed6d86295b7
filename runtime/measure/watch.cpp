#include "runtime/measure/watch.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>

#include "runtime/calls/access.hpp"
#include "runtime/measure/choices.hpp"
#include "runtime/measure/json.hpp"
#include "runtime/support/environment.hpp"
#include "runtime/support/process_times.hpp"

namespace runnel {
namespace {

/// The path, less its ending, of a record that no other process has taken.
std::string claim_record(const std::string& folder) {
  for (int number = 0;; ++number) {
    std::string stem = fmt::format("{}/{}", folder, number);
    if (const int file =
            open((stem + ".json").c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
        file >= 0) {
      close(file);
      return stem;
    }
    if (errno != EEXIST) {
      throw ArgumentError(
          fmt::format("{}: cannot write in '{}': {}", kWatchFolderVariable, folder, std::strerror(errno)));
    }
  }
}

class Watch : public Witness {
 public:
  /// Never freed, so static destructors may still use devices.
  static const std::shared_ptr<Watch>& instance(const std::string& folder) {
    static const auto* const only = [&] {
      const auto* const made = new std::shared_ptr(std::make_shared<Watch>(claim_record(folder)));
      std::atexit([] { instance("")->write_record(); });
      return made;
    }();
    return *only;
  }

  explicit Watch(std::string stem) : stem_(std::move(stem)) {
    if (wants_values()) {
      values_.open(stem_ + ".values", std::ios::binary);
    }
  }

  [[nodiscard]] bool wants_values() const { return !wanted_values_.empty(); }
  [[nodiscard]] Profile& profile() { return *profile_; }

  void note_query(const ScheduleQuery& query) {
    const ChoiceKey key = key_of(query);
    const std::lock_guard lock(mutex_);
    if (query.code != nullptr && !kernels_.contains(key)) {
      kernels_[key] = {key.first, key.second, query.code->signature.name, std::string(user_call())};
    }
  }

  [[nodiscard]] bool follows_calls() const override { return wanted_values_ == "calls"; }

  bool see(const Sight& sight) override {
    WatchedValue value{std::string(sight.call), sight.number, {}, sight.type.size};
    value.shape.assign(sight.extents.rend() - used_rank(sight.extents), sight.extents.rend());
    for (const Component& component : sight.type.components) {
      value.components.emplace_back(component.scalar, component.offset);
    }
    const std::lock_guard lock(mutex_);
    has_all_values_ = values_.tellp() < kMostWatchedBytes;
    if (has_all_values_) {
      values_ << json_text(nlohmann::json(value)) << '\n';
      values_.write(reinterpret_cast<const char*>(sight.elements.data()), std::ssize(sight.elements)).flush();
    }
    return has_all_values_;
  }

 private:
  /// A record that stays empty tells of a failure.
  void write_record() {
    const std::lock_guard lock(mutex_);
    if (getpid() != process_ || values_.fail()) {
      return;
    }
    WatchRecord record{.opening = ProcessTimes::opening,
                       .translating = ProcessTimes::translating,
                       .rows = profile_->rows(),
                       .has_all_values = has_all_values_};
    for (const auto& [key, kernel] : kernels_) {
      record.kernels.push_back(kernel);
    }
    std::ofstream(stem_ + ".json") << json_text(nlohmann::json(record));
  }

  std::string stem_;
  pid_t process_ = getpid();
  std::string wanted_values_ = environment(kWatchValuesVariable);
  std::shared_ptr<Profile> profile_ = std::make_shared<Profile>();
  std::mutex mutex_;
  std::map<ChoiceKey, WatchedKernel> kernels_;
  std::ofstream values_;
  bool has_all_values_ = true;
};

}  // namespace

void watch(const Device& device, const std::string& folder) {
  const std::shared_ptr<Watch>& watcher = Watch::instance(folder);
  detail::DeviceState& state = detail::Access::state(device);
  state.observers().push_back(watcher->profile().observer());
  if (watcher->wants_values()) {
    state.call_log().show_to(watcher);
    state.schedule_chooser() = [watcher, tuned = state.schedule_chooser()](const ScheduleQuery& query) {
      watcher->note_query(query);
      return tuned ? tuned(query) : Schedule{};
    };
  }
}

}  // namespace runnel
