#pragma once

#include <optional>

#include "runtime/calls/adapt.hpp"
#include "runtime/calls/call.hpp"

namespace runnel {

/// Takes the views and constants of a call that runs once per element of `domain`. Returns nothing
/// if no element runs. Throws ShapeError unless its streams and options fit that domain.
[[nodiscard]] std::optional<Operands> map_operands(Call& call, const Shape& domain);

/// Gives a launch that serves a call its backend and schedule, and queues it.
void submit(detail::DeviceState& device, const LaunchOptions& options, Launch&& launch,
            const Schedule& schedule);
inline void submit(const Call& call, Launch&& launch, const Schedule& schedule) {
  submit(call.state(), call.options, std::move(launch), schedule);
}

/// The schedule for a call that works on this many elements.
[[nodiscard]] Schedule schedule_for(const Call& call, std::int64_t elements);

/// An empty gather array reads as zeros, and an empty scatter array drops every write.
void replace_empty_arrays(Call& call);

}  // namespace runnel
