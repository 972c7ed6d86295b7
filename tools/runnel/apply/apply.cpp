// `runnel apply`: one kernel, run once on files.

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <map>
#include <runnel/print.hpp>
#include <sstream>

#include "runtime/backend/settings.hpp"
#include "runtime/io/encode.hpp"
#include "runtime/support/output_files.hpp"
#include "tools/runnel/apply/outputs.hpp"
#include "tools/runnel/apply/results.hpp"
#include "tools/runnel/arguments/kernel_call.hpp"
#include "tools/runnel/arguments/values.hpp"
#include "tools/runnel/commands.hpp"
#include "tools/support/file_names.hpp"

namespace runnel::tool {
namespace {

using workloads::Problem;

Shape default_shape(const KernelCall& call, const std::optional<Shape>& option) {
  if (option) {
    return *option;
  }
  if (const std::optional<Shape> shape = call.input_shape(/*files_only=*/false)) {
    return *shape;
  }
  for (const Binding& binding : call.bindings()) {
    if (binding.data && is_result(binding.parameter)) {
      return binding.data->shape;
    }
    if (binding.shape && binding.parameter.kind != ParameterKind::kReduce) {
      return *binding.shape;
    }
  }
  throw ArgumentError("no input gives the outputs a shape; add --shape ROWSxCOLUMNS");
}

/// Found out now, and not after the kernel has run.
void check_outputs(const KernelCall& call, const Problem& problem) {
  std::map<std::string, std::string> writers;
  for (const Binding& binding : call.bindings()) {
    if (!is_result(binding.parameter) || binding.file.empty()) {
      continue;
    }
    const workloads::Array& array = problem[binding.parameter.name];
    protect_source(binding.file);
    io::require_savable(binding.file, array.type,
                        array.role == workloads::Role::kPushed ? Shape(array.count()) : array.shape);
    if (const auto [writer, first] = writers.emplace(writable_target(binding.file), array.name); !first) {
      throw ArgumentError(
          fmt::format("'{}' and '{}' would both write '{}'", writer->second, array.name, binding.file));
    }
  }
}

Outcome run_on(const DeviceOptions& options, const Problem& problem) {
  workloads::Instance instance(Device::open(options), problem);
  instance.upload();
  instance.run();
  instance.device().finish();
  return {instance.device(), instance.download()};
}

/// The backend that is asked for comes first, and has to work. Otherwise the CPU leads.
std::vector<Outcome> run_everywhere(const DeviceOptions& options, const Problem& problem) {
  const Backend chosen = resolve_settings(options).backend;
  std::vector<Backend> backends = {Backend::kCpu, Backend::kFragment, Backend::kCompute};
  std::stable_partition(backends.begin(), backends.end(),
                        [chosen](Backend backend) { return backend == chosen; });
  std::vector<Outcome> outcomes;
  for (const Backend backend : backends) {
    DeviceOptions each = options;
    each.backend = backend;
    if (backend == Backend::kCpu) {
      each.device.emplace();  // RUNNEL_DEVICE and RUNNEL_STORAGE are for the other two.
      each.storage = Storage::kAuto;
    }
    try {
      outcomes.push_back(run_on(each, problem));
    } catch (const ArgumentError&) {
      throw;
    } catch (const Error& error) {
      if (backend == chosen) {
        throw;
      }
      print_note(fmt::format("{} is left out: {}", to_string(backend), error.what()));
    }
  }
  if (outcomes.size() < 2) {
    throw Error("fewer than two backends could run the kernel, so there is nothing to compare");
  }
  return outcomes;
}

std::string result_text(const Device& device, const workloads::Array& result) {
  if (result.role == workloads::Role::kVariable) {
    return element_text(result.type, result.bytes.data());
  }
  const AnyStream stream = device.stream(result.type, result.shape);
  stream.upload_bytes(result.bytes.data());
  std::ostringstream text;
  text << stream;
  return text.str();
}

/// Names and contents.
using EncodedFiles = std::vector<std::pair<std::string, std::string>>;

const Binding& binding_of(const KernelCall& call, const workloads::Array& result) {
  return *std::ranges::find_if(call.bindings(),
                               [&](const Binding& binding) { return binding.parameter.name == result.name; });
}

EncodedFiles encode_results(const KernelCall& call, const Outcome& outcome, int bits) {
  EncodedFiles files;
  for (const workloads::Array& result : outcome.results) {
    if (const Binding& output = binding_of(call, result); !output.file.empty()) {
      files.emplace_back(output.file, encode_output(call, output, result, bits));
    }
  }
  return files;
}

void print_results(const KernelCall& call, const std::vector<Outcome>& outcomes) {
  std::vector<const workloads::Array*> shown;
  for (const workloads::Array& result : outcomes.front().results) {
    const Binding& binding = binding_of(call, result);
    if (result.role == workloads::Role::kVariable || (binding.file.empty() && !binding.text.empty())) {
      shown.push_back(&result);
    }
  }
  for (const workloads::Array* result : shown) {
    fmt::print("{}{}\n", shown.size() > 1 ? result->name + ":\n" : "",
               result_text(outcomes.front().device, *result));
  }
  fmt::print("{}", differences_text(outcomes));
  if (std::fflush(stdout) != 0) {
    throw Error("cannot write to standard output");
  }
}

void write_together(EncodedFiles&& encoded) {
  // A limit on file sizes or a closed pipe is then an error, which cleans up, and not the end.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  OutputFiles files;
  for (auto& [name, contents] : encoded) {
    files.add(name, std::move(contents));
  }
  files.commit();
}

}  // namespace

int apply(const ApplyRequest& request) {
  KernelCall call(request.words, request.source, request.kernel,
                  request.compare ? MayOmit::kOutputs : MayOmit::kReductions);
  call.allow_resizing(request.resize);
  const std::optional<Shape> shape =
      request.shape.empty() ? std::nullopt : std::optional(parse_shape(request.shape));
  start_outputs(call, request.starts, shape);
  const Problem problem = call.problem(default_shape(call, shape));
  check_outputs(call, problem);

  const std::vector<Outcome> outcomes = request.compare ? run_everywhere(request.device, problem)
                                                        : std::vector{run_on(request.device, problem)};
  // In this order, whatever fails does so before a file has changed.
  EncodedFiles files = encode_results(call, outcomes.front(), request.bits);
  print_results(call, outcomes);
  if (!agree(outcomes, request.allow_differing / 100)) {
    throw Error(
        fmt::format("the backends' results differ{}. If rounding decides a branch in the kernel, "
                    "--allow-differing accepts a share of such numbers",
                    files.empty() ? "" : ", so no file is written"));
  }
  write_together(std::move(files));
  return 0;
}

}  // namespace runnel::tool
