#include "runtime/plan/pipelines.hpp"

#include <algorithm>
#include <optional>

#include "runtime/plan/liveness.hpp"
#include "runtime/plan/row_offsets.hpp"

namespace runnel {
namespace {

constexpr std::size_t kMaxStages = 8;
/// Less than this stays in the cache anyway.
constexpr std::int64_t kLeastElements = 1 << 15;
constexpr std::int64_t kTileBytes = 96 << 10;
constexpr std::int64_t kMostTileBytes = 8 << 20;
/// The rows of a tile for each one of its halo, which is computed twice: wanted, and least.
constexpr std::int64_t kRowsPerHaloRow = 12;
constexpr std::int64_t kLeastRowsPerHaloRow = 4;
/// Vectors run across rows that are this short, so a tile takes a multiple of that many.
constexpr std::int64_t kShortRow = 64;

int outer_axis(const Coordinates& extents) { return used_rank(extents) - 1; }
std::int32_t rows_of(const Coordinates& extents) { return extents[outer_axis(extents)]; }
std::int64_t row_bytes_of(const Contents& contents) {
  return volume(contents.extents) / rows_of(contents.extents) * contents.type.size;
}
bool reduces(const Launch& launch) { return launch.kernel->code.signature.reduction; }
bool is_empty(Halo halo) { return halo.before == 0 && halo.after == 0; }
Halo widest(Halo a, Halo b) { return {std::max(a.before, b.before), std::max(a.after, b.after)}; }

/// What a launch goes through: its domain, or a reduction's input.
const Coordinates& extents_of(const Launch& launch) {
  return reduces(launch)
             ? launch.views[find_parameter(launch.kernel->code, ParameterKind::kInput)].box.extents
             : launch.domain;
}

bool can_be_a_stage(const Launch& launch) {
  const auto is_plain = [](const View& view) {
    return !view.contents || (!view.contents->sharing.is_active() && !view.contents->foreign &&
                              view.contents->borrowers.empty());
  };
  return !launch.foreign && (reduces(launch) || !launch.kernel->has_side_effects) &&
         std::ranges::all_of(launch.views, is_plain);
}

/// Grows a pipeline from its last stage backwards.
class PipelinePlanner {
 public:
  PipelinePlanner(const StreamLiveness& after, std::int32_t threads) : after_(after), threads_(threads) {}

  /// The pipeline of these launches, if they make one.
  std::optional<Pipeline> plan(std::span<const Launch* const> launches) {
    launches_ = launches;
    pipeline_ = {.stages = std::vector<Pipeline::Stage>(launches.size()),
                 .rows = rows_of(extents_of(*launches.back()))};
    streams_.clear();
    for (std::size_t stage = 0; stage < launches.size(); ++stage) {
      note_uses(stage);
    }
    for (std::size_t stage = launches.size(); stage-- > 0;) {
      if (!fit_rows(stage) || !find_halos(stage)) {
        return std::nullopt;
      }
    }
    for (const Stream& stream : streams_) {
      if (stream.is_intermediate) {
        pipeline_.intermediates.push_back({row_bytes_of(*stream.contents),
                                           outer_axis(stream.contents->extents),
                                           pipeline_.stages[stream.uses.front().first].halo, stream.uses});
      }
    }
    return choose_tile() ? std::optional(std::move(pipeline_)) : std::nullopt;
  }

 private:
  struct Stream {
    const Contents* contents = nullptr;
    std::vector<std::pair<std::size_t, std::size_t>> uses{};
    bool is_written = false;
    bool is_intermediate = false;
    Halo needed{};
  };

  Stream& stream_of(const View& view) {
    const auto found = std::ranges::find(streams_, view.contents.get(), &Stream::contents);
    return found != streams_.end() ? *found : streams_.emplace_back(Stream{view.contents.get()});
  }

  void note_uses(std::size_t stage) {
    const Launch& launch = *launches_[stage];
    for (const bool writes : {false, true}) {
      for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
        if (launch.views[slot].contents && is_written(launch.kind(slot)) == writes) {
          Stream& stream = stream_of(launch.views[slot]);
          if (writes) {
            stream.is_intermediate = stream.uses.empty() && !after_.is_live(*stream.contents) &&
                                     rows_of(stream.contents->extents) == pipeline_.rows;
            stream.is_written = true;
          }
          stream.uses.emplace_back(stage, slot);
        }
      }
    }
  }

  bool fit_rows(std::size_t stage) {
    const Launch& launch = *launches_[stage];
    const std::int64_t row = volume(extents_of(launch)) / pipeline_.rows;
    if (rows_of(extents_of(launch)) != pipeline_.rows || launch.backend != launches_.back()->backend) {
      return false;
    }
    const Runs runs = reduces(launch) ? runs_of(launch.constants) : Runs{1, 1};
    if (row % runs.length == 0) {
      return true;
    }
    pipeline_.stages[stage].rows_per_result = static_cast<std::int32_t>(runs.fan_in);
    return row == 1 && runs.length == pipeline_.rows && runs.fan_in % kShortRow == 0;
  }

  /// A stream that outlasts the pipeline is written in place, so a tile may touch only its own rows of it.
  bool find_halos(std::size_t stage) {
    const Launch& launch = *launches_[stage];
    Halo& halo = pipeline_.stages[stage].halo;
    for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
      halo = is_written(launch.kind(slot)) ? widest(halo, stream_of(launch.views[slot]).needed) : halo;
    }
    for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
      const View& view = launch.views[slot];
      if (!view.contents || !stream_of(view).is_written) {
        continue;
      }
      Stream& stream = stream_of(view);
      const bool is_cut_alike = rows_of(view.box.extents) == pipeline_.rows ||
                                (is_written(launch.kind(slot)) && stream.uses.size() == 1);
      std::optional<Halo> more = Halo{};
      if (launch.kind(slot) == ParameterKind::kGather) {
        const auto is_written_here = [&](const auto& use) {
          return use.first == stage && is_written(launch.kind(use.second));
        };
        more = reduces(launch) || std::ranges::any_of(stream.uses, is_written_here)
                   ? std::nullopt
                   : gather_halo(launch, slot, outer_axis(view.box.extents), outer_axis(launch.domain));
      }
      if (!more || !view.is_whole() || !is_cut_alike) {
        return false;
      }
      stream.needed = widest(stream.needed, {halo.before + more->before, halo.after + more->after});
      if (!stream.is_intermediate && !is_empty(stream.needed)) {
        return false;
      }
    }
    return true;
  }

  bool choose_tile() {
    std::int64_t row_bytes = 0;
    for (const Stream& stream : streams_) {
      const bool is_reused = stream.uses.front().first != stream.uses.back().first;
      row_bytes +=
          is_reused ? volume(stream.contents->extents) * stream.contents->type.size / pipeline_.rows : 0;
    }
    std::int64_t halo = 0;
    std::int64_t unit = 1;
    for (std::size_t i = 0; i < launches_.size(); ++i) {
      const Pipeline::Stage& stage = pipeline_.stages[i];
      halo = std::max<std::int64_t>(halo, stage.halo.before + stage.halo.after);
      const bool has_short_rows =
          !reduces(*launches_[i]) && volume(launches_[i]->domain) < kShortRow * pipeline_.rows;
      unit = std::max<std::int64_t>({unit, stage.rows_per_result, has_short_rows ? kShortRow : 1});
    }
    std::int64_t rows = std::max(kTileBytes / std::max<std::int64_t>(row_bytes, 1), kRowsPerHaloRow * halo);
    rows = ceil_div(
               std::clamp<std::int64_t>(pipeline_.rows / (4 * threads_), 1, std::max<std::int64_t>(rows, 1)),
               unit) *
           unit;
    pipeline_.tile_rows = static_cast<std::int32_t>(rows);
    return rows >= kLeastRowsPerHaloRow * halo && rows * row_bytes <= kMostTileBytes &&
           pipeline_.rows / rows >= threads_;
  }

  const StreamLiveness& after_;
  std::int32_t threads_;
  std::span<const Launch* const> launches_;
  Pipeline pipeline_;
  std::vector<Stream> streams_;
};

/// Whether a later launch reads a large stream that this one uses.
bool shares_large_stream(const Launch& launch, std::span<const Launch* const> later) {
  return std::ranges::any_of(launch.views, [&](const View& view) {
    const auto reads = [&](const Launch* other) {
      for (std::size_t slot = 0; slot < other->views.size(); ++slot) {
        if (other->views[slot].contents == view.contents && !is_written(other->kind(slot))) {
          return true;
        }
      }
      return false;
    };
    return view.contents && volume(view.box.extents) >= kLeastElements && std::ranges::any_of(later, reads);
  });
}

}  // namespace

std::vector<PlannedPipeline> plan_pipelines(const std::vector<Launch>& queue, const std::vector<Step>& steps,
                                            std::int32_t threads) {
  std::vector<PlannedPipeline> planned;
  std::vector<const Launch*> launches;
  launches.reserve(steps.size());
  for (const Step& step : steps) {
    launches.push_back(&step.launch(queue));
  }
  if (std::ranges::none_of(launches,
                           [](const Launch* launch) { return volume(launch->domain) >= kLeastElements; })) {
    return planned;
  }
  StreamLiveness liveness;
  for (std::size_t end = steps.size(); end > 0;) {
    PlannedPipeline best{end - 1, end};
    PipelinePlanner planner(liveness, threads);
    // A stage that shares no large stream with later ones is taken along only if the one before it does.
    for (std::size_t begin = end - 1; begin > 0 && best.begin - begin < 2 && end - begin < kMaxStages &&
                                      can_be_a_stage(*launches[end - 1]) &&
                                      can_be_a_stage(*launches[begin - 1]);) {
      --begin;
      const auto stages = std::span(launches).subspan(begin, end - begin);
      const auto later = std::span(launches).subspan(best.begin, end - best.begin);
      if (!shares_large_stream(*stages[0], later)) {
        continue;
      }
      std::optional<Pipeline> pipeline = planner.plan(stages);
      if (!pipeline) {
        break;
      }
      best = {begin, end, std::move(*pipeline)};
    }
    for (std::size_t at = steps[end - 1].end; at-- > steps[best.begin].begin;) {
      liveness.step_back_over(queue[at]);
    }
    end = best.begin;
    if (!best.pipeline.stages.empty()) {
      planned.push_back(std::move(best));
    }
  }
  std::ranges::reverse(planned);
  return planned;
}

}  // namespace runnel
