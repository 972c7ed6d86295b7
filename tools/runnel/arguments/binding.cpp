#include "tools/runnel/arguments/binding.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "runtime/support/text.hpp"
#include "tools/runnel/arguments/values.hpp"
#include "tools/support/file_names.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

bool is_made_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

/// Shapes and ranges hold only what numbers do, and a file's name nearly always holds more.
bool is_shape_or_range(const std::string& text) {
  return is_made_of(text, "0123456789+-.,:eExXfF") && text.find_first_of("0123456789") != std::string::npos;
}

bool is_existing_file(const std::string& text) {
  std::error_code unknown;
  return std::filesystem::exists(with_home(text), unknown);
}

std::string input_path(const std::string& text) {
  return text == "-" || text == "-.npy" || text == "-.png" ? kStandardInput : with_home(text);
}

/// "SHAPE" and "REST" of "SHAPE:REST". Without a shape, the rest is all of the text.
std::pair<std::string, std::string> shape_and_rest(const std::string& text) {
  const std::size_t colon = text.find(':');
  if (colon != std::string::npos && is_made_of(text.substr(0, colon), "0123456789xX")) {
    return {text.substr(0, colon), text.substr(colon + 1)};
  }
  return {"", text};
}

void set_shape_and_range(Binding& binding) {
  for (const std::string& part : split(binding.text, ':')) {
    if (part.find("..") == std::string::npos) {
      binding.shape = parse_shape(part);
    } else if (is_result(binding.parameter)) {
      throw ArgumentError(
          fmt::format("'{}' is an output, so it takes a shape but no range", binding.parameter.name));
    } else {
      binding.range = part;
    }
  }
}

void set_constant(Binding& binding) {
  const std::string& text = binding.text;
  const bool numbers = is_shape_or_range(text) || lower_case(text) == "true" || lower_case(text) == "false";
  const bool array = ending_of(text) == ".npy" || lower_case(text).find(".npz") != std::string::npos;
  if (!numbers && (array || text == "-" || is_existing_file(text))) {
    binding.file = input_path(text);
  }
}

/// "FILE", "SHAPE", "RANGE", "NUMBER", "SHAPE:RANGE" or "SHAPE:NUMBER".
void set_input(Binding& binding) {
  const std::string& text = binding.text;
  const auto [shape, rest] = shape_and_rest(text);
  const bool is_number = are_numbers(rest) && (is_shape_or_range(text) || !is_existing_file(text));
  if (is_number && !shape.empty()) {
    binding.shape = parse_shape(shape);
    binding.number = rest;
  } else if (is_number && is_input_stream(binding.parameter)) {
    binding.number = text;
    binding.shape = lone_extent(text);
  } else if (is_shape_or_range(text)) {
    set_shape_and_range(binding);
  } else {
    binding.file = input_path(text);
  }
}

/// "SHAPE", or "[SHAPE:][@NAME:]FILE", or "[SHAPE:]@NAME".
void set_result(Binding& binding) {
  if (is_shape_or_range(binding.text)) {
    set_shape_and_range(binding);
    binding.is_printed = true;
    return;
  }
  auto [shape, rest] = shape_and_rest(binding.text);
  if (!shape.empty()) {
    binding.shape = parse_shape(shape);
  }
  binding.writes = stream_name_in(rest.substr(0, rest.find(':')));
  if (!binding.writes.empty()) {
    rest.erase(0, binding.writes.size() + 2);
  }
  binding.is_printed = rest == "-" || (rest.empty() && binding.writes.empty());
  binding.is_piped = rest == "-.npy" || rest == "-.png";
  binding.file = binding.is_printed ? "" : with_home(rest);
}

}  // namespace

const std::string& Binding::file_to_read() const { return is_result(parameter) ? start_file : file; }

void set_value(Binding& binding, const std::string& text) {
  const Parameter& parameter = binding.parameter;
  binding.text = text;
  if (is_result(parameter)) {
    set_result(binding);
  } else if (!stream_name_in(text).empty()) {
    binding.reads = stream_name_in(text);
  } else if (is_constant(parameter)) {
    set_constant(binding);
  } else {
    set_input(binding);
  }
  if (binding.shape && parameter.kind == ParameterKind::kVout) {
    throw ArgumentError(fmt::format("'{}' is a vout, so the kernel decides its length", parameter.name));
  }
}

void set_start(Binding& output, const std::string& text) {
  if (!output.reads.empty() || !output.start_file.empty()) {
    throw ArgumentError(fmt::format("--start gives '{}' twice", output.parameter.name));
  }
  output.reads = stream_name_in(text);
  output.start_file = output.reads.empty() ? input_path(text) : "";
}

std::string stream_name_in(const std::string& text) {
  const bool is_name = text.starts_with('@') &&
                       is_made_of(lower_case(text.substr(1)), "abcdefghijklmnopqrstuvwxyz0123456789_");
  return is_name ? text.substr(1) : "";
}

bool is_constant(const Parameter& parameter) {
  return parameter.kind == ParameterKind::kConstant || parameter.kind == ParameterKind::kConstantArray;
}

bool is_input_stream(const Parameter& parameter) {
  return parameter.kind == ParameterKind::kInput || parameter.kind == ParameterKind::kIterator;
}

bool is_result(const Parameter& parameter) {
  return can_start(parameter) || parameter.kind == ParameterKind::kReduce ||
         parameter.kind == ParameterKind::kVout;
}

bool can_start(const Parameter& parameter) {
  return parameter.kind == ParameterKind::kOutput || parameter.kind == ParameterKind::kScatter;
}

}  // namespace runnel::tool
