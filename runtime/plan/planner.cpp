#include "runtime/plan/planner.hpp"

#include <algorithm>

namespace runnel {
namespace {

std::uint64_t form_of(const Launch& launch) {
  if (launch.form != 0) {
    return launch.form;
  }
  Key key(launch.kernel->fingerprint, launch.domain, launch.reads_once, launch.foreign != nullptr);
  key.add_text(launch.name());
  for (const View& view : launch.views) {
    key.add(view.box, view.contents ? view.contents->extents : Coordinates{});
  }
  return key.digest();
}

}  // namespace

void Planner::plan(std::vector<Launch>& queue, bool fuse, std::vector<Step>& steps) {
  const Key key(digest_of(describe(queue, fuse)));
  if (const KnownPlan* known = plans_.find(key)) {
    return replay(*known, queue, steps);
  }
  steps = plan_steps(queue, kernels_, fuse);
  // Another thread may have dropped a handle meanwhile, and the plan then lacks a store that the key implies.
  if (std::ranges::all_of(
          streams_, [](const UsedStream& used) { return used.contents->abandoned == used.was_abandoned; })) {
    plans_.put(key, remember(queue, steps));
  }
}

std::string_view Planner::describe(std::vector<Launch>& queue, bool fuse) {
  streams_.clear();
  description_.assign(1, fuse);
  for (std::uint32_t turn = 0; Launch & launch : queue) {
    launch.turn = turn++;
    const std::uint64_t form = form_of(launch);
    description_.push_back(form);
    description_.push_back(form >> 32);
    description_.push_back(static_cast<std::uint32_t>(launch.backend) << 1 | launch.overwrites);
    for (const View& view : launch.views) {
      Contents* const contents = view.contents.get();
      if (contents == nullptr) {
        continue;
      }
      std::uint32_t& number = contents->number_in_plan;
      if (number >= streams_.size() || streams_[number].contents != contents) {
        number = streams_.size();
        streams_.push_back({contents, contents->abandoned});
      }
      description_.push_back(number << 2 | streams_[number].was_abandoned << 1 |
                             contents->sharing.is_active());
    }
  }
  return {reinterpret_cast<const char*>(description_.data()), std::span(description_).size_bytes()};
}

Planner::KnownPlan Planner::remember(const std::vector<Launch>& queue, const std::vector<Step>& steps) {
  KnownPlan plan;
  for (const Launch& launch : queue) {
    plan.turns.push_back(launch.turn);
    plan.why_unfused.push_back(launch.why_unfused);
  }
  plan.steps.reserve(steps.size());
  for (const Step& step : steps) {
    KnownStep& known = plan.steps.emplace_back(KnownStep{step});
    if (!known.step.fused) {
      continue;
    }
    Launch& fused = *known.step.fused;
    for (auto at = static_cast<std::uint32_t>(step.begin); at < step.end; ++at) {
      const Launch& launch = queue[at];
      fused.constants.erase(fused.constants.begin(), fused.constants.begin() + std::ssize(launch.constants));
      for (std::uint32_t slot = 0; slot < fused.views.size(); ++slot) {
        const auto source = std::ranges::find(launch.views, fused.views[slot].contents, &View::contents);
        if (source != launch.views.end() && source->contents) {
          known.sources.push_back({slot, at, static_cast<std::uint32_t>(source - launch.views.begin())});
          fused.views[slot].contents.reset();
        }
      }
    }
  }
  return plan;
}

void Planner::replay(const KnownPlan& plan, std::vector<Launch>& queue, std::vector<Step>& steps) {
  if (!std::ranges::is_sorted(plan.turns)) {
    for (const std::uint32_t turn : plan.turns) {
      reordered_.push_back(std::move(queue[turn]));
    }
    queue.swap(reordered_);
    reordered_.clear();
  }
  for (std::size_t at = 0; at < queue.size(); ++at) {
    queue[at].why_unfused = plan.why_unfused[at];
  }
  steps.clear();
  for (const auto& [known, sources] : plan.steps) {
    Step& step = steps.emplace_back(Step{known.begin, known.end});
    if (!known.fused) {
      continue;
    }
    Launch& fused = step.fused.emplace(spares_.copy(*known.fused));
    fused.schedule = queue[step.end - 1].schedule;
    for (const StreamSource& source : sources) {
      fused.views[source.slot].contents = queue[source.launch].views[source.launch_slot].contents;
    }
    for (std::size_t at = step.end; at-- > step.begin;) {
      fused.constants.insert(fused.constants.begin(), queue[at].constants.begin(), queue[at].constants.end());
    }
  }
}

}  // namespace runnel
