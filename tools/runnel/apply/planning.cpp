// Names are bound in every step before any file is read. Then each step in turn gets its types and shapes
// from its files and from the steps before it.

#include "tools/runnel/apply/planning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "tools/runnel/apply/file_checks.hpp"
#include "tools/runnel/apply/fitting.hpp"
#include "tools/runnel/apply/outputs.hpp"
#include "tools/runnel/apply/rounds.hpp"
#include "tools/runnel/arguments/values.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

KernelCall bind_algorithm(const AlgorithmCall& algorithm, const StepRequest& request, MayOmit may_omit) {
  KernelCall call(algorithm.signature(), request.words, may_omit);
  const bool has_shape = call.bindings().back().shape.has_value();
  if (request.resize || !request.starts.empty() || has_shape) {
    throw ArgumentError(
        "a ready algorithm makes its whole result, so 'r' takes no shape, --start or --resize");
  }
  return call;
}

KernelCall bind_kernel(const std::optional<KernelFile>& file, const StepRequest& request, MayOmit may_omit) {
  if (!file) {
    throw ArgumentError(
        fmt::format("the kernel's file must come before '{}'; the ready algorithms, which "
                    "need none, are {}",
                    request.words.empty() ? request.kernel : request.words.front(), algorithm_names()));
  }
  try {
    KernelCall call(*file, request.kernel, request.words, may_omit);
    call.allow_resizing(request.resize);
    for (const std::string& start : request.starts) {
      call.bind_start(start);
    }
    return call;
  } catch (const ArgumentError& error) {
    if (request.kernel.empty() || file->defines(request.kernel)) {
      throw;
    }
    throw ArgumentError(fmt::format("{}. The ready algorithms are {}", error.what(), algorithm_names()));
  }
}

/// The file's own kernel hides an algorithm of its name.
ChainStep bind_step(const std::optional<KernelFile>& file, StepRequest request, MayOmit may_omit) {
  const std::optional<AlgorithmCall> algorithm = file && file->defines(request.kernel)
                                                     ? std::nullopt
                                                     : AlgorithmCall::find(request.kernel, request.words);
  ChainStep step{.call = algorithm ? bind_algorithm(*algorithm, request, may_omit)
                                   : bind_kernel(file, request, may_omit),
                 .algorithm = algorithm,
                 .shape = request.shape.empty() ? std::nullopt : std::optional(parse_shape(request.shape))};
  step.links.resize(step.call.bindings().size());
  return step;
}

std::vector<ChainStep> bind_steps(const ApplyRequest& request) {
  std::vector<StepRequest> requests = request.steps;
  std::optional<KernelFile> file;
  if (std::vector<std::string>& words = requests.front().words; !words.empty() && !is_assignment(words[0])) {
    file.emplace(words[0], request.source);
    words.erase(words.begin());
  }
  const MayOmit may_omit = request.compare || request.dry_run ? MayOmit::kOutputs : MayOmit::kReductions;
  std::vector<ChainStep> steps;
  for (const StepRequest& each : requests) {
    const std::string name = each.kernel.empty() ? "" : fmt::format(" ({})", each.kernel);
    const std::string label = requests.size() == 1 ? "" : fmt::format("step {}{}", steps.size() + 1, name);
    in_step(label, [&] { steps.push_back(bind_step(file, each, may_omit)); });
    steps.back().label = label;
  }
  return steps;
}

/// Joins each @NAME to the last result before it that has that name.
class NameLinker {
 public:
  explicit NameLinker(Chain& chain) : chain_(chain) {}

  void link_step(std::size_t step) {
    const std::span<Binding> bindings = chain_.steps[step].call.bindings();
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      start_if_named_again(bindings, i, chain_.link({step, i}));
      if (!bindings[i].reads.empty()) {
        link_reader({step, i});
      }
    }
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      if (!bindings[i].writes.empty()) {
        define(bindings[i].writes, {step, i});
      }
    }
  }

 private:
  /// An output that is given an earlier stream's name updates that stream.
  void start_if_named_again(std::span<Binding> bindings, std::size_t index, Link& link) const {
    Binding& output = bindings[index];
    if (output.old_values == OldValues::kUnused || !writers_.contains(output.writes) ||
        !output.reads.empty() || !output.start_file.empty()) {
      return;
    }
    output.reads = output.writes;
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      if (!is_result(bindings[i].parameter) && bindings[i].reads == output.reads) {
        link.updates = i;
      }
    }
  }

  void link_reader(Port reader) {
    const Binding& binding = chain_.binding(reader);
    if (binding.reads == kRoundName) {
      if (binding.parameter.kind != ParameterKind::kConstant) {
        throw ArgumentError(
            fmt::format("'{}' is no constant, so it cannot take @{}", binding.parameter.name, kRoundName));
      }
      return;
    }
    const auto writer = writers_.find(binding.reads);
    if (writer == writers_.end()) {
      std::vector<std::string> known;
      for (const auto& entry : writers_) {
        known.push_back('@' + entry.first);
      }
      throw ArgumentError(fmt::format("'{}' takes @{}, which no earlier step writes{}{}",
                                      binding.parameter.name, binding.reads,
                                      known.empty() ? "" : "; there is ", join(known, ", ")));
    }
    chain_.link(reader).source = writer->second;
    chain_.link(writer->second).readers.push_back(reader);
  }

  void define(const std::string& name, Port writer) {
    if (name == kRoundName) {
      throw ArgumentError(fmt::format("@{} counts the rounds; give the result another name", name));
    }
    if (const auto earlier = writers_.find(name);
        earlier != writers_.end() && earlier->second.step == writer.step) {
      throw ArgumentError(fmt::format("'{}' and '{}' would both write @{}",
                                      chain_.binding(earlier->second).parameter.name,
                                      chain_.binding(writer).parameter.name, name));
    }
    writers_[name] = writer;
  }

  Chain& chain_;
  std::map<std::string, Port> writers_;
};

/// Gives each reader of a named stream the description that a file of that stream would give it.
void describe_named_streams(Chain& chain, std::size_t index) {
  ChainStep& step = chain.steps[index];
  for (std::size_t i = 0; i < step.links.size(); ++i) {
    if (const std::optional<Port> source = step.links[i].source) {
      Binding& binding = step.call.bindings()[i];
      FileData data = describe_result(chain, *source);
      require_type_fits(binding.parameter, data.type, '@' + binding.reads);
      step.links[i].has_open_length = chain.link(*source).has_open_length;
      if (!step.links[i].has_open_length || !is_constant(binding.parameter)) {
        data.shape = shape_for(binding.parameter, data, '@' + binding.reads);
      }
      binding.data = std::move(data);
    }
  }
}

Shape default_shape(const ChainStep& step) {
  if (step.shape) {
    return *step.shape;
  }
  if (const std::optional<Shape> shape = step.call.input_shape(/*files_only=*/false)) {
    return *shape;
  }
  for (const Binding& binding : step.call.bindings()) {
    if (binding.data && is_result(binding.parameter)) {
      return binding.data->shape;
    }
    if (binding.shape && binding.parameter.kind != ParameterKind::kReduce) {
      return *binding.shape;
    }
  }
  throw ArgumentError("no input gives the outputs a shape; add --shape ROWSxCOLUMNS");
}

/// The input of open length that gives the step its shape, if one does. A stream comes before a gather array.
std::optional<std::size_t> open_input_of(const ChainStep& step, const Shape& shape) {
  const std::span<const Binding> bindings = step.call.bindings();
  const bool has_streams = std::ranges::any_of(bindings, [](const Binding& binding) {
    return is_input_stream(binding.parameter) && (binding.data || binding.shape);
  });
  for (std::size_t i = 0; !step.shape && shape == Shape(1) && i < bindings.size(); ++i) {
    const Parameter& parameter = bindings[i].parameter;
    if (step.links[i].has_open_length &&
        (has_streams ? is_input_stream(parameter) : parameter.kind == ParameterKind::kGather)) {
      return i;
    }
  }
  return std::nullopt;
}

void note_open_lengths(ChainStep& step, const Shape& shape) {
  step.length_from = open_input_of(step, shape);
  const bool follows = step.length_from && (!step.algorithm || step.algorithm->follows_length());
  for (std::size_t i = 0; i < step.links.size(); ++i) {
    const Binding& binding = step.call.bindings()[i];
    const bool takes_steps_shape = follows && !binding.shape && !binding.data;
    if (binding.parameter.kind == ParameterKind::kVout ||
        (takes_steps_shape && can_start(binding.parameter))) {
      step.links[i].has_open_length = true;
    } else if (takes_steps_shape && !binding.range.empty()) {
      throw ArgumentError(fmt::format("a vout decides this step's length, so the range of '{}' needs a shape",
                                      binding.parameter.name));
    }
  }
}

void describe_algorithm_result(ChainStep& step, const AlgorithmCall& algorithm) {
  const std::optional<FileData>& data = step.call.bindings().front().data;
  const workloads::Array& x = step.problem.arrays.front();
  if (data && !data->stored_names.empty() && step.call.signature().parameters[0].type.components.empty()) {
    throw ArgumentError(
        "'x' holds records, whose names would be lost; read them with a kernel, or as T=TYPE");
  }
  if (step.shape && step.shape != x.shape) {
    throw ShapeError(
        fmt::format("'x' is {}, and --shape cannot change that for a ready algorithm", shape_text(x.shape)));
  }
  const io::Array result =
      algorithm.result_for({.type = x.type, .shape = x.shape, .complex = data && data->complex});
  step.problem.arrays.back().type = result.type;
  step.problem.arrays.back().shape = result.shape;
  step.call.bindings().back().is_complex = result.complex;
}

void shape_step(Chain& chain, std::size_t index) {
  ChainStep& step = chain.steps[index];
  step.call.read_files();
  describe_named_streams(chain, index);
  start_outputs(chain, index);
  const Shape shape = default_shape(step);
  step.problem = step.call.problem(shape);
  note_open_lengths(step, shape);
  if (step.algorithm) {
    describe_algorithm_result(step, *step.algorithm);
  } else {
    require_shapes_fit(step);
  }
  for (Binding& binding : step.call.bindings()) {
    if (binding.data && !is_result(binding.parameter) &&
        !is_replaced(chain, binding)) {  // The problem has a copy.
      binding.data->bytes = std::vector<std::byte>();
    }
  }
}

/// `measures` says that the results need go nowhere. Those of a step that no other reads are then read back.
void choose_results(Chain& chain, std::size_t index, bool measures) {
  ChainStep& step = chain.steps[index];
  bool is_used = false;
  bool is_fed_on = false;
  for (std::size_t i = 0; i < step.links.size(); ++i) {
    const Binding& binding = step.call.bindings()[i];
    Link& link = step.links[i];
    link.is_read_back = is_result(binding.parameter) &&
                        (binding.writes.empty() || binding.is_printed || !binding.file.empty());
    is_used = is_used || link.is_read_back || !link.readers.empty();
    is_fed_on = is_fed_on || !link.feeds.empty();
  }
  if (!is_used && measures) {
    for (std::size_t i = 0; i < step.links.size(); ++i) {
      step.links[i].is_read_back = is_result(step.call.bindings()[i].parameter);
    }
  } else if (!is_used && !is_fed_on) {
    throw ArgumentError(
        "its results go nowhere: no later step reads them, and none is saved or printed. To save a named "
        "stream, write @NAME:FILE");
  }
}

}  // namespace

Chain plan_chain(const ApplyRequest& request) {
  Chain chain{bind_steps(request)};
  const auto for_each_step = [&chain](const auto& work) {
    for (std::size_t step = 0; step < chain.steps.size(); ++step) {
      in_step(chain.steps[step].label, [&] { work(step); });
    }
  };
  NameLinker linker(chain);
  for_each_step([&](std::size_t step) { linker.link_step(step); });
  check_input_files(chain, request.dry_run);
  for_each_step([&](std::size_t step) { shape_step(chain, step); });
  plan_rounds(chain, request);
  for_each_step([&](std::size_t step) { choose_results(chain, step, request.compare || request.dry_run); });
  if (chain.results_after(chain.rounds).empty()) {
    throw ArgumentError("no result is saved or printed; to save a named stream, write @NAME:FILE");
  }
  check_output_files(chain, request.dry_run);
  return chain;
}

}  // namespace runnel::tool
