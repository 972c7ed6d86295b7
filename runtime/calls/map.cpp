#include "runtime/calls/map.hpp"

#include <fmt/format.h>

#include <runnel/overlap.hpp>
#include <utility>

#include "runtime/calls/copy.hpp"
#include "runtime/calls/domain.hpp"
#include "runtime/calls/inspect.hpp"
#include "runtime/calls/known_calls.hpp"
#include "runtime/ir/analysis/divergence.hpp"

namespace runnel {
namespace {

using detail::Access;
using enum ParameterKind;

[[noreturn]] void fail(const Call& call, std::string_view problem) {
  throw ShapeError(fmt::format("kernel '{}': {}", call.kernel.code.signature.name, problem));
}

void check_written(const Call& call, std::size_t slot, const Shape& domain) {
  const View& view = call.views[slot];
  const bool scatters = call.parameters()[slot].kind == kScatter;
  if (!scatters && view.box.extents != x_first(domain, 1)) {
    throw ShapeError(call.about(slot, fmt::format("its shape {} differs from the first output's {}",
                                                  to_string(call.shape(slot)), to_string(domain))));
  }
  for (std::size_t other = 0; other < slot; ++other) {
    const Parameter& earlier = call.parameters()[other];
    if (is_written(earlier.kind) && call.views[other].contents == view.contents &&
        (scatters || earlier.kind == kScatter ||
         (!call.options.brook_rules &&
          overlap(*call.arguments[other].stream, *call.arguments[slot].stream)))) {
      throw ArgumentError(
          call.about(slot, fmt::format("it is written as '{}' too; give each its own stream", earlier.name)));
    }
  }
}

Box checked_region(const Call& call, const Shape& domain) {
  if (!call.options.region) {
    return {.extents = x_first(domain, 1)};
  }
  const auto& [begin, end] = *call.options.region;
  bool inside = begin.rank() == domain.rank() && end.rank() == domain.rank();
  Shape size = domain;
  for (int axis = 0; inside && axis < domain.rank(); ++axis) {
    inside = 0 <= begin[axis] && begin[axis] <= end[axis] && end[axis] <= domain[axis];
    size[axis] = inside ? end[axis] - begin[axis] : 0;
  }
  if (!inside) {
    fail(call, fmt::format("the region from {} to {} is out of range for the shape {}", to_string(begin),
                           to_string(end), to_string(domain)));
  }
  return {x_first(begin, 0), x_first(size, 1)};
}

View checked_flags(const Call& call, const AnyStream& flags, std::string_view role, AccessMode use,
                   const Shape& domain) {
  if (!flags) {
    return {};
  }
  if (flags.type() != ElementType::vector(Scalar::kUint32) || flags.device() != call.device ||
      x_first(flags.shape(), 1) != x_first(domain, 1)) {
    fail(call,
         fmt::format(
             "the {} stream must hold uint, on the same device, in the outputs' shape {}; it holds {} in {}",
             role, to_string(domain), to_string(flags.type()), to_string(flags.shape())));
  }
  if (const std::string_view reason = Access::refusal(flags, use); !reason.empty()) {
    throw ArgumentError(
        fmt::format("kernel '{}', {} stream: {}", call.kernel.code.signature.name, role, reason));
  }
  return Access::view(flags);
}

void check_groups(const Call& call, const Box& region) {
  const ir::Kernel& kernel = call.kernel.code;
  const Coordinates group = kernel.group_extents();
  for (int axis = 0; kernel.group_size > 0 && axis < kMaxRank; ++axis) {
    const std::string along = kernel.has_multi_axis_groups() ? fmt::format(" along {}", "xyzw"[axis]) : "";
    if (region.extents[axis] % group[axis] != 0) {
      fail(call, fmt::format("its groups have {} elements{}, which does not divide its {} of {}", group[axis],
                             along, axis == 0 ? "rows" : "extent", region.extents[axis]));
    }
    if (region.origin[axis] % group[axis] != 0 &&
        ir::first_divergent_barrier(kernel, /*aligned=*/false) != ir::kNone) {
      fail(call,
           fmt::format(
               "its region starts at {}{}, which is no multiple of its group size {}, so only part of a "
               "group might reach a syncGroup()",
               region.origin[axis], along, group[axis]));
    }
  }
}

struct Diverted {
  AnyStream temporary;
  View target;
};

/// Tiled groups scatter their outputs, and a launch can scatter to a stream only once. So each further output
/// in one stream is replaced by a copy, which must be copied back after the launch.
std::vector<Diverted> divert_outputs_that_share(const Call& call, Operands& operands) {
  std::vector<Diverted> diverted;
  for (std::size_t slot = 0; call.kernel.code.has_multi_axis_groups() && slot < operands.views.size();
       ++slot) {
    View& view = operands.views[slot];
    const auto kind_of = [&](std::size_t other) { return call.parameters()[other].kind; };
    for (std::size_t other = 0; kind_of(slot) == kOutput && other < slot; ++other) {
      if (kind_of(other) == kOutput && operands.views[other].contents == view.contents) {
        const AnyStream temporary = call.device.stream(view.contents->type, call.shape(slot));
        record_copy(temporary, view, Access::view(temporary));
        diverted.push_back({temporary, std::exchange(view, Access::view(temporary))});
      }
    }
  }
  return diverted;
}

}  // namespace

void replace_empty_arrays(Call& call) {
  for (std::size_t slot = 0; slot < call.views.size(); ++slot) {
    View& view = call.views[slot];
    if (call.parameters()[slot].rank > 0 && volume(view.box.extents) == 0) {
      view = Access::view(call.temporaries.emplace_back(call.device.stream(view.contents->type, {1})));
    }
  }
}

std::optional<Operands> map_operands(Call& call, const Shape& domain) {
  const Box region = checked_region(call, domain);
  const bool runs = volume(region.extents) > 0;
  for (std::size_t slot = 0; slot < call.views.size(); ++slot) {
    const ParameterKind kind = call.parameters()[slot].kind;
    if (is_written(kind)) {
      check_written(call, slot, domain);
    } else if (runs && (kind == kInput || kind == kIterator)) {
      check_input_shape(call, slot, domain);
    }
  }
  check_groups(call, region);
  View mask = checked_flags(call, call.options.mask, "mask", AccessMode::kRead, domain);
  View written = checked_flags(call, call.options.written, "written", AccessMode::kWrite, domain);
  if (mask.contents && call.find(kScatter) >= 0 && !call.options.brook_rules) {
    throw ArgumentError(call.about(call.find(kScatter), "a mask cannot hold back the writes of a scatter"));
  }
  for (std::size_t slot = 0; written.contents && slot < call.views.size(); ++slot) {
    if (is_written(call.parameters()[slot].kind) && call.views[slot].contents == written.contents) {
      throw ArgumentError(call.about(slot, "it takes the written flags too; give each its own stream"));
    }
  }
  if (!runs) {
    return std::nullopt;
  }
  replace_empty_arrays(call);
  return Operands{std::move(call.views), std::move(call.constants), x_first(domain, 1), region,
                  std::move(mask),       std::move(written)};
}

Schedule schedule_for(const Call& call, std::int64_t elements) {
  return call.state().schedule_for({&call.kernel.code, call.kernel.fingerprint, elements});
}

void submit(detail::DeviceState& device, const LaunchOptions& options, Launch&& launch,
            const Schedule& schedule) {
  launch.schedule = schedule;
  launch.overwrites = launch.overwrites || options.overwrites;
  launch.backend = device.choose_backend(*launch.kernel, options.backend, schedule.backend);
  device.record(std::move(launch));
}

void record_map(Call& call) {
  if (std::optional<Operands> operands = map_operands(call, map_domain(call))) {
    inspect(call, *operands);
    const Coordinates domain = operands->domain;
    const std::vector<Diverted> diverted = divert_outputs_that_share(call, *operands);
    Launch launch =
        adapt(call.state().kernels(), call.kernel.identity, call.kernel.code, std::move(*operands));
    remember_call(call, launch, domain);
    submit(call, std::move(launch), schedule_for(call, volume(domain)));
    for (const auto& [temporary, target] : diverted) {
      record_copy(temporary, Access::view(temporary), target);
    }
  }
}

}  // namespace runnel
