#include "tools/runnel/apply/rounds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/runnel/apply/fitting.hpp"
#include "tools/runnel/arguments/values.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

/// Each is remembered until all are put in place.
constexpr std::int64_t kMostFrames = 1'000'000;

/// Of the last "#" in a file's own name, apart from its folders.
std::size_t last_number_sign(const std::string& file) {
  const std::size_t place = file.find_last_of("#/");
  return place != std::string::npos && file[place] == '#' ? place : std::string::npos;
}

/// The parameters that `accepts` takes among those that "NAME" or "STEP.NAME" stands for, where a step goes
/// by its number or its kernel.
std::vector<Port> ports_named(const Chain& chain, const std::string& text,
                              bool (*accepts)(const Parameter&)) {
  std::vector<Port> ports = chain.ports();
  std::erase_if(ports, [&](Port port) {
    const Parameter& parameter = chain.binding(port).parameter;
    const std::string& kernel = chain.steps[port.step].call.signature().name;
    const bool matches = text == parameter.name || text == fmt::format("{}.{}", kernel, parameter.name) ||
                         text == fmt::format("{}.{}", port.step + 1, parameter.name);
    return !matches || !accepts(parameter);
  });
  return ports;
}

std::vector<Port> writers_of(const Chain& chain, const std::string& name) {
  std::vector<Port> ports = chain.ports();
  std::erase_if(ports, [&](Port port) { return chain.binding(port).writes != name; });
  if (ports.empty()) {
    throw ArgumentError(fmt::format("no step writes @{}", name));
  }
  return ports;
}

Port only_port(const Chain& chain, const std::vector<Port>& ports, const std::string& text,
               std::string_view role) {
  if (ports.empty()) {
    throw ArgumentError(fmt::format("no step has an {} '{}'; write --feed OUTPUT:INPUT", role, text));
  }
  if (ports.size() > 1) {
    std::vector<std::string> names(ports.size());
    std::ranges::transform(ports, names.begin(), [&](Port port) { return chain.full_name(port); });
    throw ArgumentError(
        fmt::format("several steps have an {} '{}'; write {}", role, text, join(names, " or ")));
  }
  return ports.front();
}

/// A name stands for the last stream that has it.
Port feed_source(const Chain& chain, const std::string& text) {
  if (const std::string name = stream_name_in(text); !name.empty()) {
    return writers_of(chain, name).back();
  }
  return only_port(chain, ports_named(chain, text, is_result), text, "output");
}

/// A name stands for all readers of the first stream that has it. An output is fed its first values.
std::vector<Port> feed_targets(const Chain& chain, const std::string& text) {
  if (const std::string name = stream_name_in(text); !name.empty()) {
    std::vector<Port> readers = chain.link(writers_of(chain, name).front()).readers;
    if (readers.empty()) {
      throw ArgumentError(fmt::format("no step reads @{}", name));
    }
    return readers;
  }
  std::vector<Port> ports = ports_named(chain, text, [](const Parameter& each) { return !is_result(each); });
  if (ports.empty()) {
    ports = ports_named(chain, text, can_start);
    std::erase_if(ports, [&](Port port) { return chain.binding(port).old_values == OldValues::kUnused; });
  }
  return {only_port(chain, ports, text, "input")};
}

void require_feed_fits(const Chain& chain, Port source, Port target) {
  const workloads::Array& given = chain.array(source);
  const workloads::Array& first = chain.array(target);
  const std::string origin = fmt::format("'{}'", chain.full_name(source));
  Parameter parameter = chain.binding(target).parameter;
  if (chain.link(source).has_open_length || chain.link(target).has_open_length) {
    throw ShapeError("a vout decides the length of one of them, but every round needs the same shapes");
  }
  require_type_fits(parameter, given.type, origin);
  parameter.rank = is_constant(parameter) ? 0 : parameter.rank;
  const Shape shape = shape_for(parameter, {given.type, given.shape}, chain.full_name(source));
  const bool needs_same_type = chain.steps[target.step].algorithm || is_result(parameter);
  if ((!is_constant(parameter) && squeezed(shape, 1) != squeezed(first.shape, 1)) ||
      (needs_same_type && given.type != first.type)) {
    throw ShapeError(fmt::format("{} is {} of {}, but '{}' starts as {} of {}", origin,
                                 shape_text(given.shape), to_string(given.type), chain.full_name(target),
                                 shape_text(first.shape), to_string(first.type)));
  }
}

void join_feed(Chain& chain, Port source, Port target) {
  if (chain.link(target).fed_by) {
    throw ArgumentError(fmt::format("'{}' is fed twice", chain.full_name(target)));
  }
  require_feed_fits(chain, source, target);
  chain.link(target).fed_by = source;
  chain.link(source).feeds.push_back(target);
}

void add_feed(Chain& chain, const std::string& feed) {
  const std::vector<std::string> ends = split(feed, ':');
  if (ends.size() != 2) {
    throw ArgumentError("it is not OUTPUT:INPUT, as in next:now");
  }
  const Port source = feed_source(chain, ends[0]);
  for (const Port target : feed_targets(chain, ends[1])) {
    join_feed(chain, source, target);
  }
}

/// An output that updates an input in place goes on doing so when that input is fed.
void feed_updated_outputs(Chain& chain) {
  for (const Port port : chain.ports()) {
    const Link& link = chain.link(port);
    if (link.updates && !link.fed_by) {
      if (const std::optional<Port> source = chain.link({port.step, *link.updates}).fed_by) {
        in_step(chain.steps[port.step].label, [&] { join_feed(chain, *source, port); });
      }
    }
  }
}

void require_counts_rounds(const Chain& chain, Port port) {
  workloads::Array last = chain.array(port);
  in_step(chain.steps[port.step].label, [&] { fill_constant(last, std::to_string(chain.rounds - 1)); });
}

void decide_when_steps_run(Chain& chain) {
  std::vector<Port> ports = chain.ports();
  for (const Port port : ports) {
    const Link& link = chain.link(port);
    const bool counts_rounds = chain.binding(port).reads == kRoundName;
    if (counts_rounds) {
      require_counts_rounds(chain, port);
    }
    if (counts_rounds || link.fed_by || !link.feeds.empty() ||
        (link.source && chain.steps[link.source->step].varies)) {
      chain.steps[port.step].varies = true;
    }
  }
  std::ranges::reverse(ports);
  for (const Port port : ports) {
    const Link& link = chain.link(port);
    const auto leads_on = [&](Port reader) { return chain.steps[reader.step].leads_to_feed; };
    if (!link.feeds.empty() || std::ranges::any_of(link.readers, leads_on)) {
      chain.steps[port.step].leads_to_feed = true;
    }
  }
}

void find_frames(Chain& chain, const ApplyRequest& request) {
  for (const Port port : chain.ports()) {
    const Binding& binding = chain.binding(port);
    if (!is_result(binding.parameter)) {
      continue;
    }
    if (last_number_sign(binding.file) != std::string::npos) {
      chain.link(port).has_frames = true;
      chain.rounds_per_frame = std::max<std::int64_t>(request.every, 1);
    } else if (binding.file.find('%') != std::string::npos) {
      print_note(fmt::format("'{}' is one file; frames are numbered where a name has #, as in frame###.png",
                             binding.file));
    }
  }
  if (request.every > 0 && chain.rounds_per_frame == 0) {
    throw ArgumentError("--every needs an output whose frames are numbered, as in frame###.png");
  }
  if (chain.rounds_per_frame > 0 && chain.rounds / chain.rounds_per_frame > kMostFrames) {
    throw ArgumentError(
        fmt::format("an output has at most {} frames; write fewer with --every", kMostFrames));
  }
}

}  // namespace

void plan_rounds(Chain& chain, const ApplyRequest& request) {
  if (request.rounds > 0) {
    chain.rounds = request.rounds;
    find_frames(chain, request);
  }
  for (const std::string& feed : request.feeds) {
    in_step("--feed " + feed, [&] { add_feed(chain, feed); });
  }
  feed_updated_outputs(chain);
  decide_when_steps_run(chain);
  if (chain.rounds > 1 && std::ranges::none_of(chain.steps, &ChainStep::varies)) {
    throw ArgumentError(fmt::format(
        "every round would be the same; add --feed OUTPUT:INPUT, or give a constant @{}", kRoundName));
  }
}

std::string file_after(const Chain& chain, Port result, std::int64_t done) {
  std::string file = chain.binding(result).file;
  if (chain.link(result).has_frames) {
    const std::size_t end = last_number_sign(file) + 1;
    const std::size_t begin = file.find_last_not_of('#', end - 1) + 1;
    file.replace(begin, end - begin, fmt::format("{:0{}}", done, end - begin));
  }
  return file;
}

}  // namespace runnel::tool
