#include "tools/brcc/command_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "tools/support/file_names.hpp"

namespace runnel::brcc {

const std::string_view kHelp = R"(Translates a Brook file into C++ that links with -lbrook.

Usage: brcc [OPTION...] FILE

  -o PREFIX          Write PREFIX.cpp, or PREFIX.hpp for a .brh file. Brook+ also writes
                     PREFIX.h and PREFIX_gpu.h. The default is FILE without its ending.
                     A source file that brcc did not write is never replaced.
  --dialect NAME     brook (BrookGPU, the default) or brook+
  -D NAME[=VALUE]    Define a macro for the kernels
  -I FOLDER          Look for the kernels' headers there too
  --depfile FILE     List the files that were read, as a rule for make
  -h, --help         Show this text
  --version          Show the version

Brook+ only:
  -c                 An array parameter takes a stream even if all its sizes are given
  -i FOLDER          The same as -I
  -x                 Treat warnings as errors

The originals' other options are accepted and have no effect, since kernels are compiled for
whichever device the program finds, with address translation:
  brook              -p TARGET  -f COMPILER  -a GPU  -w SIZE  -A -N -S -d -k -l -n -t -v -y
  brook+             -p TARGET  -n FLAG  -w LEVEL  -pp -a -b -e -f -k -l -r -s
)";

namespace {

struct Letters {
  std::string_view flags;
  std::string_view with_value;
};

constexpr Letters kBrookLetters = {"ANSdhklntvy", "DIafopw"};
constexpr Letters kBrookPlusLetters = {"abcefhklrsx", "DIinopw"};

class Parser {
 public:
  explicit Parser(std::span<const std::string_view> arguments) : arguments_(arguments) {}

  CommandLine parse() {
    // The dialect decides what the other options mean, wherever it stands.
    for (next_ = 0; next_ < arguments_.size();) {
      if (const auto name = long_value(arguments_[next_++], "--dialect")) {
        line_.compile.dialect = parse_option<Dialect>(*name);
      }
    }
    std::vector<std::string_view> files;
    for (next_ = 0; next_ < arguments_.size();) {
      const std::string_view argument = arguments_[next_++];
      if (argument == "--") {
        files.insert(files.end(), arguments_.begin() + static_cast<std::ptrdiff_t>(next_), arguments_.end());
        break;
      }
      if (argument.starts_with("--")) {
        parse_long(argument);
      } else if (argument.size() > 1 && argument[0] == '-') {
        parse_letters(argument.substr(1));
      } else {
        files.push_back(argument);
      }
    }
    if (!line_.help && !line_.version) {
      set_input(files);
    }
    return line_;
  }

 private:
  std::string_view take_value(std::string_view option) {
    if (next_ == arguments_.size()) {
      throw ArgumentError(fmt::format("{} needs a value", option));
    }
    return arguments_[next_++];
  }

  std::optional<std::string_view> long_value(std::string_view argument, std::string_view option) {
    if (argument == option) {
      return take_value(option);
    }
    if (argument.starts_with(option) && argument[option.size()] == '=') {
      return argument.substr(option.size() + 1);
    }
    return std::nullopt;
  }

  void parse_long(std::string_view argument) {
    if (argument == "--help") {
      line_.help = true;
    } else if (argument == "--version") {
      line_.version = true;
    } else if (const auto path = long_value(argument, "--depfile")) {
      line_.depfile = *path;
    } else if (!long_value(argument, "--dialect")) {
      throw ArgumentError(fmt::format("unknown option {}", argument));
    }
  }

  void parse_letters(std::string_view group) {
    const bool plus = line_.compile.dialect == Dialect::kBrookPlus;
    const Letters& letters = plus ? kBrookPlusLetters : kBrookLetters;
    if (group == "pp") {
      return plus ? void() : refuse("-pp", true);
    }
    for (std::size_t i = 0; i < group.size(); ++i) {
      const std::string option = {'-', group[i]};
      if (letters.with_value.find(group[i]) != std::string_view::npos) {
        set_value(group[i], i + 1 < group.size() ? group.substr(i + 1) : take_value(option));
        return;
      }
      if (letters.flags.find(group[i]) == std::string_view::npos) {
        refuse(option, !plus && kBrookPlusLetters.flags.find(group[i]) != std::string_view::npos);
      }
      line_.help = line_.help || group[i] == 'h';
      line_.constant_arrays = line_.constant_arrays && group[i] != 'c';
      line_.warnings_are_errors = line_.warnings_are_errors || group[i] == 'x';
    }
  }

  [[noreturn]] static void refuse(std::string_view option, bool belongs_to_plus) {
    throw ArgumentError(belongs_to_plus
                            ? fmt::format("{} is an option of Brook+; add --dialect brook+", option)
                            : fmt::format("unknown option {}", option));
  }

  void set_value(char letter, std::string_view value) {
    if (letter == 'o') {
      line_.prefix = value;
    } else if (letter == 'D') {
      line_.compile.defines.emplace_back(value);
    } else if (letter == 'I' || letter == 'i') {
      line_.compile.include_dirs.emplace_back(value);
    }
  }

  void set_input(const std::vector<std::string_view>& files) {
    if (files.size() != 1) {
      throw ArgumentError(fmt::format("one input file is needed, not {}", files.size()));
    }
    const std::string_view file = files[0];
    const std::size_t dot = std::min(file.rfind('.'), file.size());
    if (!tool::has_brook_ending(std::string(file))) {
      throw ArgumentError(fmt::format("'{}' does not end in .br, .bri, .brh or .brhi", file));
    }
    line_.compile.name = file;
    if (line_.prefix.empty()) {
      line_.prefix = file.substr(0, dot);
    }
    if (line_.prefix.ends_with('/')) {
      throw ArgumentError(fmt::format("-o takes the start of a file's name, as in {}NAME", line_.prefix));
    }
  }

  std::span<const std::string_view> arguments_;
  std::size_t next_ = 0;
  CommandLine line_;
};

}  // namespace

CommandLine parse_command_line(std::span<const std::string_view> arguments) {
  return Parser(arguments).parse();
}

}  // namespace runnel::brcc
