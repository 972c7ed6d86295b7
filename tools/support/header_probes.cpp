#include "tools/support/header_probes.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "runtime/language/source/source.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/text.hpp"
#include "tools/support/file_names.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

/// Also through a macro such as HAS_INCLUDE.
bool asks_for_header(std::string_view text) {
  return text.find("has_include") != std::string_view::npos ||
         text.find("HAS_INCLUDE") != std::string_view::npos;
}

/// The lines that can ask for a header, or give its name to one that does.
std::vector<std::string> conditions_and_macros(const std::string& file) {
  std::string text = read_file(file);
  if (language::misleads_c_compilers(text)) {
    text = language::normalize_source(file, text);
  }
  std::erase(text, '\r');
  std::vector<std::string> lines;
  std::string whole;
  for (const std::string& line : split(text, '\n')) {
    whole += line;
    if (whole.ends_with('\\')) {
      whole.pop_back();
      continue;
    }
    if (const std::string_view start = trimmed(whole); start.starts_with('#')) {
      const std::string_view word = trimmed(start.substr(1));
      if (word.starts_with("if") || word.starts_with("elif") || word.starts_with("define")) {
        lines.push_back(whole);
      }
    }
    whole.clear();
  }
  return lines;
}

/// Takes <name> and "name", and a bare name.h, which a macro may turn into either.
void add_header_names(std::string_view line, std::set<std::string>& names) {
  constexpr std::size_t kLongestName = 255;
  for (std::size_t open = line.find_first_of("<\""); open != std::string_view::npos;
       open = line.find_first_of("<\"", open + 1)) {
    const std::size_t close = line.find(line[open] == '<' ? '>' : '"', open + 1);
    if (close != std::string_view::npos && close - open <= kLongestName) {
      names.emplace(line.substr(open + 1, close - open - 1));
    }
  }
  std::string words(line);
  std::ranges::replace_if(
      words, [](char c) { return std::string_view("\t\"<>(),=").find(c) != std::string_view::npos; }, ' ');
  for (const std::string& word : split(words, ' ')) {
    if (ending_of(word).starts_with(".h") || ending_of(word).starts_with(".in")) {
      names.insert(word);
    }
  }
}

void add_paths(const std::set<std::string>& names, std::set<std::string> folders,
               const std::vector<std::string>& search_path, std::set<std::string>& paths) {
  folders.insert(search_path.begin(), search_path.end());
  for (const std::filesystem::path folder : folders) {
    for (const std::string& name : names) {
      paths.insert(folder / name);
    }
  }
}

}  // namespace

std::vector<std::string> parse_search_path(std::string_view log) {
  constexpr std::string_view kAbsent = "ignoring nonexistent directory \"";
  std::vector<std::string> folders;
  bool in_list = false;
  for (const std::string& line : split(log, '\n')) {
    if (line.starts_with(kAbsent)) {
      folders.push_back(line.substr(kAbsent.size(), line.size() - kAbsent.size() - 1));
    } else if (!line.starts_with(' ')) {
      in_list = line.ends_with("search starts here:");
    } else if (in_list) {
      folders.push_back(line.substr(1));
    }
  }
  return folders;
}

std::set<std::string> probed_paths(const std::set<std::string>& files, const std::vector<std::string>& flags,
                                   const std::vector<std::string>& search_path,
                                   const std::vector<std::string>& system_folders) {
  std::set<std::string> paths;
  std::vector<std::string> own_lines = flags;
  std::set<std::string> own_folders;
  for (const std::string& file : files) {
    const std::string folder = std::filesystem::path(file).parent_path();
    const std::vector<std::string> lines = conditions_and_macros(file);
    const std::string plain = std::filesystem::path(file).lexically_normal();
    if (std::ranges::none_of(system_folders, [&](const std::filesystem::path& system) {
          return plain.starts_with((system / "").lexically_normal().string());
        })) {
      append(own_lines, lines);
      own_folders.insert(folder);
      continue;
    }
    std::set<std::string> names;
    for (const std::string& line : lines) {
      if (asks_for_header(line)) {
        add_header_names(line, names);
      }
    }
    add_paths(names, {folder}, search_path, paths);
  }
  // A macro can carry the name, or the question, from any of the program's files to any other.
  if (std::ranges::any_of(own_lines, asks_for_header)) {
    std::set<std::string> names;
    for (const std::string& line : own_lines) {
      add_header_names(line, names);
    }
    add_paths(names, own_folders, search_path, paths);
  }
  return paths;
}

}  // namespace runnel::tool
