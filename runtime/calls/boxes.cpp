#include "runtime/calls/boxes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <runnel/capabilities.hpp>
#include <runnel/library_support.hpp>
#include <runnel/overlap.hpp>
#include <set>

#include "runtime/calls/access.hpp"
#include "runtime/calls/argument_check.hpp"
#include "runtime/calls/copy.hpp"
#include "runtime/calls/view_moves.hpp"

namespace runnel {
namespace {

using detail::Access;

/// A merge goes through all of a view's bounds, and on GL costs less than a scatter unless those are this
/// much larger.
constexpr std::int64_t kWidestMerge = 8;

void record_move(ViewMove move, const AnyStream& view, const AnyStream& box) {
  const detail::StreamState& state = Access::state(view);
  detail::DeviceState& device = *state.device;
  const auto lock = device.lock();
  Launch launch = view_move(device.kernels(), move, *Access::arrangement(view), state.contents,
                            Access::view(box), moved_type(view));
  launch.backend = device.choose_backend(*launch.kernel, Backend::kAuto, Backend::kAuto);
  device.record(std::move(launch));
}

bool is_better_scattered(const AnyStream& view) {
  const detail::StreamState& state = Access::state(view);
  const Capabilities can = state.device->capabilities(state.device->default_backend());
  const std::int64_t bounds = volume(Access::bounds(view).box.extents);
  const std::int64_t size = volume(x_first(view.shape(), 1));
  const std::int64_t planes = ceil_div<std::int64_t>(view.type().size, kMaxTexelBytes);
  return can.host_memory ? bounds > size
                         : can.scatter && bounds > kWidestMerge * size && planes < can.scatter_bindings / 2 &&
                               volume(state.contents->extents) < can.binding_bytes / kMaxTexelBytes;
}

/// Whether anything of what an output or a scatter array held may remain, or count.
bool keeps_old_values(const ir::Kernel& code, const LaunchOptions& options, std::int32_t slot) {
  const Parameter& parameter = code.parameters()[slot];
  if (parameter.kind != ParameterKind::kOutput) {
    return parameter.kind == ParameterKind::kScatter && !options.overwrites;
  }
  std::set<std::int32_t> written;
  for (const ir::Instruction& instruction : code.code) {
    if (instruction.op == ir::Op::kOutput && instruction.slot == slot) {
      written.insert(instruction.component);
    }
  }
  return options.region || options.mask || options.brook_rules || code.contains(ir::Op::kDiscard) ||
         code.contains(ir::Op::kInput, slot) || written.size() < parameter.type.components.size();
}

bool is_result(const Parameter& parameter) {
  return is_written(parameter.kind) || parameter.kind == ParameterKind::kReduce;
}

/// What `check_call` and `map_operands` cannot see once a box stands for the view.
void check_view(const Signature& signature, std::span<const Argument> arguments, std::size_t slot) {
  const AnyStream& view = *arguments[slot].stream;
  const bool writes = is_result(signature.parameters[slot]);
  std::string problem(Access::refusal(view, writes ? AccessMode::kWrite : AccessMode::kRead));
  if (signature.parameters[slot].kind == ParameterKind::kVout) {
    problem = kVoutTakesNoView;
  }
  for (std::size_t other = 0; writes && problem.empty() && other < arguments.size(); ++other) {
    const AnyStream* const stream = arguments[other].stream;
    if (other != slot && is_result(signature.parameters[other]) && stream != nullptr && *stream &&
        overlap(view, *stream)) {
      problem = fmt::format("it is written as '{}' too; give each its own stream",
                            signature.parameters[other].name);
    }
  }
  if (!problem.empty()) {
    throw ArgumentError(about_argument(signature, slot, problem));
  }
}

bool is_no_box(const Argument& argument) { return argument.stream != nullptr && !argument.stream->is_box(); }

}  // namespace

AnyStream box_copy_of(const AnyStream& view) {
  AnyStream box = view.device().stream(view.type(), view.shape());
  record_move(ViewMove::kRead, view, box);
  return box;
}

void copy_box_to(const AnyStream& box, const AnyStream& view) {
  record_move(is_better_scattered(view) ? ViewMove::kScatter : ViewMove::kMerge, view, box);
}

AnyStream readable_box(const AnyStream& stream) {
  Access::require(stream, AccessMode::kRead);
  return stream.is_box() ? stream : box_copy_of(stream);
}

void write_through_box(const AnyStream& view, const std::function<void(const AnyStream&)>& fill) {
  Access::require(view, AccessMode::kWrite);
  const AnyStream box = view.device().stream(view.type(), view.shape());
  fill(box);
  copy_box_to(box, view);
}

const AnyStream& Boxes::box_for(const AnyStream& stream, AccessMode use) {
  if (stream.is_box()) {
    return stream;
  }
  AnyStream box = includes(use, AccessMode::kRead) ? box_copy_of(stream)
                                                   : stream.device().stream(stream.type(), stream.shape());
  if (stream.access() != AccessMode::kReadWrite) {
    box = stream.access() == AccessMode::kRead ? box.read_only() : box.write_only();
  }
  entries_.push_back({std::move(box), includes(use, AccessMode::kWrite) ? stream : AnyStream()});
  return entries_.back().box;
}

void Boxes::write_back() const {
  for (const auto& [box, written] : entries_) {
    if (written) {
      copy_box_to(box, written);
    }
  }
}

bool needs_boxes(const LaunchOptions& options, std::span<const Argument> arguments) {
  return !options.mask.is_box() || !options.written.is_box() || std::ranges::any_of(arguments, is_no_box);
}

void call_on_boxes(const Kernel& kernel, std::span<const Argument> arguments) {
  const ir::Kernel& code = Access::state(kernel).code;
  LaunchOptions options = Access::options(kernel);
  const auto view = std::ranges::find_if(arguments, is_no_box);
  const AnyStream& flags = options.mask.is_box() ? options.written : options.mask;
  const DeviceLock lock((view != arguments.end() ? *view->stream : flags).device());
  Boxes boxes;
  std::vector<Argument> boxed(arguments.begin(), arguments.end());
  for (std::int32_t slot = 0; slot < std::ssize(arguments); ++slot) {
    if (is_no_box(arguments[slot])) {
      check_view(code.signature, arguments, slot);
      const bool is_picture =
          arguments[slot].format != nullptr;  // A kernel may write fewer channels than it has.
      const AccessMode write =
          is_picture || keeps_old_values(code, options, slot) ? AccessMode::kReadWrite : AccessMode::kWrite;
      boxed[slot].stream = &boxes.box_for(*arguments[slot].stream,
                                          is_result(code.parameters()[slot]) ? write : AccessMode::kRead);
      boxed[slot].rebindable = nullptr;
    }
  }
  if (!options.mask.is_box()) {
    require_access(options.mask, AccessMode::kRead);
    options.mask = boxes.box_for(options.mask, AccessMode::kRead);
  }
  if (!options.written.is_box()) {
    require_access(options.written, AccessMode::kWrite);
    options.written = boxes.box_for(options.written, AccessMode::kReadWrite);
  }
  kernel.with(options).call(boxed);
  boxes.write_back();
}

}  // namespace runnel
