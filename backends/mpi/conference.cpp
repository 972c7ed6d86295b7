#include "backends/mpi/conference.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/support/key.hpp"

namespace runnel::ranks {

std::string first_with_rank(const std::vector<std::string>& texts) {
  const auto first = std::ranges::find_if_not(texts, &std::string::empty);
  return first == texts.end() ? "" : fmt::format("rank {} {}", first - texts.begin(), *first);
}

void Conference::close(std::string_view step) noexcept {
  try {
    note(step, 0);
    agree();
  } catch (const DeviceLostError&) {
    return;
  }
}

template <typename Value>
std::vector<Value> Conference::from_all(const Value& own) {
  std::vector<Value> all(count_);
  ranks().all_gather(std::as_bytes(std::span(&own, 1)), std::as_writable_bytes(std::span(all)));
  return all;
}

void Conference::require_alive() const {
  if (!loss_.empty() || !job_.loss.empty()) {
    throw DeviceLostError(loss_.empty() ? job_.loss : loss_);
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
  struct Minute {
    std::uint64_t device;
    std::uint64_t digest;
  };
  constexpr std::uint64_t kFailed = 0;
  const std::vector<Minute> all = from_all(Minute{device_, failure_.empty() ? key.digest() | 1 : kFailed});
  const bool is_one_device = std::ranges::count(all, device_, &Minute::device) == count_;
  if (is_one_device && std::ranges::count(all, kFailed, &Minute::digest) > 0) {
    loss_ = first_with_rank(share_text(failure_));
  } else if (!is_one_device || std::ranges::count(all, all[0].digest, &Minute::digest) != count_) {
    job_.loss = first_difference();
  }
  notes_ = {};
  require_alive();
}

std::vector<std::string> Conference::share_text(const std::string& own) {
  const std::vector<std::size_t> sizes = from_all(own.size());
  const std::size_t longest = std::ranges::max(sizes);
  std::string all(longest * count_, '\0');
  if (longest > 0) {
    const std::string padded = own + std::string(longest - own.size(), '\0');
    ranks().all_gather(std::as_bytes(std::span(padded)), std::as_writable_bytes(std::span(all)));
  }
  std::vector<std::string> texts(count_);
  for (int rank = 0; rank < count_; ++rank) {
    texts[rank] = all.substr(rank * longest, sizes[rank]);
  }
  return texts;
}

std::string Conference::first_difference() {
  notes_.device = device_;
  const std::vector<Notes> all = from_all(notes_);
  const auto name_of = [](const Step& step) {
    return step.digest != 0 ? std::string(step.name.data()) : "an exchange or a wait";
  };
  for (std::size_t at = 0; at < kMostSteps; ++at) {
    const Step& ours = all[0].steps[at];
    for (int rank = 1; rank < count_; ++rank) {
      const Step& theirs = all[rank].steps[at];
      if (all[rank].device != all[0].device && name_of(ours) == name_of(theirs)) {
        return fmt::format(
            "ranks 0 and {0} use different devices for {1}: number {2} and number {3} of those "
            "that they have opened",
            rank, name_of(ours), all[0].device, all[rank].device);
      }
      if (theirs.digest == ours.digest) {
        continue;
      }
      return name_of(ours) == name_of(theirs)
                 ? fmt::format(
                       "ranks 0 and {} differ in the values, streams or shapes of {}. All ranks must pass "
                       "the same; use upload_share for a rank's own data, and one seed for all",
                       rank, name_of(ours))
                 : fmt::format(
                       "ranks 0 and {0} make different calls: rank 0 came to {1}, and rank {0} to {2}. All "
                       "ranks must make the same calls, reads included",
                       rank, name_of(ours), name_of(theirs));
    }
  }
  return "the ranks make different calls";
}

}  // namespace runnel::ranks
