#include "tools/runnel/arguments/kernel_call.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/ir/analysis/old_values.hpp"
#include "runtime/ir/analysis/ownership.hpp"
#include "tools/runnel/arguments/values.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

using enum ParameterKind;
using workloads::Array;
using workloads::Role;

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
  } else if (binding.reads.empty()) {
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
  if (array.type.components.empty()) {
    array.type = element_type<float>();
  }
  array.shape = binding.shape.value_or(parameter.rank == 1 ? Shape(array.count()) : shape);
  if (parameter.rank > 0 && parameter.rank != array.shape.rank()) {
    throw ArgumentError(fmt::format("'{0}' has {1} axes; give its shape as {0}=SHAPE{2}", array.name,
                                    parameter.rank, binding.file.empty() ? "" : ':' + binding.file));
  }
  if (parameter.kind == kIterator && !binding.range.empty()) {
    make_iterator(array, binding.range);
  } else if (!binding.number.empty()) {
    fill_uniformly(array, binding.number);
  } else if (!is_result(parameter)) {
    fill_with_noise(array, binding.range, noise);
  }
  return array;
}

}  // namespace

KernelCall::KernelCall(const KernelFile& file, const std::string& kernel, std::vector<std::string> words,
                       MayOmit may_omit)
    : externs_(file.extern_names()) {
  const KernelFile specialised = file.with_externs(kernel, words);
  const ir::Kernel& code = specialised.kernel(kernel);
  module_ = specialised.module();
  signature_ = code.signature;
  const std::vector<std::vector<std::string>> names = number_names(specialised.unit(), signature_);
  for (std::int32_t slot = 0; slot < std::ssize(names); ++slot) {
    const Parameter& parameter = signature_.parameters[slot];
    bindings_.push_back(
        {.parameter = parameter, .names = names[slot], .old_values = old_values_of(code, slot)});
  }
  writes_own_position_ = ir::writes_only_own_position(code);
  bind_all(words, may_omit);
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
      binding.is_printed = binding.is_printed || binding.text.empty();
    }
  }
}

bool KernelCall::has(ParameterKind kind) const {
  return std::ranges::count(signature_.parameters, kind, &Parameter::kind) > 0;
}

void KernelCall::read_files() {
  for (Binding& binding : bindings_) {
    if (!binding.file.empty() && !is_result(binding.parameter)) {
      binding.data = read_input(binding.parameter, binding.names, binding.file, print_note);
    }
  }
}

void KernelCall::bind_start(const std::string& word) {
  const std::string name = word.substr(0, word.find('='));
  const auto output = std::ranges::find_if(bindings_, [&name](const Binding& binding) {
    return binding.parameter.name == name && can_start(binding.parameter);
  });
  if (name.size() + 1 >= word.size() || output == bindings_.end()) {
    throw ArgumentError(fmt::format("--start '{}' is not NAME=FILE for an out parameter of\n  {}", word,
                                    to_string(signature_)));
  }
  set_start(*output, word.substr(name.size() + 1));
}

void KernelCall::bind(const std::string& word) {
  const std::size_t equals = word.find('=');
  const auto found = std::ranges::find_if(
      bindings_, [&](const Binding& binding) { return binding.parameter.name == word.substr(0, equals); });
  if (equals == std::string::npos || equals + 1 == word.size() || found == bindings_.end()) {
    const std::string externs = externs_.empty() ? "" : "\nor for an extern: " + join(externs_, ", ");
    throw ArgumentError(fmt::format("'{}' is not NAME=VALUE for a parameter of\n  {}{}", word,
                                    to_string(signature()), externs));
  }
  if (!found->text.empty()) {
    throw ArgumentError(fmt::format("'{}' is given twice", found->parameter.name));
  }
  set_value(*found, word.substr(equals + 1));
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
      if (!binding.reads.empty()) {
        throw ArgumentError(
            fmt::format("'{}' takes @{}, but only a chain has named streams", parameter.name, binding.reads));
      }
    } else if (binding.text.empty()) {
      if (parameter.kind != kReduce && (may_omit != MayOmit::kOutputs || !is_result(parameter))) {
        missing.push_back(parameter.name + (is_constant(parameter) ? "=VALUE" : "=FILE"));
      }
    } else if (!binding.number.empty()) {
      binding.shape = binding.number == binding.text ? std::nullopt : binding.shape;
    } else if (!is_result(parameter) && binding.shape && binding.range.empty()) {
      throw ArgumentError(fmt::format(
          "'{0}' is a stream, so it takes a file, or values after its shape, such as {0}={1}:0..1 or "
          "{0}={1}:0, in\n  {2}",
          parameter.name, binding.text, to_string(signature())));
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

/// Where an input needs no values, a lone whole number is its shape if the call could run so.
Binding KernelCall::as_shape_or_number(Binding binding, const Shape& shape) const {
  const auto output =
      std::ranges::find(bindings_, kOutput, [](const Binding& each) { return each.parameter.kind; });
  const Shape domain = output != bindings_.end() ? output->shape.value_or(shape) : shape;
  if (output == bindings_.end() || resize_ || binding.shape == Shape(domain[domain.rank() - 1])) {
    binding.number.clear();
  } else {
    binding.shape.reset();
  }
  return binding;
}

workloads::Problem KernelCall::problem(const Shape& shape) const {
  workloads::Problem problem{module_, {}, {{signature_.name, {}}}};
  workloads::Call& call = problem.calls.front();
  workloads::Noise noise;
  call.resize = resize_;
  for (const Binding& binding : bindings_) {
    const Parameter& parameter = binding.parameter;
    if (is_constant(parameter)) {
      problem.arrays.push_back(make_constant(binding));
    } else if (binding.shape && binding.number == binding.text) {
      problem.arrays.push_back(make_stream(as_shape_or_number(binding, shape), shape, noise));
    } else {
      problem.arrays.push_back(make_stream(binding, shape, noise));
    }
    call.arguments.push_back(parameter.name);
  }
  const bool has_streams = std::ranges::any_of(signature_.parameters, [](const Parameter& parameter) {
    return parameter.kind != kScatter && parameter.kind != kGather && parameter.kind != kReduce &&
           !is_constant(parameter);
  });
  if (!has_streams && !(has(kScatter) && writes_own_position_)) {
    call.domain = shape;
  }
  return problem;
}

}  // namespace runnel::tool
