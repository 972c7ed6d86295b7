#include "tools/runnel/arguments/kernel_call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "runtime/ir/analysis/old_values.hpp"
#include "runtime/ir/analysis/ownership.hpp"
#include "runtime/support/text.hpp"
#include "tools/runnel/arguments/values.hpp"
#include "tools/runnel/source.hpp"
#include "tools/support/file_names.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

using enum ParameterKind;
using workloads::Array;
using workloads::Role;

bool is_made_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

/// Shapes and ranges hold only what numbers do, and a file's name nearly always holds more.
bool is_shape_or_range(const std::string& text) {
  return is_made_of(text, "0123456789+-.,:eExXfF") && text.find_first_of("0123456789") != std::string::npos;
}

/// Fills in the parts of a value: "FILE", "SHAPE:FILE", "SHAPE", "RANGE" or "SHAPE:RANGE".
void split_value(Binding& binding) {
  const Parameter& parameter = binding.parameter;
  const std::string& text = binding.text;
  std::error_code unknown;
  if (is_constant(parameter)) {
    const bool numbers = is_shape_or_range(text) || lower_case(text) == "true" || lower_case(text) == "false";
    const bool array = ending_of(text) == ".npy" || lower_case(text).find(".npz") != std::string::npos;
    if (!numbers && (array || std::filesystem::exists(with_home(text), unknown))) {
      binding.file = with_home(text);
    }
  } else if (is_shape_or_range(text)) {
    for (const std::string& part : split(text, ':')) {
      if (part.find("..") == std::string::npos) {
        binding.shape = parse_shape(part);
      } else if (is_result(parameter)) {
        throw ArgumentError(
            fmt::format("'{}' is an output, so it takes a shape but no range", parameter.name));
      } else {
        binding.range = part;
      }
    }
  } else {
    std::string file = text;
    const std::size_t colon = text.find(':');
    if (is_result(parameter) && colon != std::string::npos &&
        is_made_of(text.substr(0, colon), "0123456789xX")) {
      binding.shape = parse_shape(text.substr(0, colon));
      file = text.substr(colon + 1);
    }
    binding.file = is_result(parameter) && file == "-" ? "" : with_home(file);
  }
  if (binding.shape && parameter.kind == kVout) {
    throw ArgumentError(fmt::format("'{}' is a vout, so the kernel decides its length", parameter.name));
  }
}

OldValues old_values_of(const ir::Kernel& kernel, std::int32_t slot) {
  const ParameterKind kind = kernel.parameters()[slot].kind;
  if (kind != kOutput && kind != kScatter) {
    return OldValues::kUnused;
  }
  if (ir::uses_old_values(kernel, slot)) {
    return OldValues::kRead;
  }
  const bool keeps =
      kind == kScatter || kernel.contains(ir::Op::kInput, slot) || kernel.contains(ir::Op::kDiscard);
  return keeps ? OldValues::kKept : OldValues::kUnused;
}

/// As NumPy broadcasts: last axis to last axis, where an extent of 1 gives way.
std::optional<Shape> broadcast_together(const Shape& a, const Shape& b, bool resize) {
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  const Shape& longer = a.rank() < b.rank() ? b : a;
  std::vector<std::int64_t> extents(longer.begin(), longer.end());
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    std::int64_t& extent = extents[axis + longer.rank() - shorter.rank()];
    if (extent == 1 || (resize && shorter[axis] > extent)) {
      extent = shorter[axis];
    } else if (extent != shorter[axis] && shorter[axis] != 1 && !resize) {
      return std::nullopt;
    }
  }
  return Shape(extents);
}

Array make_constant(const Binding& binding) {
  const Parameter& parameter = binding.parameter;
  Array array{parameter.name, Role::kConstant, parameter.type, parameter.extents};
  if (binding.data) {
    array.bytes = binding.data->bytes;
  } else {
    fill_constant(array, binding.text);
  }
  return array;
}

Array make_stream(const Binding& binding, const Shape& shape, workloads::Noise& noise) {
  const Parameter& parameter = binding.parameter;
  if (binding.data) {
    const Role role = is_result(parameter) ? Role::kOutput : Role::kInput;
    return {parameter.name, role, binding.data->type, binding.data->shape, binding.data->bytes};
  }
  if (parameter.kind == kReduce && !binding.shape) {
    return {parameter.name, Role::kVariable, parameter.type, {1}};
  }
  if (parameter.kind == kVout) {
    return {parameter.name, Role::kPushed, parameter.type, shape};
  }
  Array array{parameter.name, is_result(parameter) ? Role::kOutput : Role::kInput, parameter.type, shape};
  array.shape = binding.shape.value_or(parameter.rank == 1 ? Shape(array.count()) : shape);
  if (parameter.rank > 0 && parameter.rank != array.shape.rank()) {
    throw ArgumentError(fmt::format("'{0}' has {1} axes; give its shape as {0}=SHAPE{2}", array.name,
                                    parameter.rank, binding.file.empty() ? "" : ':' + binding.file));
  }
  if (parameter.kind == kIterator && !binding.range.empty()) {
    make_iterator(array, binding.range);
  } else if (!is_result(parameter)) {
    fill_with_noise(array, binding.range, noise);
  }
  return array;
}

}  // namespace

bool is_constant(const Parameter& parameter) {
  return parameter.kind == kConstant || parameter.kind == kConstantArray;
}

bool is_result(const Parameter& parameter) {
  return parameter.kind == kOutput || parameter.kind == kScatter || parameter.kind == kReduce ||
         parameter.kind == kVout;
}

KernelCall::KernelCall(const std::vector<std::string>& words, const CompileOptions& source,
                       const std::string& kernel, MayOmit may_omit) {
  const std::string& file = words.front();
  if (std::error_code unknown;
      file.find('=') != std::string::npos && !std::filesystem::exists(file, unknown)) {
    throw ArgumentError(fmt::format("the kernel's file must come before '{}'", file));
  }
  const language::Unit unit = load_unit(file, source);
  note_sources(file, unit.included_files);
  const ir::Kernel& code = find_kernel(unit, file, kernel);
  signature_ = code.signature;
  const std::vector<std::vector<std::string>> names = number_names(unit, signature_);
  for (std::int32_t slot = 0; slot < std::ssize(names); ++slot) {
    const Parameter& parameter = signature_.parameters[slot];
    bindings_.push_back(
        {.parameter = parameter, .names = names[slot], .old_values = old_values_of(code, slot)});
  }
  writes_own_position_ = ir::writes_only_own_position(code);
  const auto shown_already = [](const std::string&) {};
  module_ =
      runnel::compile(unit.kernel_text, {.name = file, .dialect = source.dialect, .warn = shown_already});
  bind_all(std::span(words).subspan(1), may_omit);
}

KernelCall::KernelCall(Signature signature, const std::vector<std::string>& words, MayOmit may_omit)
    : signature_(std::move(signature)) {
  for (const Parameter& parameter : signature_.parameters) {
    bindings_.push_back({parameter});
  }
  bind_all(words, may_omit);
}

void KernelCall::bind_all(std::span<const std::string> words, MayOmit may_omit) {
  for (const std::string& word : words) {
    bind(word);
  }
  require_values(may_omit);
  const bool has_only_values = std::ranges::all_of(signature_.parameters, [](const Parameter& parameter) {
    return is_constant(parameter) || parameter.kind == kReduce;
  });
  for (Binding& binding : bindings_) {
    if (has_only_values && binding.parameter.kind == kReduce && !binding.shape) {
      binding.shape = Shape{1};  // A launch needs a stream.
      binding.text += binding.text.empty() ? "1" : "";
    }
    if (!binding.file.empty() && !is_result(binding.parameter)) {
      binding.data = read_input(binding.parameter, binding.names, binding.file, print_note);
    }
  }
}

void KernelCall::bind(const std::string& word) {
  const std::size_t equals = word.find('=');
  const auto found = std::ranges::find_if(
      bindings_, [&](const Binding& binding) { return binding.parameter.name == word.substr(0, equals); });
  if (equals == std::string::npos || equals + 1 == word.size() || found == bindings_.end()) {
    throw ArgumentError(
        fmt::format("'{}' is not NAME=VALUE for a parameter of\n  {}", word, to_string(signature())));
  }
  if (!found->text.empty()) {
    throw ArgumentError(fmt::format("'{}' is given twice", found->parameter.name));
  }
  found->text = word.substr(equals + 1);
  split_value(*found);
}

void KernelCall::require_values(MayOmit may_omit) {
  std::vector<std::string> missing;
  for (Binding& binding : bindings_) {
    const Parameter& parameter = binding.parameter;
    if (may_omit == MayOmit::kAnything) {
      if (binding.text.empty() && is_constant(parameter)) {
        print_note(fmt::format("'{0}' is taken as 1; set it with {0}=VALUE", parameter.name));
        binding.text.push_back('1');
      }
    } else if (binding.text.empty()) {
      if (parameter.kind != kReduce && (may_omit != MayOmit::kOutputs || !is_result(parameter))) {
        missing.push_back(parameter.name + (is_constant(parameter) ? "=VALUE" : "=FILE"));
      }
    } else if (!is_constant(parameter) && !is_result(parameter) && binding.file.empty() &&
               binding.range.empty()) {
      throw ArgumentError(
          fmt::format("'{0}' is a stream, so it takes a file, or a range such as {0}=0..1, in\n  {1}",
                      parameter.name, to_string(signature())));
    }
  }
  if (!missing.empty()) {
    throw ArgumentError(fmt::format("missing {} for\n  {}", join(missing, ", "), to_string(signature())));
  }
}

std::optional<Shape> KernelCall::input_shape(bool files_only) const {
  std::optional<Shape> streamed;
  std::optional<Shape> gathered;
  std::vector<std::string> described;
  for (const Binding& binding : bindings_) {
    const Parameter& parameter = binding.parameter;
    const std::optional<Shape> own = binding.data ? binding.data->shape
                                     : files_only ? std::nullopt
                                                  : binding.shape;
    if (!own || is_constant(parameter) || is_result(parameter)) {
      continue;
    }
    if (parameter.kind == kGather) {
      if (!gathered || own->rank() > gathered->rank()) {
        gathered = own;
      }
      continue;
    }
    described.push_back(fmt::format("'{}' is {}", parameter.name, shape_text(*own)));
    streamed = streamed ? broadcast_together(*streamed, *own, resize_) : own;
    if (!streamed) {
      throw ShapeError(fmt::format(
          "the inputs' shapes do not broadcast: {}. From the last axis on, extents must be equal or 1; "
          "add an axis of 1 where one is missing, as NumPy's a[:, None] does, or ask for elements to be "
          "repeated or skipped with --resize",
          join(described, ", ")));
    }
  }
  return streamed ? streamed : gathered;
}

workloads::Problem KernelCall::problem(const Shape& shape) const {
  workloads::Problem problem{module_, {}, {{signature_.name, {}}}};
  workloads::Call& call = problem.calls.front();
  workloads::Noise noise;
  call.resize = resize_;
  for (const Binding& binding : bindings_) {
    const Parameter& parameter = binding.parameter;
    problem.arrays.push_back(is_constant(parameter) ? make_constant(binding)
                                                    : make_stream(binding, shape, noise));
    call.arguments.push_back(parameter.name);
  }
  const bool has_streams = std::ranges::any_of(signature_.parameters, [](const Parameter& parameter) {
    return parameter.kind != kScatter && parameter.kind != kGather && parameter.kind != kReduce &&
           !is_constant(parameter);
  });
  const bool scatters = std::ranges::count(signature_.parameters, kScatter, &Parameter::kind) > 0;
  if (!has_streams && !(scatters && writes_own_position_)) {
    call.domain = shape;
  }
  return problem;
}

}  // namespace runnel::tool
