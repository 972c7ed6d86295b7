#pragma once

// One NAME=VALUE word of a command line.

#include <cstdint>
#include <optional>
#include <runnel/signature.hpp>
#include <string>
#include <vector>

#include "tools/runnel/arguments/input_files.hpp"

namespace runnel::tool {

/// What "-" stands for in place of a file to read.
inline constexpr const char* kStandardInput = "/dev/stdin";

/// What a kernel does with the values that an output had before.
enum class OldValues : std::uint8_t {
  kUnused,
  kKept,  ///< It may leave some as they are.
  kRead,  ///< It computes with them.
};

/// What the command line says of one parameter. An empty string is a part that is left out.
struct Binding {
  Parameter parameter;
  std::string text{};  ///< All of the value.
  std::optional<Shape> shape{};
  std::string range{};
  std::string number{};  ///< Of every element of a stream. A lone "256" gives both this and a shape.
  std::string file{};    ///< To read or to write.
  std::string start_file{};
  std::string reads{};   ///< The named stream that it takes or starts from, without the "@".
  std::string writes{};  ///< The name that it gives its result.
  bool is_printed = false;
  bool is_piped = false;  ///< `file` only gives the format of what goes to standard output.
  /// What was read, or with no bytes, what a named stream will be like. An output starts from it.
  std::optional<FileData> data{};
  std::vector<std::string> names{};  ///< Of an element's numbers, if they are known.
  OldValues old_values = OldValues::kUnused;
  std::optional<bool> is_complex{};  ///< Of a result, if that is known. A kernel cannot say.

  /// The file that it takes or starts from.
  [[nodiscard]] const std::string& file_to_read() const;
};

/// These two fill in the parts of what follows "NAME=", and of what follows "--start NAME=". They throw
/// ArgumentError.
void set_value(Binding& binding, const std::string& text);
void set_start(Binding& output, const std::string& text);

/// "grey" for "@grey". Empty for any other text.
[[nodiscard]] std::string stream_name_in(const std::string& text);

[[nodiscard]] bool is_constant(const Parameter& parameter);

/// It is read one element at a time, and so broadcasts.
[[nodiscard]] bool is_input_stream(const Parameter& parameter);

/// A stream that the kernel writes, or a reduction's result.
[[nodiscard]] bool is_result(const Parameter& parameter);

/// A result that has values before the call.
[[nodiscard]] bool can_start(const Parameter& parameter);

}  // namespace runnel::tool
