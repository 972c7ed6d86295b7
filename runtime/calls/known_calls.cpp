#include "runtime/calls/known_calls.hpp"

#include <algorithm>

#include "runtime/calls/constants.hpp"
#include "runtime/calls/map.hpp"

namespace runnel {
namespace {

using detail::Access;

/// Adds the form of a call to `key`. Returns false if there is more to the call than that.
bool describe_call(const detail::KernelState& kernel, const LaunchOptions& options,
                   std::span<const Argument> arguments, const detail::DeviceState& device, Key& key) {
  if (options.mask || options.written) {
    return false;
  }
  key.add(kernel.serial, options.brook_rules, options.resize, options.region.has_value());
  if (options.region) {
    for (const Index& corner : {options.region->first, options.region->second}) {
      key.add(corner.rank());
      std::ranges::for_each(corner, [&](std::int64_t coordinate) { key.add(coordinate); });
    }
  }
  for (const Argument& argument : arguments) {
    const AnyStream* const stream = argument.stream;
    if (stream == nullptr) {
      key.add(std::uint64_t{0});
      continue;
    }
    const detail::StreamState* const state = Access::state_or_null(*stream);
    if (state == nullptr || argument.format != nullptr || !stream->is_box() ||
        state->device.get() != &device || !state->is_at_rest()) {
      return false;
    }
    const Argument* first_use = arguments.data();
    while (first_use->stream == nullptr ||
           Access::state_or_null(*first_use->stream)->contents != state->contents) {
      ++first_use;
    }
    const bool is_whole = stream->shape() == state->contents->shape;
    key.add(state->contents->form, static_cast<std::uint32_t>(first_use - arguments.data()), stream->access(),
            is_whole);
    if (!is_whole) {
      key.add(stream->shape().rank(), Access::view(*stream).box);
    }
  }
  return true;
}

/// Whether each of its streams reaches the launch as it was given.
bool takes_streams_as_given(const Call& call) {
  return call.temporaries.empty() && !call.kernel.code.has_multi_axis_groups() &&
         !call.state().settings().check && !call.is_derived;
}

}  // namespace

bool record_known_call(const Kernel& kernel, std::span<const Argument> arguments) {
  const auto first = std::ranges::find_if(arguments, &Argument::stream);
  const detail::StreamState* const stream =
      first != arguments.end() ? Access::state_or_null(*first->stream) : nullptr;
  if (stream == nullptr) {
    return false;
  }
  detail::DeviceState& device = *stream->device;
  const detail::KernelState& state = Access::state(kernel);
  const auto lock = device.lock();
  Key key;
  const detail::KnownCall* const known = describe_call(state, Access::options(kernel), arguments, device, key)
                                             ? device.known_calls().find(key)
                                             : nullptr;
  if (known == nullptr) {
    return false;
  }
  Launch launch = device.spares().copy(known->launch);
  launch.constants.clear();
  for (std::size_t slot = 0; slot < arguments.size(); ++slot) {
    if (arguments[slot].stream == nullptr) {
      take_constant(state.code.signature, arguments, slot, launch.constants);
    }
  }
  for (const std::uint64_t shape_word : known->launch.constants) {
    launch.constants.push_back(shape_word);
  }
  for (const auto& [slot, argument] : known->streams) {
    launch.views[slot].contents = Access::state_or_null(*arguments[argument].stream)->contents;
  }
  submit(device, Access::options(kernel), std::move(launch),
         device.schedule_for({&state.code, state.fingerprint, known->elements}));
  return true;
}

void remember_call(const Call& call, Launch& launch, const Coordinates& domain) {
  Key key;
  if (!takes_streams_as_given(call) ||
      !describe_call(call.kernel, call.options, call.arguments, call.state(), key)) {
    return;
  }
  launch.form = key.digest();
  detail::KnownCall known{.launch = launch, .elements = volume(domain)};
  std::vector<std::uint64_t>& constants = known.launch.constants;
  constants.erase(constants.begin(), constants.end() - std::ssize(launch.kernel->shape_words));
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    if (const std::shared_ptr<Contents> contents = std::move(known.launch.views[slot].contents)) {
      const auto holds = [&](const Argument& argument) {
        return argument.stream != nullptr && Access::state(*argument.stream).contents == contents;
      };
      known.streams.emplace_back(slot, std::ranges::find_if(call.arguments, holds) - call.arguments.begin());
    }
  }
  call.state().known_calls().put(key, std::move(known));
}

}  // namespace runnel
