#include "tools/runnel/apply/chain_run.hpp"

#include <algorithm>
#include <utility>

#include "tools/runnel/arguments/values.hpp"

namespace runnel::tool {
namespace {

/// Null unless the array brings the values of a stream.
AnyStream uploaded(const Device& device, const workloads::Array& array, const Link& link) {
  using workloads::Role;
  if (array.role == Role::kIterator) {
    const std::span<const float> ends = array.as<float>();
    return device.iterator(array.shape, ends.first(ends.size() / 2), ends.last(ends.size() / 2));
  }
  if (link.source || (array.role != Role::kInput && (array.role != Role::kOutput || array.bytes.empty()))) {
    return {};
  }
  AnyStream stream = device.stream(array.type, array.shape);
  stream.upload_bytes(array.bytes.data());
  return stream;
}

/// Others may still read `start`, so the kernel updates a copy.
AnyStream fresh_output(const Device& device, const workloads::Array& array, const Shape& shape,
                       const AnyStream& start) {
  if (!start) {
    return device.stream(array.type, shape);
  }
  AnyStream copy = device.stream(start.type(), start.shape());
  copy.copy_from(start);
  return copy;
}

/// Under Brook's rules, a `vout` has rows and pads the last.
AnyStream without_padding(const AnyStream& stream, std::int64_t pushed) {
  if (stream.shape() == Shape(pushed)) {
    return stream;
  }
  return pushed == 0 ? stream.device().stream(stream.type(), {0}) : stream.reshaped({-1}).view({0}, {pushed});
}

Kernel kernel_for(const ChainStep& step, const std::optional<Shape>& open_shape) {
  const workloads::Call& call = step.problem.calls.front();
  Kernel kernel = step.problem.module[call.kernel].with({.resize = call.resize});
  if (!call.domain) {
    return kernel;
  }
  const Shape domain = open_shape.value_or(*call.domain);
  return kernel.over(Index(std::vector<std::int64_t>(domain.rank())), domain);
}

/// A constant array lives on the host, so a stream for one is waited for. `room` holds values that are made
/// here.
Argument constant_argument(const Binding& binding, const workloads::Array& array, const AnyStream& stream,
                           std::int64_t round, workloads::Array& room) {
  if (stream && binding.parameter.kind == ParameterKind::kConstant) {
    return Argument::of(stream);
  }
  if (stream) {
    room.bytes.resize(stream.size() * array.type.size);
    stream.download_bytes(room.bytes.data());
    return Argument::values(array.type, room.bytes.data(), stream.size());
  }
  if (binding.reads == kRoundName) {
    room = array;
    fill_constant(room, std::to_string(round));
    return Argument::values(array.type, room.bytes.data());
  }
  return Argument::values(array.type, array.bytes.data(), array.count());
}

}  // namespace

ChainRun::ChainRun(Device device, const Chain& chain) : device_(std::move(device)), chain_(&chain) {
  for (const ChainStep& step : chain.steps) {
    std::vector<Slot>& slots = slots_.emplace_back();
    in_step(step.label, [&] {
      for (std::size_t i = 0; i < step.links.size(); ++i) {
        slots.push_back({uploaded(device_, step.problem.arrays[i], step.links[i])});
      }
    });
  }
}

void ChainRun::record_until(std::int64_t done) {
  for (; round_ < done; ++round_) {
    for (std::size_t index = 0; index < chain_->steps.size(); ++index) {
      if (const ChainStep& step = chain_->steps[index]; runs_now(step)) {
        in_step(step.label, [&] { record_step(index); });
      }
    }
    for (std::vector<Slot>& slots : slots_) {
      for (Slot& each : slots) {
        each.fed = std::exchange(each.fed_next, {});
      }
    }
  }
}

bool ChainRun::runs_now(const ChainStep& step) const {
  return step.varies ? step.leads_to_feed || reads_back_now() : round_ == 0;
}

void ChainRun::record_step(std::size_t index) {
  const ChainStep& step = chain_->steps[index];
  std::vector<AnyStream> streams(step.links.size());
  for (std::size_t i = 0; i < streams.size(); ++i) {
    streams[i] = take({index, i});
  }
  if (step.algorithm) {
    streams.back() = (*step.algorithm)(streams.front());
  } else {
    call_kernel(step, streams);
  }
  for (std::size_t i = 0; i < streams.size(); ++i) {
    if (is_result(step.call.bindings()[i].parameter)) {
      hand_on({index, i}, streams[i]);
    }
  }
}

AnyStream ChainRun::take(Port port) {
  const Link& link = chain_->link(port);
  const workloads::Array& array = chain_->array(port);
  Slot& own = slot(port);
  AnyStream stream = link.fed_by && round_ > 0 ? std::exchange(own.fed, {}) : own.given;
  const bool is_given_again = link.source && chain_->steps[link.source->step].varies;
  if (link.fed_by || is_given_again || is_last_round() || !chain_->steps[port.step].varies) {
    own.given = {};
  }
  const bool has_other_axes = stream && array.role != workloads::Role::kConstant && !link.has_open_length &&
                              stream.shape() != array.shape;
  return has_other_axes ? stream.reshaped(array.shape) : stream;
}

void ChainRun::call_kernel(const ChainStep& step, std::vector<AnyStream>& streams) const {
  const std::optional<Shape> open_shape =
      step.length_from ? std::optional(streams[*step.length_from].shape()) : std::nullopt;
  std::vector<workloads::Array> constants(streams.size());
  std::vector<std::int64_t> pushed(streams.size());
  std::vector<Argument> arguments;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    const Binding& binding = step.call.bindings()[i];
    const workloads::Array& array = step.problem.arrays[i];
    if (is_constant(binding.parameter)) {
      arguments.push_back(constant_argument(binding, array, streams[i], round_, constants[i]));
      continue;
    }
    const bool is_own_upload = streams[i] && !step.varies && !step.links[i].source;
    if (is_result(binding.parameter) && !is_own_upload) {
      const Shape shape = step.links[i].has_open_length ? open_shape.value_or(array.shape) : array.shape;
      streams[i] = fresh_output(device_, array, shape, streams[i]);
    }
    arguments.push_back(Argument::of(streams[i]));
    arguments.back().pushed = &pushed[i];
  }
  kernel_for(step, open_shape).call(arguments);
  for (std::size_t i = 0; i < streams.size(); ++i) {
    if (step.problem.arrays[i].role == workloads::Role::kPushed) {
      streams[i] = without_padding(streams[i], pushed[i]);
    }
  }
}

void ChainRun::hand_on(Port port, const AnyStream& result) {
  const Link& link = chain_->link(port);
  const bool lasts = !chain_->steps[port.step].varies;
  for (const Port reader : link.readers) {
    const bool is_fed_instead = chain_->link(reader).fed_by && round_ > 0;
    if (!is_fed_instead && (lasts || runs_now(chain_->steps[reader.step]))) {
      slot(reader).given = result;
    }
  }
  for (const Port target : link.feeds) {
    slot(target).fed_next = is_last_round() ? AnyStream() : result;
  }
  if (link.is_read_back && (lasts || is_last_round() || (link.has_frames && reads_back_now()))) {
    slot(port).result = result;
  }
}

std::vector<workloads::Array> ChainRun::read_back() {
  device_.finish();
  std::vector<workloads::Array> results;
  for (const Port port : chain_->results_after(round_)) {
    AnyStream& stream = slot(port).result;
    const workloads::Array& planned = chain_->array(port);
    workloads::Array& result =
        results.emplace_back(workloads::Array{planned.name, planned.role, stream.type(), stream.shape()});
    result.bytes.resize(result.size_bytes());
    stream.download_bytes(result.bytes.data());
    if (chain_->steps[port.step].varies) {
      stream = {};
    }
  }
  return results;
}

}  // namespace runnel::tool
