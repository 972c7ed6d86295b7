#include "runtime/plan/fusion.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "runtime/plan/fused_kernel.hpp"
#include "runtime/plan/liveness.hpp"

namespace runnel {
namespace {

// These bound a fused kernel, so that a long run of calls reuses a few programs.
constexpr std::size_t kMaxLaunches = 16;
constexpr std::int64_t kMaxCost = 2048;
constexpr std::size_t kMaxStreams = 16;
/// A producer that is computed again for each gather must cost less than the fetch that it saves.
constexpr std::int64_t kMaxRecomputedCost = 10;
/// The same for a producer of one element, which saves a pass.
constexpr std::int64_t kMaxOneValueCost = 20;
/// Each copy of a read from a view that starts inside a texel takes a fetch of its own and many selects.
constexpr std::int64_t kMaxUnalignedCopies = 4;

bool starts_inside_texel(const View& view) { return view.box.origin[0] % 4 != 0; }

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

bool uses(const Launch& launch, const Contents& contents) {
  return find_slot(launch, [&](ParameterKind, const View& view) {
           return view.contents.get() == &contents;
         }) != kUnwired;
}

bool feeds(const Launch& producer, const Launch& consumer) {
  return find_slot(consumer, [&](ParameterKind kind, const View& view) {
           return !is_written(kind) && writer_of(producer, view) != kUnwired;
         }) != kUnwired;
}

bool commute(const Launch& a, const Launch& b) {
  const auto disturbs = [](const Launch& writer, const Launch& other) {
    return find_slot(writer, [&](ParameterKind kind, const View& view) {
             return is_written(kind) && uses(other, *view.contents);
           }) != kUnwired;
  };
  const auto is_outside_knowledge = [](const Launch& launch) {  // Two streams may then be the same memory.
    return launch.foreign || find_slot(launch, [](ParameterKind, const View& view) {
                               return view.contents->sharing.is_active();
                             }) != kUnwired;
  };
  return !disturbs(a, b) && !disturbs(b, a) && !is_outside_knowledge(a) && !is_outside_knowledge(b);
}

/// Whether two launches of one domain gain from a common pass. They do if they share an input, which they
/// then read once. Otherwise they only save a pass, so neither may lose anything by it.
bool are_siblings(const Launch& a, const Launch& b) {
  constexpr std::int32_t kMostLanes = 16;
  const auto is_shared = [&](ParameterKind kind, const View& view) {
    return kind == ParameterKind::kInput && std::ranges::count(b.views, view) > 0;
  };
  const auto is_plain = [](const Launch& launch) {
    return !launch.kernel->has_loops && !launch.kernel->has_side_effects && !launch.reads_once &&
           find_slot(launch, [](ParameterKind kind, const View&) { return kind == ParameterKind::kInput; }) !=
               kUnwired;
  };
  return a.domain == b.domain && (find_slot(a, is_shared) != kUnwired ||
                                  (is_plain(a) && is_plain(b) && commute(a, b) &&
                                   output_lanes(a, kMostLanes) == output_lanes(b, kMostLanes)));
}

/// If the launch at `at` does not feed `consumer`, but one shortly before it does, moves that one there.
void bring_producer_forward(std::vector<Launch>& queue, std::size_t at, const Launch& consumer) {
  constexpr std::size_t kMostPassed = 8;
  for (std::size_t from = at + 1; from-- > at - std::min(at, kMostPassed);) {
    const auto moved = queue.begin() + static_cast<std::ptrdiff_t>(from);
    const auto end = queue.begin() + static_cast<std::ptrdiff_t>(at + 1);
    if (feeds(*moved, consumer)) {
      if (std::all_of(moved + 1, end, [&](const Launch& passed) { return commute(*moved, passed); })) {
        std::rotate(moved, moved + 1, end);
      }
      return;
    }
  }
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
  std::string_view obstacle(const StreamLiveness& after) {
    if (producer_.foreign || consumer_.foreign ||
        (!feeds(producer_, consumer_) && !are_siblings(producer_, consumer_))) {
      return "the next kernel does not read its results";
    }
    if (producer_.backend != consumer_.backend) {
      return "the next kernel runs on another backend";
    }
    if (producer_.kernel->code.signature.reduction || consumer_.kernel->code.signature.reduction) {
      return "this device reduces in passes of its own";
    }
    const bool scatters =
        producer_.kernel->has_side_effects || (consumer_.kernel->has_side_effects && !consumer_.reads_once);
    if (scatters && !can_scatter_together()) {
      return "these scatters or work groups must run alone";
    }
    if (producer_.kernel->has_loops && consumer_.kernel->has_loops) {
      return "both kernels have loops";
    }
    for (const std::string_view found : {wire_results(after), wire_reads()}) {
      if (!found.empty()) {
        return found;
      }
    }
    if (wiring_.gathered && scatters) {
      return "these scatters or work groups must run alone";
    }
    if (!wiring_.gathered && producer_.domain != consumer_.domain) {
      return "the next kernel has another shape";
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
        .reads_once = consumer_.reads_once && !producer_.kernel->has_side_effects &&
                      producer_.reads_once == producer_.kernel->code.contains(ir::Op::kGather),
        .overwrites = consumer_.overwrites,
        .is_queued = true,
        .why_unfused = consumer_.why_unfused};
    fused.constants.reserve(producer_.constants.size() + consumer_.constants.size() + kMaxRank);
    fused.constants = producer_.constants;
    fused.constants.insert(fused.constants.end(), consumer_.constants.begin(), consumer_.constants.end());
    if (wiring_.gathered) {
      fused.constants.insert(fused.constants.end(), producer_.domain.begin(), producer_.domain.end());
    }
    fused.views.resize(fused.kernel->draft_slots.size());
    for (std::size_t slot = 0; slot < fused.views.size(); ++slot) {
      const std::size_t draft = fused.kernel->draft_slots[slot];
      const std::size_t own = producer_.views.size();
      if (fused.kind(slot) != ParameterKind::kConstant) {
        fused.views[slot] = draft < own ? producer_.views[draft] : consumer_.views[draft - own];
      }
    }
    return fused;
  }

 private:
  /// Neither may see what the other scatters. Arrays of one size are summed in the same blocks together as
  /// alone.
  [[nodiscard]] bool can_scatter_together() const {
    std::optional<std::int64_t> size;
    for (const Launch* launch : {&producer_, &consumer_}) {
      const Launch& other = launch == &producer_ ? consumer_ : producer_;
      // A driver may cut loops short, and a pass that scatters cannot run again.
      const bool may_be_cut = launch->kernel->has_loops && launch->backend != Backend::kCpu;
      if (launch->kernel->code.group_size > 0 || may_be_cut || launch->overwrites) {
        return false;
      }
      for (std::size_t slot = 0; slot < launch->views.size(); ++slot) {
        const View& view = launch->views[slot];
        if (launch->kind(slot) == ParameterKind::kScatter &&
            (uses(other, *view.contents) ||
             std::exchange(size, volume(view.box.extents)).value_or(volume(view.box.extents)) !=
                 volume(view.box.extents))) {
          return false;
        }
      }
    }
    return true;
  }

  std::string_view wire_results(const StreamLiveness& after) {
    const bool is_fed = feeds(producer_, consumer_);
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
      if (!is_fed && rewriter != kUnwired) {
        return "the next kernel does not read its results";  // Its work would be lost, and with it a timing.
      }
      wiring_.stored[slot] = rewriter == kUnwired && (!is_fed || after.is_live(*result.contents));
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
    const auto count = [&](ir::Op op) {
      return std::ranges::count(producer.code.code, op, &ir::Instruction::op);
    };
    const bool is_one_value = volume(producer_.domain) == 1 && !producer.code.contains(ir::Op::kGather);
    const bool saves_fetches =
        producer.cost <= kMaxRecomputedCost && count(ir::Op::kInput) <= count(ir::Op::kOutput);
    const bool cheap = producer_.only_moves_indices ||
                       (!consumer_.kernel->has_loops &&
                        (saves_fetches || (is_one_value && producer.cost <= kMaxOneValueCost)));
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
  StreamLiveness liveness;
  for (std::size_t at = queue.size(); at-- > 0;) {
    Launch& launch = queue[at];
    if (!fuse || steps.empty()) {
      launch.why_unfused = fuse ? "the queue was flushed" : "fusion is off";
    } else {
      Step& next = steps.back();
      const Launch& consumer = next.launch(queue);
      bring_producer_forward(queue, at, consumer);
      Pairing pairing(launch, consumer);
      launch.why_unfused =
          next.end - at > kMaxLaunches ? "the fused kernel would be too large" : pairing.obstacle(liveness);
      if (launch.why_unfused.empty()) {
        launch.why_unfused = "the fused kernel could not run";
        next.fused = pairing.fuse(kernels);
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
