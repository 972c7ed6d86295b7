#pragma once

#include <runnel/module.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::brcc {

struct CommandLine {
  bool help = false;
  bool version = false;
  std::string prefix;                           ///< Of the outputs.
  std::string depfile;                          ///< Where to list the files that were read, if anywhere.
  CompileOptions compile{.brook_rules = true};  ///< Its `name` is the input file.
  bool constant_arrays = true;  ///< Brook+: whether an array with all its sizes takes host values.
  bool warnings_are_errors = false;
};

/// Takes the options of the original compiler of the dialect that `--dialect` names. Their short
/// options clash and group as getopt's do, which rules out the parser that `runnel` uses.
/// Throws ArgumentError.
[[nodiscard]] CommandLine parse_command_line(std::span<const std::string_view> arguments);

extern const std::string_view kHelp;

}  // namespace runnel::brcc
