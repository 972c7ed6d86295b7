#include "runtime/measure/profile.hpp"

#include <algorithm>
#include <deque>

namespace runnel {
namespace {

/// An activity is reported after those that it is made of.
class Profiler : public Observer {
 public:
  explicit Profiler(std::shared_ptr<Profile> profile) : profile_(std::move(profile)) {}

  void observe(const Activity& activity) override {
    constexpr std::size_t kMostParts = 256;
    const double whole = std::chrono::duration<double>(activity.end - activity.start).count();
    double own = whole;
    double compiling = 0;
    for (; !finished_.empty() && finished_.back().start >= activity.start; finished_.pop_back()) {
      own -= finished_.back().seconds;
      compiling += finished_.back().is_compile ? finished_.back().seconds : 0;
    }
    const bool is_compile = activity.kind == Activity::Kind::kCompile;
    if (!is_compile) {
      profile_->add(activity, std::max(own, 0.0), compiling);
    }
    finished_.push_back({activity.start, whole, is_compile});
    if (finished_.size() > kMostParts) {
      finished_.pop_front();
    }
  }

 private:
  struct Finished {
    Activity::Clock::time_point start;
    double seconds = 0;
    bool is_compile = false;
  };

  std::shared_ptr<Profile> profile_;
  std::deque<Finished> finished_;
};

}  // namespace

std::shared_ptr<Observer> Profile::observer() { return std::make_shared<Profiler>(shared_from_this()); }

void Profile::add(const Activity& activity, double seconds, double compiling) {
  const bool is_pass = activity.kind == Activity::Kind::kPass;
  const std::string_view transfer = activity.kind == Activity::Kind::kUpload ? "upload" : "download";
  const std::string_view name = is_pass ? activity.name : transfer;
  const std::lock_guard lock(mutex_);
  const std::tuple key(std::string(activity.call), std::string(name), activity.backend);
  auto known = tallies_.find(key);
  if (known == tallies_.end()) {
    const ProfileRow row{std::string(activity.call), std::string(name),
                         std::string(is_pass ? to_string(activity.backend) : ""), std::string(activity.note)};
    known = tallies_.try_emplace(key, Tally{tallies_.size(), row}).first;
  }
  ProfileRow& row = known->second.row;
  ++row.count;
  row.bytes += static_cast<double>(activity.bytes);
  row.seconds += seconds;
  row.compiling += compiling;
  if (is_pass) {
    OfOneSize& same = known->second.by_elements[activity.elements];
    (++same.later_count == 0 ? same.first : same.later) += seconds;
  }
}

std::vector<ProfileRow> Profile::rows() const {
  const std::lock_guard lock(mutex_);
  std::vector<ProfileRow> rows(tallies_.size());
  for (const auto& [key, tally] : tallies_) {
    ProfileRow& row = rows[tally.place] = tally.row;
    for (const auto& [elements, same] : tally.by_elements) {
      row.first_launch += same.later_count > 0
                              ? std::max(same.first - same.later / static_cast<double>(same.later_count), 0.0)
                              : 0;
    }
    row.seconds -= row.first_launch;
  }
  return rows;
}

}  // namespace runnel
