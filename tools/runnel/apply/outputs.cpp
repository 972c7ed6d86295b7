#include "tools/runnel/apply/outputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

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
  return is_result(output.parameter) && !is_result(input.parameter) &&
         std::filesystem::equivalent(input.file, output.file, missing);
}

/// The input that is read from the file that this output replaces, or null.
const Binding* replaced_input(const KernelCall& call, const Binding& output) {
  const auto found =
      std::ranges::find_if(call.bindings(), [&](const Binding& input) { return replaces(output, input); });
  return found == call.bindings().end() ? nullptr : &*found;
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

/// From outputs' names to files.
std::map<std::string, std::string> parse_starts(const KernelCall& call,
                                                const std::vector<std::string>& starts) {
  std::map<std::string, std::string> files;
  for (const std::string& word : starts) {
    const std::string name = word.substr(0, word.find('='));
    const auto takes_it = [&name](const Parameter& parameter) {
      return parameter.name == name &&
             (parameter.kind == ParameterKind::kOutput || parameter.kind == ParameterKind::kScatter);
    };
    if (name.size() + 1 >= word.size() || std::ranges::none_of(call.signature().parameters, takes_it)) {
      throw ArgumentError(fmt::format("--start '{}' is not NAME=FILE for an out parameter of\n  {}", word,
                                      to_string(call.signature())));
    }
    if (!files.emplace(name, with_home(word.substr(name.size() + 1))).second) {
      throw ArgumentError(fmt::format("--start gives '{}' twice", name));
    }
  }
  return files;
}

/// Without a `wanted` shape, the output takes the file's.
FileData read_start(const Binding& output, const std::string& file, std::optional<Shape> wanted,
                    const io::NoteHandler& note) {
  const Parameter& parameter = output.parameter;
  FileData data = read_input(parameter, output.names, file, note);
  if (wanted && parameter.rank == 1) {
    wanted = Shape(workloads::count_of(*wanted));
  }
  if (wanted && squeezed(*wanted, 1) != squeezed(data.shape, 1)) {
    throw ArgumentError(fmt::format("'{}' is {}, but '{}' holds {} of {}", parameter.name,
                                    shape_text(*wanted), file, shape_text(data.shape), to_string(data.type)));
  }
  data.shape = wanted.value_or(data.shape);
  return data;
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

/// A kernel cannot say that its `float2` is complex, so outputs follow the inputs. A file that is replaced
/// decides alone.
bool is_complex(const KernelCall& call, const Binding& output, const ElementType& type) {
  const auto held_complex = [](const Binding& binding) { return binding.data && binding.data->complex; };
  const Binding* const replaced = replaced_input(call, output);
  return (type == element_type<float2>() || type == element_type<double2>()) &&
         (replaced != nullptr ? held_complex(*replaced) : std::ranges::any_of(call.bindings(), held_complex));
}

/// 16 after a 16-bit picture, or 0 to leave it to the type. A picture that is replaced decides alone.
int inherited_bits(const KernelCall& call, const Binding& output, const ElementType& type) {
  const auto is_deep = [](const Binding& binding) {
    return binding.data && binding.data->picture_bits == 16;
  };
  const Binding* const replaced = replaced_input(call, output);
  const bool deep = replaced != nullptr ? is_deep(*replaced) : std::ranges::any_of(call.bindings(), is_deep);
  const bool narrow =
      std::ranges::all_of(type.components, [](const Component& each) { return size_of(each.scalar) == 1; });
  return deep && !narrow ? 16 : 0;
}

/// The names of the records that the output started from, or that it replaces with elements of the same kind.
std::vector<std::string> inherited_names(const KernelCall& call, const Binding& output) {
  const Binding* source = output.data ? &output : replaced_input(call, output);
  if (source == nullptr || !source->data || source->names != output.names ||
      source->data->stored_names.size() != output.names.size()) {
    return {};
  }
  return source->data->stored_names;
}

/// How the array that an output replaces held each of its numbers. Empty if there is no such array, or if
/// that has records of several kinds of numbers and the output has other elements.
std::vector<Field> inherited_numbers(const KernelCall& call, const Binding& output, const ElementType& type) {
  const Binding* const input = replaced_input(call, output);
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
                              const io::Elements& result) {
  try {
    return with_numbers_of(kinds, result, [&](const std::string& note) {
      print_note(
          fmt::format("'{}' is saved in the type of '{}': {}", output.parameter.name, output.file, note));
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

}  // namespace

void start_outputs(KernelCall& call, const std::vector<std::string>& starts,
                   const std::optional<Shape>& shape) {
  const std::map<std::string, std::string> files = parse_starts(call, starts);
  for (std::size_t i = 0; i < call.bindings().size(); ++i) {
    const Binding& output = call.bindings()[i];
    const std::optional<Shape>& wanted = output.shape ? output.shape : shape;
    std::error_code missing;
    require_colours_kept(output, replaced_input(call, output));
    for (const Binding& input : call.bindings()) {
      if (replaces(output, input)) {
        require_digits_kept(output, input);
      }
    }
    if (const auto named = files.find(output.parameter.name); named != files.end()) {
      call.start_from(i, read_start(output, named->second, wanted, print_note));
    } else if (output.old_values != OldValues::kUnused && replaced_input(call, output) != nullptr) {
      if (std::optional<FileData> data = read_in_place(call, output, wanted)) {
        call.start_from(i, std::move(*data));
        require_digits_kept(output, output);
      }
    } else if (output.old_values == OldValues::kRead &&
               std::filesystem::is_regular_file(output.file, missing)) {
      print_note(fmt::format(
          "the kernel reads '{0}', which starts as zeros; to start from its file, add --start {0}={1}",
          output.parameter.name, output.file));
    }
  }
}

std::string encode_output(const KernelCall& call, const Binding& output, const workloads::Array& result,
                          int bits) {
  io::Elements elements{result.bytes.data(), result.type, result.shape};
  io::Array converted;
  if (const std::vector<Field> kinds = inherited_numbers(call, output, result.type); !kinds.empty()) {
    converted = as_in_replaced_file(output, kinds, elements);
    elements = {converted.bytes.data(), converted.type, result.shape};
  }
  const io::SaveOptions options{.bits = bits != 0 ? bits : inherited_bits(call, output, result.type),
                                .complex = is_complex(call, output, elements.type),
                                .note = print_note,
                                .names = inherited_names(call, output)};
  if (!options.names.empty() && ending_of(output.file) == ".npy") {
    elements.type = in_file_order(elements.type, options.names, output.names);
  }
  return io::encode(output.file, elements, options);
}

}  // namespace runnel::tool
