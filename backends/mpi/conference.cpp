#include "backends/mpi/conference.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/support/key.hpp"

namespace runnel::ranks {

Conference::Conference(std::unique_ptr<Ranks> ranks) : ranks_(std::move(ranks)) {
  ranks_->close_device = [this] { close(); };
}

Conference::~Conference() {
  close();
  ranks_->close_device = {};
}

void Conference::close() noexcept {
  try {
    note("the closing of the device", 0);
    agree();
    loss_ = "the device has closed, since MPI has ended";
  } catch (const DeviceLostError&) {
    return;  // Whoever is still at work has been told.
  }
}

template <typename Value>
std::vector<Value> Conference::from_all(const Value& own) {
  std::vector<Value> all(count_);
  ranks_->all_gather(std::as_bytes(std::span(&own, 1)), std::as_writable_bytes(std::span(all)));
  return all;
}

void Conference::require_alive() const {
  if (!loss_.empty()) {
    throw DeviceLostError(loss_);
  }
}

void Conference::note(std::string_view step, std::uint64_t digest) {
  require_alive();
  if (notes_.count == kMostSteps) {
    agree();
  }
  Step& noted = notes_.steps[notes_.count++] = {Key(digest).add_text(step).digest()};
  step.copy(noted.name.data(), noted.name.size() - 1);
}

void Conference::agree() {
  require_alive();
  Key key(notes_.count);
  for (std::size_t i = 0; i < notes_.count; ++i) {
    key.add(notes_.steps[i].digest);
  }
  constexpr std::uint64_t kFailed = 0;
  const std::vector<std::uint64_t> all = from_all(failure_.empty() ? key.digest() | 1 : kFailed);
  if (std::ranges::count(all, kFailed) > 0) {
    loss_ = first_problem(failure_);
  } else if (std::ranges::count(all, all[0]) != count_) {
    loss_ = first_difference();
  }
  notes_ = {};
  require_alive();
}

std::string Conference::first_problem(const std::string& problem) {
  const std::vector<std::size_t> sizes = from_all(problem.size());
  const auto first = std::ranges::find_if(sizes, [](std::size_t size) { return size > 0; });
  if (first == sizes.end()) {
    return "";
  }
  std::array<char, 1024> text{};
  problem.copy(text.data(), text.size() - 1);
  const auto rank = first - sizes.begin();
  return fmt::format("rank {} {}", rank, from_all(text)[rank].data());
}

std::string Conference::first_difference() {
  const std::vector<Notes> all = from_all(notes_);
  const auto name_of = [](const Step& step) {
    return step.digest != 0 ? std::string(step.name.data()) : "an exchange or a wait";
  };
  for (std::size_t at = 0; at < kMostSteps; ++at) {
    const Step& ours = all[0].steps[at];
    for (int rank = 1; rank < count_; ++rank) {
      const Step& theirs = all[rank].steps[at];
      if (theirs.digest == ours.digest) {
        continue;
      }
      return name_of(ours) == name_of(theirs)
                 ? fmt::format(
                       "ranks 0 and {} differ in the values, streams or shapes of {}. All ranks must pass "
                       "the same; "
                       "use upload_share for a rank's own data, and one seed for all",
                       rank, name_of(ours))
                 : fmt::format(
                       "ranks 0 and {0} make different calls: rank 0 came to {1}, and rank {0} to {2}. All "
                       "ranks must "
                       "make the same calls, reads included",
                       rank, name_of(ours), name_of(theirs));
    }
  }
  return "the ranks make different calls";
}

}  // namespace runnel::ranks
