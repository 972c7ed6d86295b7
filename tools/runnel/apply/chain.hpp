#pragma once

// What `runnel apply` is asked to run, checked and described apart from any device. One kernel is a chain of
// one step, and a chain without --steps has one round.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tools/runnel/apply/algorithms.hpp"
#include "tools/runnel/arguments/kernel_call.hpp"
#include "tools/runnel/commands.hpp"

namespace runnel::tool {

/// The stream name that stands for the number of rounds done.
inline constexpr const char* kRoundName = "round";

/// One parameter of one step.
struct Port {
  std::size_t step = 0;
  std::size_t parameter = 0;

  friend bool operator==(const Port&, const Port&) = default;
};

/// How one parameter is joined to the others.
struct Link {
  std::optional<Port> source{};  ///< The result that it takes or starts from.
  std::optional<Port> fed_by{};  ///< The same after the first round, of the round before.
  std::vector<Port> readers{};   ///< Those whose source it is.
  std::vector<Port> feeds{};     ///< Those that it feeds.
  /// A `vout` decides its length, which counts as 1 until then.
  bool has_open_length = false;
  /// An output that starts from what this input of its step takes, because they name one file or stream.
  std::optional<std::size_t> updates{};
  bool is_read_back = false;
  bool has_frames = false;
};

struct ChainStep {
  std::string label;  ///< For errors, as "step 2 (blur)". Empty in a chain of one.
  KernelCall call;
  std::optional<AlgorithmCall> algorithm;  ///< If set, `call` only holds its two streams.
  std::optional<Shape> shape;              ///< Of --shape.
  workloads::Problem problem{};            ///< With an array for each parameter.
  std::vector<Link> links{};               ///< One for each parameter.
  /// The input of open length that the step's shape comes from.
  std::optional<std::size_t> length_from{};
  bool varies = false;         ///< From round to round. Otherwise it runs in the first only.
  bool leads_to_feed = false;  ///< Otherwise it runs only in rounds whose results are read back.
};

struct Chain {
  std::vector<ChainStep> steps;
  std::int64_t rounds = 1;
  std::int64_t rounds_per_frame = 0;  ///< 0 if there are no frames.

  [[nodiscard]] const Binding& binding(Port port) const {
    return steps[port.step].call.bindings()[port.parameter];
  }
  [[nodiscard]] const workloads::Array& array(Port port) const {
    return steps[port.step].problem.arrays[port.parameter];
  }
  [[nodiscard]] const Link& link(Port port) const { return steps[port.step].links[port.parameter]; }
  [[nodiscard]] Link& link(Port port) { return steps[port.step].links[port.parameter]; }

  /// In the order of the steps and of their parameters.
  [[nodiscard]] std::vector<Port> ports() const;
  /// With the number of its step, as "2.r".
  [[nodiscard]] std::string full_name(Port port) const;
  /// How many rounds are done when results are next read back, after `done` of them.
  [[nodiscard]] std::int64_t next_readback(std::int64_t done) const;
  /// The results that are read back when `done` rounds are: frames, and after the last round all.
  [[nodiscard]] std::vector<Port> results_after(std::int64_t done) const;
};

/// Runs `work`, and starts the message of an Error that it throws with a step's label.
void in_step(const std::string& label, const std::function<void()>& work);

}  // namespace runnel::tool
