#include "tools/runnel/apply/outputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "runtime/io/encode.hpp"
#include "runtime/io/field_names.hpp"
#include "runtime/stream/numbers.hpp"
#include "tools/runnel/apply/file_numbers.hpp"
#include "tools/runnel/arguments/values.hpp"
#include "tools/support/file_names.hpp"

namespace runnel::tool {
namespace {

bool replaces(const Binding& output, const Binding& input) {
  std::error_code missing;
  return is_result(output.parameter) && !output.is_piped && !is_result(input.parameter) &&
         std::filesystem::equivalent(input.file, output.file, missing);
}

/// The inputs, of any step, that are read from the file that this output replaces.
std::vector<Port> replaced_inputs(const Chain& chain, const Binding& output) {
  std::vector<Port> inputs = chain.ports();
  std::erase_if(inputs, [&](Port port) { return !replaces(output, chain.binding(port)); });
  return inputs;
}

/// The first of those, or null.
const Binding* replaced_input(const Chain& chain, const Binding& output) {
  const std::vector<Port> inputs = replaced_inputs(chain, output);
  return inputs.empty() ? nullptr : &chain.binding(inputs.front());
}

void require_colours_kept(const Binding& output, const Binding* input) {
  if (input != nullptr && input->data && input->data->has_palette &&
      input->data->type.components.size() == 1 && holds_integers(input->data->type.components[0].scalar)) {
    throw ArgumentError(
        fmt::format("'{}' is read as the indices of its palette, which saving over it would lose; save '{}' "
                    "to another file",
                    output.file, output.parameter.name));
  }
}

/// `reader` has been read from the file that `output` replaces.
void require_digits_kept(const Binding& output, const Binding& reader) {
  if (has_lost_digits(reader)) {
    throw ArgumentError(
        fmt::format("'{}' holds values whose digits saving over it would lose, since '{}' reads them as {}; "
                    "declare it with the file's type, such as double or long, or save '{}' to another file",
                    output.file, reader.parameter.name, to_string(reader.data->type), output.parameter.name));
  }
}

/// Without a `wanted` shape, the output takes that of `origin`, the file or stream that it starts from.
FileData fitted_start(const Parameter& parameter, FileData data, const std::string& origin,
                      std::optional<Shape> wanted) {
  if (wanted && parameter.rank == 1) {
    wanted = Shape(workloads::count_of(*wanted));
  }
  if (wanted && squeezed(*wanted, 1) != squeezed(data.shape, 1)) {
    throw ArgumentError(fmt::format("'{}' is {}, but '{}' holds {} of {}", parameter.name,
                                    shape_text(*wanted), origin, shape_text(data.shape),
                                    to_string(data.type)));
  }
  data.shape = wanted.value_or(data.shape);
  return data;
}

FileData read_start(const Binding& output, const std::string& file, const std::optional<Shape>& wanted,
                    const io::NoteHandler& note) {
  return fitted_start(output.parameter, read_input(output.parameter, output.names, file, note), file, wanted);
}

/// Empty for a scatter array that is only written, and that has nothing to keep because the file is of
/// another shape or type, as when a picture is shrunk in place.
std::optional<FileData> read_in_place(const KernelCall& call, const Binding& output,
                                      std::optional<Shape> wanted) {
  const bool scatter = output.parameter.kind == ParameterKind::kScatter;
  if (!wanted && !scatter) {
    wanted = call.input_shape(/*files_only=*/false);
  }
  try {
    return read_start(output, output.file, wanted, {});  // The input has had the notes.
  } catch (const Error& error) {
    if (scatter && output.old_values == OldValues::kKept) {
      print_note(fmt::format("'{}' starts as zeros: {}", output.parameter.name, error.what()));
      return std::nullopt;
    }
    throw ArgumentError(fmt::format(
        "the kernel {0} old values of '{1}', which cannot start from the input that it replaces: {2}. "
        "Save '{1}' to another file, or add --start {1}=FILE",
        output.old_values == OldValues::kRead ? "reads" : "keeps", output.parameter.name, error.what()));
  }
}

/// A kernel cannot say that its `float2` is complex, so outputs follow their step's inputs. A file that is
/// replaced decides alone.
bool is_complex(const KernelCall& call, const Binding& output, const Binding* replaced,
                const ElementType& type) {
  const auto held_complex = [](const Binding& binding) { return binding.data && binding.data->complex; };
  const bool inherited =
      replaced != nullptr ? held_complex(*replaced) : std::ranges::any_of(call.bindings(), held_complex);
  return (type == element_type<float2>() || type == element_type<double2>()) &&
         output.is_complex.value_or(inherited);
}

/// 16 after a 16-bit picture, or 0 to leave it to the type. A picture that is replaced decides alone.
int inherited_bits(const KernelCall& call, const Binding* replaced, const ElementType& type) {
  const auto is_deep = [](const Binding& binding) {
    return binding.data && binding.data->picture_bits == 16;
  };
  const bool deep = replaced != nullptr ? is_deep(*replaced) : std::ranges::any_of(call.bindings(), is_deep);
  const bool narrow =
      std::ranges::all_of(type.components, [](const Component& each) { return size_of(each.scalar) == 1; });
  return deep && !narrow ? 16 : 0;
}

/// The names of the records that the output started from, or that it replaces with elements of the same kind.
std::vector<std::string> inherited_names(const Binding& output, const Binding* replaced) {
  const Binding* source = output.data && output.reads.empty() ? &output : replaced;
  if (source == nullptr || !source->data || source->names != output.names ||
      source->data->stored_names.size() != output.names.size()) {
    return {};
  }
  return source->data->stored_names;
}

/// How the array that an output replaces held each of its numbers. Empty if there is no such array, or if
/// that has records of several kinds of numbers and the output has other elements.
std::vector<Field> inherited_numbers(const Binding& output, const Binding* input, const ElementType& type) {
  if (input == nullptr || !input->data || input->data->picture_bits != 0 ||
      ending_of(output.file) != ".npy") {
    return {};
  }
  const std::vector<Field>& stored = input->data->stored_numbers;
  const std::size_t count = fields_of(type).size();
  if (input->names == output.names && stored.size() == count) {
    return stored;
  }
  const auto is_like_first = [&](const Field& each) {
    return each.scalar == stored[0].scalar && each.wide == stored[0].wide;
  };
  return std::vector(std::ranges::all_of(stored, is_like_first) ? count : 0, stored[0]);
}

io::Array as_in_replaced_file(const Binding& output, const std::vector<Field>& kinds,
                              const io::Elements& result, const io::NoteHandler& note) {
  try {
    return with_numbers_of(kinds, result, [&](const std::string& loss) {
      note(fmt::format("'{}' is saved in the type of '{}': {}", output.parameter.name, output.file, loss));
    });
  } catch (const io::FileError& error) {
    throw io::FileError(
        fmt::format("'{}' keeps its type when it is updated in place, but {}; save '{}' to another file",
                    output.file, error.what(), output.parameter.name));
  }
}

/// The same elements, with their numbers listed in the order of `file_names`.
ElementType in_file_order(const ElementType& type, const std::vector<std::string>& file_names,
                          const std::vector<std::string>& own_names) {
  std::vector<std::vector<Component>> numbers(own_names.size());
  const std::vector<int> places = io::match_names(file_names, own_names);
  int number = -1;
  for (const Component& component : type.components) {
    number += component.upper == UpperWord::kNone ? 1 : 0;
    numbers[places[number]].push_back(component);
  }
  ElementType ordered{{}, type.size};
  for (const std::vector<Component>& words : numbers) {
    ordered.components.insert(ordered.components.end(), words.begin(), words.end());
  }
  return ordered;
}

void start_output(Chain& chain, Port port) {
  ChainStep& step = chain.steps[port.step];
  Binding& output = step.call.bindings()[port.parameter];
  const std::optional<Shape> wanted = output.shape ? output.shape : step.shape;
  const std::vector<Port> replaced = replaced_inputs(chain, output);
  for (const Port input : replaced) {
    require_colours_kept(output, &chain.binding(input));
    require_digits_kept(output, chain.binding(input));
  }
  std::error_code missing;
  if (output.data) {
    output.data = fitted_start(output.parameter, *output.data, '@' + output.reads, wanted);
  } else if (!output.start_file.empty()) {
    output.data = read_start(output, output.start_file, wanted, print_note);
  } else if (output.old_values != OldValues::kUnused && !replaced.empty()) {
    output.data = read_in_place(step.call, output, wanted);
    require_digits_kept(output, output);
    if (output.data && replaced.back().step == port.step) {
      step.links[port.parameter].updates = replaced.back().parameter;
    }
  } else if (output.old_values == OldValues::kRead &&
             std::filesystem::is_regular_file(output.file, missing)) {
    print_note(fmt::format(
        "the kernel reads '{0}', which starts as zeros; to start from its file, add --start {0}={1}",
        output.parameter.name, output.file));
  }
}

}  // namespace

bool is_replaced(const Chain& chain, const Binding& input) {
  return std::ranges::any_of(chain.ports(), [&](Port port) { return replaces(chain.binding(port), input); });
}

void start_outputs(Chain& chain, std::size_t step) {
  for (std::size_t i = 0; i < chain.steps[step].links.size(); ++i) {
    if (is_result(chain.binding({step, i}).parameter)) {
      start_output(chain, {step, i});
    }
  }
}

FileData describe_result(const Chain& chain, Port result) {
  const KernelCall& call = chain.steps[result.step].call;
  const workloads::Array& array = chain.array(result);
  FileData data;
  data.type = array.type;
  data.shape = chain.link(result).has_open_length ? Shape(1) : array.shape;
  data.complex = is_complex(call, chain.binding(result), nullptr, array.type);
  data.picture_bits = inherited_bits(call, nullptr, array.type);
  return data;
}

std::string encode_output(const Chain& chain, Port port, const workloads::Array& result,
                          const std::string& file, io::SaveOptions options) {
  const KernelCall& call = chain.steps[port.step].call;
  const Binding& output = chain.binding(port);
  const Binding* const replaced = replaced_input(chain, output);
  io::Elements elements{result.bytes.data(), result.type, result.shape};
  io::Array converted;
  if (const std::vector<Field> kinds = inherited_numbers(output, replaced, result.type); !kinds.empty()) {
    converted = as_in_replaced_file(output, kinds, elements, options.note);
    elements = {converted.bytes.data(), converted.type, result.shape};
  }
  options.bits = options.bits != 0 ? options.bits : inherited_bits(call, replaced, result.type);
  options.complex = is_complex(call, output, replaced, elements.type);
  options.names = inherited_names(output, replaced);
  if (!options.names.empty() && ending_of(file) == ".npy") {
    elements.type = in_file_order(elements.type, options.names, output.names);
  }
  return io::encode(file, elements, options);
}

}  // namespace runnel::tool
