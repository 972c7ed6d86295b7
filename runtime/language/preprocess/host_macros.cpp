#include "runtime/language/preprocess/host_macros.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <mutex>
#include <runnel/error.hpp>
#include <sstream>

#include "runtime/support/files.hpp"
#include "runtime/support/memo.hpp"
#include "runtime/support/process.hpp"
#include "runtime/support/scratch_folder.hpp"

namespace runnel::language {
namespace {

/// Each question starts a process, so a source that keeps adding headers gets only this many.
constexpr int kMostQuestions = 16;

/// Those of brook/c_library.h that have macros to speak of.
constexpr const char* kImplicitHeaders[] = {"errno.h", "float.h", "limits.h",
                                            "math.h",  "stdio.h", "stdlib.h"};

/// Whether a name can go between angle brackets, and stays inside the compiler's own folders.
bool is_plain_header_name(const std::string& name) {
  const auto is_plain = [](unsigned char c) {
    return (c < 0x80 && std::isalnum(c) != 0) ||
           std::string_view("_-+./").find(static_cast<char>(c)) != std::string::npos;
  };
  return !name.empty() && name[0] != '/' && name.find("..") == std::string::npos &&
         std::ranges::all_of(name, is_plain);
}

std::string found_macro(std::size_t header) { return fmt::format("RUNNEL_FOUND_HEADER_{}", header); }

/// The output of `-dM`, or nothing if there is no compiler or it fails.
std::string list_macros(const std::string& source, const std::vector<std::string>& flags) {
  try {
    const ScratchFolder scratch;
    const std::string file = scratch.path() + "/headers.cpp";
    write_file(file, source);
    std::vector<std::string> command = find_host_compiler().command;
    command.insert(command.end(), flags.begin(), flags.end());
    command.insert(command.end(), {"-std=gnu++14", "-E", "-dM", "-w", file});
    ProcessResult result = run_process(command, ProcessOutput::kCapture);
    return result.status == 0 ? std::move(result.output) : "";
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

HostMacros::HostMacros(const CompileOptions& options) : options_(options) {
  if (options.brook_rules) {
    headers_.assign(std::begin(kImplicitHeaders), std::end(kImplicitHeaders));
  }
}

void HostMacros::note_skipped(const std::string& header) {
  if (std::ranges::count(headers_, header) == 0) {
    headers_.push_back(header);
  }
}

// Where the host code is never compiled, the compiler's own macros say nothing about it.
bool HostMacros::may_define(std::string_view name) const {
  return !headers_.empty() && (options_.brook_rules || !name.starts_with("__"));
}

std::optional<std::string> HostMacros::definition_of(std::string_view name) {
  const auto& definitions = answer().definitions;
  const auto found = definitions.find(std::string(name));
  return found == definitions.end() ? std::nullopt : std::optional(found->second);
}

std::string HostMacros::doubt_about(std::string_view name) {
  const std::string& missing = answer().missing_header;
  if (missing.empty() && answered_headers_ == headers_.size()) {
    return "";
  }
  return fmt::format("'{}' may be defined by '{}', which cannot be read", name,
                     missing.empty() ? headers_.back() : missing);
}

bool HostMacros::finds(const std::string& header) const { return ask({header})->missing_header.empty(); }

const HostMacros::Answer& HostMacros::answer() {
  if (!answer_ || (answered_headers_ < headers_.size() && questions_ < kMostQuestions)) {
    answer_ = ask(headers_);
    answered_headers_ = headers_.size();
    ++questions_;
  }
  return *answer_;
}

std::shared_ptr<const HostMacros::Answer> HostMacros::ask(const std::vector<std::string>& headers) const {
  std::string source;
  Key key;
  for (std::size_t i = 0; i < headers.size(); ++i) {
    key.add_text(headers[i]);
    if (is_plain_header_name(headers[i])) {
      source += fmt::format("#if __has_include(<{0}>)\n#include <{0}>\n#define {1}\n#endif\n", headers[i],
                            found_macro(i));
    }
  }
  std::vector<std::string> flags;
  for (const std::string& definition : options_.defines) {
    key.add_text(flags.emplace_back("-D" + definition));
  }
  static auto* const mutex = new std::mutex;  // Never freed, so that static destructors may compile.
  static auto* const answers = new Memo<std::shared_ptr<const Answer>>(kMostQuestions);
  const std::lock_guard lock(*mutex);
  return answers->get(key, [&] {
    auto answer = std::make_shared<Answer>();
    constexpr std::string_view kDefine = "#define ";
    std::istringstream lines(list_macros(source, flags));
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with(kDefine)) {
        line.erase(0, kDefine.size());
        answer->definitions[line.substr(0, line.find_first_of(" ("))] = line;
      }
    }
    for (std::size_t i = 0; i < headers.size() && answer->missing_header.empty(); ++i) {
      answer->missing_header = answer->definitions.contains(found_macro(i)) ? "" : headers[i];
    }
    return answer;
  });
}

}  // namespace runnel::language
