#include "tools/runnel/bench/shaders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <runnel/shader.hpp>

#include "backends/gl/raw/source.hpp"
#include "runtime/language/source/source.hpp"
#include "runtime/measure/instruments.hpp"
#include "runtime/stream/numbers.hpp"
#include "runtime/support/files.hpp"
#include "tools/runnel/arguments/kernel_call.hpp"
#include "tools/runnel/arguments/values.hpp"
#include "tools/runnel/bench/timing.hpp"
#include "tools/runnel/source.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

using ShaderKind = ShaderParameter::Kind;

bool is_shader_file(const std::string& word) { return gl::stage_of_file(word).has_value(); }

/// A shader, and the name under which each of its parameters gets its value or has its result compared.
struct Rival {
  Shader shader;
  std::map<std::string, std::string> input_names{};
  std::vector<std::string> results{};  ///< In the order of the first rival's.
};

bool takes_data(const ShaderParameter& parameter) {
  return parameter.kind != ShaderKind::kUniform && parameter.required &&
         (parameter.read || !parameter.written);
}

std::vector<std::string> names_where(const Shader& shader, bool (*holds)(const ShaderParameter&)) {
  std::vector<std::string> names;
  for (const ShaderParameter& parameter : shader.parameters()) {
    if (holds(parameter)) {
      names.push_back(parameter.name);
    }
  }
  return names;
}

/// For each of `first`, the same name in `second`, or else the next one that `first` lacks; "" if the
/// names that are left over differ in number.
std::vector<std::string> partners(const std::vector<std::string>& first,
                                  const std::vector<std::string>& second) {
  std::deque<std::string> spare(second.begin(), second.end());
  std::erase_if(spare, [&](const std::string& name) { return std::ranges::count(first, name) > 0; });
  std::vector<std::string> found = first;
  for (std::string& name : found) {
    if (std::ranges::count(second, name) > 0) {
      continue;
    }
    if (first.size() != second.size()) {
      name.clear();
      continue;
    }
    print_note(fmt::format("'{}' is taken to be the first shader's '{}'", spare.front(), name));
    name = spare.front();
    spare.pop_front();
  }
  return found;
}

Rival make_rival(Shader shader, const Shader& first) {
  Rival rival{std::move(shader)};
  for (const ShaderParameter& parameter : rival.shader.parameters()) {
    rival.input_names[parameter.name] = parameter.name;
  }
  const std::vector<std::string> inputs = names_where(first, takes_data);
  for (std::size_t at = 0;
       const std::string& partner : partners(inputs, names_where(rival.shader, takes_data))) {
    rival.input_names[partner] = inputs[at++];
  }
  const auto is_written = [](const ShaderParameter& parameter) { return parameter.written; };
  const std::vector<std::string> wanted = names_where(first, is_written);
  const std::vector<std::string> written = names_where(rival.shader, is_written);
  if (wanted.size() != written.size()) {
    throw ArgumentError(fmt::format("the results cannot be compared: '{}' writes {}, and '{}' writes {}",
                                    first.name(), join(wanted, ", "), rival.shader.name(),
                                    join(written, ", ")));
  }
  rival.results = partners(wanted, written);
  return rival;
}

Parameter as_kernel_parameter(const ShaderParameter& parameter, const std::string& name) {
  Parameter result{.name = name, .type = aligned_layout(parameter.type.components)};
  if (parameter.kind == ShaderKind::kUniform) {
    result.kind = parameter.length > 1 ? ParameterKind::kConstantArray : ParameterKind::kConstant;
    result.extents = parameter.length > 1 ? Shape(parameter.length) : Shape();
  } else {
    result.rank = parameter.rank == 2 ? 0 : parameter.rank;
    result.kind = !takes_data(parameter) ? ParameterKind::kOutput
                  : result.rank > 0      ? ParameterKind::kGather
                                         : ParameterKind::kInput;
  }
  return result;
}

/// One kernel that takes what all the shaders do. Adds words for the arrays whose length a shader fixes.
Signature joint_signature(const std::vector<Rival>& rivals, std::vector<std::string>& words) {
  Signature signature{.name = "shaders"};
  for (const Rival& rival : rivals) {
    for (const ShaderParameter& parameter : rival.shader.parameters()) {
      const std::string& name = rival.input_names.at(parameter.name);
      const bool given =
          std::ranges::any_of(words, [&](const std::string& word) { return word.starts_with(name + '='); });
      if (!parameter.required && !given) {
        continue;
      }
      const Parameter wanted = as_kernel_parameter(parameter, name);
      if (const auto known = std::ranges::find(signature.parameters, name, &Parameter::name);
          known == signature.parameters.end()) {
        signature.parameters.push_back(wanted);
      } else if (parameter.kind != ShaderKind::kUniform && parameter.kind != ShaderKind::kSampler) {
        known->type = wanted.type;  // A sampler takes any number of channels.
      }
      if (parameter.kind == ShaderKind::kBuffer && parameter.length > 0 && !given) {
        words.push_back(fmt::format("{}={}", name, parameter.length));
      }
    }
  }
  return signature;
}

/// A rival's streams on a device. The problem must outlive it.
class ShaderInstance {
 public:
  ShaderInstance(const Device& device, const Rival& rival, const workloads::Problem& problem)
      : rival_(rival), shader_(rival.shader) {
    const ShaderParameter* largest = nullptr;
    for (const ShaderParameter& parameter : rival.shader.parameters()) {
      const auto array =
          std::ranges::find(problem.arrays, rival.input_names.at(parameter.name), &workloads::Array::name);
      if (array == problem.arrays.end()) {
        continue;
      }
      if (array->role == workloads::Role::kConstant) {
        arguments_.emplace_back(parameter.name,
                                Argument::values(array->type, array->bytes.data(), array->count()));
        continue;
      }
      const AnyStream& stream = streams_[parameter.name] = device.stream(array->type, array->shape);
      arguments_.emplace_back(parameter.name, stream);
      if (takes_data(parameter) && !array->bytes.empty()) {
        stream.upload_bytes(array->bytes.data());
      }
      bytes += array->size_bytes();
      if (largest == nullptr || std::pair(stream.size(), parameter.written) >
                                    std::pair(streams_[largest->name].size(), largest->written)) {
        largest = &parameter;
      }
    }
    // A compute shader that writes less than it reads, as a histogram does, runs over what it reads.
    if (largest != nullptr && !largest->written && shader_.stage() == ShaderStage::kCompute) {
      const AnyStream& stream = streams_[largest->name];
      shader_ = shader_.over(largest->kind == ShaderKind::kBuffer ? Shape(stream.size()) : stream.shape());
    }
  }

  void run() const { shader_.call(arguments_); }

  [[nodiscard]] std::vector<workloads::Array> download() const {
    std::vector<workloads::Array> arrays;
    for (const std::string& name : rival_.results) {
      const AnyStream& stream = streams_.at(name);
      workloads::Array& array = arrays.emplace_back(
          workloads::Array{name, workloads::Role::kOutput, stream.type(), stream.shape()});
      array.bytes.resize(array.size_bytes());
      stream.download_bytes(array.bytes.data());
    }
    return arrays;
  }

  std::size_t bytes = 0;

 private:
  const Rival& rival_;
  Shader shader_;
  std::map<std::string, AnyStream> streams_;
  std::vector<ShaderArgument> arguments_;
};

void check_results(const std::vector<workloads::Array>& reference,
                   const std::vector<workloads::Array>& results, double share, Entry& entry) {
  for (std::size_t at = 0; at < results.size(); ++at) {
    if (results[at].type != reference[at].type || results[at].count() != reference[at].count()) {
      throw ArgumentError(
          fmt::format("the results cannot be compared: '{}' is {} of {}, and '{}' is {} of {}",
                      reference[at].name, shape_text(reference[at].shape), to_string(reference[at].type),
                      results[at].name, shape_text(results[at].shape), to_string(results[at].type)));
    }
  }
  note_difference(entry, workloads::compare(reference, results), share);
}

Case race(const Device& device, const std::vector<Rival>& rivals, const workloads::Problem& problem,
          const Shape& shape, const BenchRequest& request, const Report& report) {
  Case result{"shaders", shape_text(shape), workloads::count_of(shape)};
  std::vector<Contender> contenders;
  std::vector<workloads::Array> reference;
  for (const Rival& rival : rivals) {
    Entry& entry = result.entries.emplace_back(
        Entry{.backend = rival.shader.stage() == ShaderStage::kFragment ? "fragment" : "compute",
              .storage = "raw",
              .schedule = rival.shader.name()});
    std::shared_ptr<ShaderInstance> instance;
    entry.upload = seconds_of([&] {
      instance = std::make_shared<ShaderInstance>(device, rival, problem);
      device.finish();
    });
    entry.compile = seconds_of([&] {
      instance->run();
      device.finish();
    });
    const std::vector<workloads::Array> results = instance->download();
    reference = reference.empty() ? results : reference;
    check_results(reference, results, request.allow_differing / 100, entry);
    instance->run();
    device.finish();
    entry.readback = seconds_of([&] { static_cast<void>(instance->download()); });
    result.bytes = std::max(result.bytes, instance->bytes);
    contenders.push_back({[instance] { instance->run(); }, device});
  }
  time_entries(result, contenders, report, request.seconds);
  return result;
}

bool print_outcome(const Case& result) {
  std::vector<Entry> field = result.entries;
  std::ranges::stable_sort(field, {}, [](const Entry& entry) { return entry.kernel.median; });
  if (!std::ranges::all_of(field, &Entry::agrees)) {
    fmt::print("  The results differ.\n");
    return false;
  }
  if (field.size() > 1 && clearly_faster(field[0].kernel, field[1].kernel)) {
    fmt::print("  The results agree. {} is {:.2f} times as fast as {}.\n", field[0].schedule,
               field[1].kernel.median / field[0].kernel.median, field[1].schedule);
  } else if (field.size() > 1) {
    fmt::print("  The results agree. No winner: the times are within the noise.\n");
  }
  return true;
}

}  // namespace

bool names_shaders(const SubjectRequest& request) {
  return std::ranges::any_of(request.words, is_shader_file);
}

bool compare_shaders(const BenchRequest& request, Report& report) {
  const SubjectRequest& subject = request.subject;
  if (request.tune || !subject.kernel.empty() || !request.backends.empty() || !request.storages.empty()) {
    throw ArgumentError(
        "a raw shader decides its own stage and storage, so --tune, --kernel, --backend and --storage do not "
        "apply");
  }
  std::vector<Rival> rivals;
  std::vector<std::string> words;
  for (const std::string& word : subject.words) {
    if (!is_shader_file(word)) {
      words.push_back(word);
      continue;
    }
    const Shader shader = compile_shader_file(word, subject.source);
    print_diagnostics(shader.warnings());
    rivals.push_back(make_rival(shader, rivals.empty() ? shader : rivals[0].shader));
    report.shaders["shaders"][word] = language::normalize_source(word, read_file(word));
  }
  const Signature signature = joint_signature(rivals, words);
  KernelCall call(signature, words, MayOmit::kAnything);
  call.read_files();
  std::vector<Shape> shapes(subject.shapes.size());
  std::ranges::transform(subject.shapes, shapes.begin(), parse_shape);
  if (shapes.empty()) {
    shapes.push_back(call.input_shape(/*files_only=*/true).value_or(Shape(1024, 1024)));
  }

  const bool computes = std::ranges::any_of(
      rivals, [](const Rival& rival) { return rival.shader.stage() == ShaderStage::kCompute; });
  const Device device =
      Device::open({.backend = computes ? Backend::kCompute : Backend::kFragment, .cache_dir = ""});
  const DeviceInfo& info = device.info();
  report.devices.push_back({info.name, info.driver, info.api, info.software, copy_bandwidth_of(device)});
  print_devices(report);
  bool agreed = true;
  for (const Shape& shape : shapes) {
    print_case(report.cases.emplace_back(race(device, rivals, call.problem(shape), shape, request, report)));
    agreed = print_outcome(report.cases.back()) && agreed;
  }
  report.crossovers = find_crossovers(report.cases);
  return agreed;
}

}  // namespace runnel::tool
