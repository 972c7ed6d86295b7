#include "runtime/plan/fusion.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "runtime/plan/fused_kernel.hpp"

namespace runnel {
namespace {

// These bound a fused kernel, so that a long run of calls reuses a few programs.
constexpr std::size_t kMaxLaunches = 16;
constexpr std::int64_t kMaxCost = 2048;
constexpr std::size_t kMaxStreams = 16;
/// A producer that is computed again for each gather must cost less than the fetch that it saves.
constexpr std::int64_t kMaxRecomputedCost = 10;
/// Each copy of a read from a view that starts inside a texel takes a fetch of its own and many selects.
constexpr std::int64_t kMaxUnalignedCopies = 4;

bool starts_inside_texel(const View& view) { return view.box.origin[0] % 4 != 0; }

/// Which streams may still be read after a point in the queue, as that point moves backwards.
class Liveness {
 public:
  [[nodiscard]] bool is_live(const Contents& contents) const {
    const auto known = known_.find(&contents);
    return known != known_.end() ? known->second : !contents.abandoned || contents.sharing.is_active();
  }

  void step_back_over(const Launch& launch) {
    for (const bool overwrites : {true, false}) {
      for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
        const View& view = launch.views[slot];
        if (view.contents && overwrites == launch.replaces(slot)) {
          known_[view.contents.get()] = !overwrites;
        }
      }
    }
  }

 private:
  std::unordered_map<const Contents*, bool> known_;
};

/// The first slot of `launch` that `matches`, or kUnwired.
template <typename Matches>
std::int32_t find_slot(const Launch& launch, Matches matches) {
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    if (launch.views[slot].contents && matches(launch.kind(slot), launch.views[slot])) {
      return static_cast<std::int32_t>(slot);
    }
  }
  return kUnwired;
}

std::int32_t writer_of(const Launch& launch, const View& read) {
  return find_slot(launch, [&](ParameterKind kind, const View& view) {
    return is_written(kind) && view.contents == read.contents;
  });
}

/// At how many different places the consumer gathers what the producer writes.
std::int64_t gather_places(const Launch& consumer, const Wiring& wiring) {
  std::set<std::array<ir::Value, ir::kMaxOperands>> places;
  for (const ir::Instruction& instruction : consumer.kernel->code.code) {
    if (instruction.op == ir::Op::kGather && wiring.fed_by[instruction.slot] != kUnwired) {
      places.insert(instruction.args);
    }
  }
  return static_cast<std::int64_t>(places.size());
}

/// Decides about one producer and the group of launches after it.
class Pairing {
 public:
  Pairing(const Launch& producer, const Launch& consumer) : producer_(producer), consumer_(consumer) {}

  /// Why the two cannot be fused, or "" once the wiring is complete.
  std::string_view obstacle(const Liveness& after) {
    const auto is_fed = [&](ParameterKind kind, const View& view) {
      return !is_written(kind) && writer_of(producer_, view) != kUnwired;
    };
    if (find_slot(consumer_, is_fed) == kUnwired) {
      return "the next kernel does not read its results";
    }
    if (producer_.backend != consumer_.backend) {
      return "the next kernel runs on another backend";
    }
    if (producer_.kernel->has_side_effects || (consumer_.kernel->has_side_effects && !consumer_.reads_once)) {
      return "scatter and work groups are not fused";
    }
    if (producer_.kernel->has_loops && consumer_.kernel->has_loops) {
      return "both kernels have loops";
    }
    for (const std::string_view found : {wire_results(after), wire_reads()}) {
      if (!found.empty()) {
        return found;
      }
    }
    return wiring_.gathered ? gather_obstacle() : size_obstacle(1);
  }

  [[nodiscard]] Launch fuse(PassKernels& kernels) const {
    Key key("fused", producer_.kernel->fingerprint, consumer_.kernel->fingerprint, wiring_.gathered,
            wiring_.rank, std::hash<std::string>()(producer_.name()),
            std::hash<std::string>()(consumer_.name()));
    for (std::size_t slot = 0; slot < consumer_.views.size(); ++slot) {
      key.add(wiring_.fed_by[slot], wiring_.same_as[slot]);
    }
    for (const bool stored : wiring_.stored) {
      key.add(stored);
    }
    Launch fused{
        .kernel = kernels.get(
            key, [&] { return fused_kernel(producer_.kernel->code, consumer_.kernel->code, wiring_); }),
        .backend = consumer_.backend,
        .schedule = consumer_.schedule,
        .domain = consumer_.domain,
        .constants = producer_.constants,
        .reads_once =
            consumer_.reads_once && producer_.reads_once == producer_.kernel->code.contains(ir::Op::kGather),
        .overwrites = consumer_.overwrites,
        .is_queued = true,
        .why_unfused = consumer_.why_unfused};
    fused.constants.insert(fused.constants.end(), consumer_.constants.begin(), consumer_.constants.end());
    std::vector<View> views = producer_.views;
    views.insert(views.end(), consumer_.views.begin(), consumer_.views.end());
    if (wiring_.gathered) {
      fused.constants.insert(fused.constants.end(), producer_.domain.begin(), producer_.domain.end());
      views.emplace_back();
    }
    fused.bind(views);
    return fused;
  }

 private:
  std::string_view wire_results(const Liveness& after) {
    wiring_.stored.assign(producer_.views.size(), false);
    for (std::size_t slot = 0; slot < producer_.views.size(); ++slot) {
      const View& result = producer_.views[slot];
      if (producer_.kind(slot) != ParameterKind::kOutput) {
        continue;
      }
      const std::int32_t rewriter = writer_of(consumer_, result);
      if (!result.is_whole() || writer_of(producer_, result) != static_cast<std::int32_t>(slot) ||
          (rewriter != kUnwired && !consumer_.replaces(rewriter))) {
        return "a view is written";
      }
      wiring_.stored[slot] = rewriter == kUnwired && after.is_live(*result.contents);
    }
    return "";
  }

  /// Whether both kernels cut a stream's elements into the same numbers, as all but `copy_bits` do.
  [[nodiscard]] bool components_agree(std::size_t producer_slot, std::size_t consumer_slot) const {
    return std::ranges::equal(
        producer_.kernel->code.parameters()[producer_slot].type.components,
        consumer_.kernel->code.parameters()[consumer_slot].type.components,
        [](const Component& a, const Component& b) { return a.scalar == b.scalar && a.offset == b.offset; });
  }

  std::string_view wire_reads() {
    wiring_.rank = used_rank(producer_.domain);
    wiring_.fed_by.assign(consumer_.views.size(), kUnwired);
    wiring_.same_as.assign(consumer_.views.size(), kUnwired);
    for (std::size_t slot = 0; slot < consumer_.views.size(); ++slot) {
      const View& read = consumer_.views[slot];
      if (!read.contents || is_written(consumer_.kind(slot))) {
        continue;
      }
      wiring_.fed_by[slot] = writer_of(producer_, read);
      if (wiring_.fed_by[slot] != kUnwired) {
        if (!read.is_whole()) {
          return "the next kernel reads a view of its results";
        }
        if (!components_agree(wiring_.fed_by[slot], slot)) {
          return "the next kernel reads its results as another type";
        }
        wiring_.gathered = wiring_.gathered || consumer_.kind(slot) == ParameterKind::kGather;
      } else if (consumer_.kind(slot) == ParameterKind::kInput) {
        wiring_.same_as[slot] = find_slot(producer_, [&](ParameterKind kind, const View& view) {
          return kind == ParameterKind::kInput && view == read;
        });
        if (wiring_.same_as[slot] != kUnwired && !components_agree(wiring_.same_as[slot], slot)) {
          wiring_.same_as[slot] = kUnwired;
        }
      }
    }
    if (wiring_.gathered) {
      wiring_.same_as.assign(consumer_.views.size(), kUnwired);
    }
    return "";
  }

  [[nodiscard]] std::string_view gather_obstacle() const {
    const PassKernel& producer = *producer_.kernel;
    if (std::find(wiring_.stored.begin(), wiring_.stored.end(), true) != wiring_.stored.end()) {
      return "the next kernel gathers from results that must be stored anyway";
    }
    const auto inputs = std::count_if(producer.code.code.begin(), producer.code.code.end(),
                                      [](const ir::Instruction& i) { return i.op == ir::Op::kInput; });
    const bool cheap = producer.cost <= kMaxRecomputedCost && inputs <= 1 && !consumer_.kernel->has_loops;
    if (producer.has_loops || !producer.code.arrays.empty() || !(consumer_.reads_once || cheap)) {
      return "it costs too much to compute again for each gather";
    }
    const std::int64_t copies = gather_places(consumer_, wiring_);
    if (copies > kMaxUnalignedCopies && std::ranges::any_of(producer_.views, starts_inside_texel)) {
      return "the fused kernel would be too large";
    }
    return size_obstacle(copies);
  }

  [[nodiscard]] std::string_view size_obstacle(std::int64_t copies) const {
    const auto streams = [](const Launch& launch) {
      return std::count_if(launch.views.begin(), launch.views.end(),
                           [](const View& v) { return v.contents != nullptr; });
    };
    if (producer_.kernel->cost * copies + consumer_.kernel->cost > kMaxCost ||
        streams(producer_) + streams(consumer_) > static_cast<std::ptrdiff_t>(kMaxStreams)) {
      return "the fused kernel would be too large";
    }
    return "";
  }

  const Launch& producer_;
  const Launch& consumer_;
  Wiring wiring_;
};

}  // namespace

std::vector<Step> plan_steps(std::vector<Launch>& queue, PassKernels& kernels, bool fuse) {
  std::vector<Step> steps;
  steps.reserve(queue.size());
  Liveness liveness;
  for (std::size_t at = queue.size(); at-- > 0;) {
    Launch& launch = queue[at];
    if (!fuse || steps.empty()) {
      launch.why_unfused = fuse ? "the queue was flushed" : "fusion is off";
    } else {
      Step& next = steps.back();
      const Launch& consumer = next.fused ? *next.fused : queue[next.begin];
      Pairing pairing(launch, consumer);
      launch.why_unfused =
          next.end - at > kMaxLaunches ? "the fused kernel would be too large" : pairing.obstacle(liveness);
      if (launch.why_unfused.empty()) {
        launch.why_unfused = "the fused kernel could not run";
        next.fused = std::make_unique<Launch>(pairing.fuse(kernels));
        next.begin = at;
        continue;
      }
      // A step may yet run unfused, so it is the launches themselves that keep streams alive.
      for (std::size_t done = next.end; done-- > next.begin;) {
        liveness.step_back_over(queue[done]);
      }
    }
    steps.push_back({at, at + 1});
  }
  std::reverse(steps.begin(), steps.end());
  return steps;
}

}  // namespace runnel
