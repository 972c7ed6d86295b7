#include "runtime/language/host/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>

#include "runtime/language/host/directives.hpp"
#include "runtime/language/source/limits.hpp"
#include "runtime/language/source/source_budget.hpp"
#include "runtime/support/stack.hpp"

namespace runnel::language {
namespace {

namespace fs = std::filesystem;

/// Whether `kernel` or `reduce` starts a function: `kernel float f(`, `void kernel f(`.
bool has_kernels(std::span<const RawToken> tokens) {
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    const bool starts = tokens[i - 1].text == "kernel" || tokens[i - 1].text == "reduce";
    const bool is_type =
        tokens[i + 1].kind == TokenKind::kIdentifier || (i > 1 && tokens[i - 2].text == "void");
    if (starts && is_type && tokens[i].kind == TokenKind::kIdentifier && !tokens[i].in_directive) {
      return true;
    }
  }
  return false;
}

bool is_pragma_once(std::span<const RawToken> directive) {
  return directive.size() == 3 && directive[1].text == "pragma" && directive[2].text == "once";
}

std::string identity_of_file(const std::string& path) {
  std::error_code error;
  const fs::path canonical = fs::weakly_canonical(path, error);
  return error ? path : canonical.string();
}

class Paster {
 public:
  explicit Paster(const CompileOptions& options) : options_(options) {}

  /// The text with those headers pasted in that hold kernels or that the C++ compiler could not read, or
  /// nothing if it can stay as it is.
  std::optional<std::string> paste(const std::string& path, std::string_view bytes, bool always = false) {
    const SourceFile file(path, normalize_source(path, bytes));
    const std::string_view text = file.text();
    const HostText lexed(text);
    budget_.split(lexed.tokens(), file);
    const bool is_main = open_.empty();
    const std::string identity = identity_of_file(path);
    open_.insert(identity);

    std::string result;
    std::size_t copied = 0;
    bool has_pasted = false;
    bool once = false;
    for (const std::span<const RawToken> directive : lexed.directives()) {
      const auto [begin, end] = range_of(directive.front(), directive.back());
      const std::string_view word = directive.size() > 1 ? directive[1].text : "";
      const std::string header = find_header(quoted_include(directive), path);
      const Location location{&file, static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end)};
      if (!quoted_include(directive).empty()) {
        budget_.include(location);
      }
      std::string replacement;
      const bool unnameable = !is_main && !header.empty() && !fits_include(fs::absolute(header).string());
      if (const std::optional<std::string> pasted = paste_header(header, unnameable, location)) {
        replacement = fmt::format("#line 1 {}\n{}", string_literal(header), *pasted);
        has_pasted = true;
      } else if (!header.empty() && !is_main) {
        replacement = fmt::format("#include \"{}\"", fs::absolute(header).string());
      } else if (!is_main && is_pragma_once(directive)) {
        once = true;
      } else if (has_pasted && (word.starts_with("el") || word == "endif")) {
        replacement = text.substr(begin, end - begin);  // The last `#line` may lie in an arm that is off.
      } else {
        continue;
      }
      // What follows the directive on its line is at most a comment, and keeps that line's number.
      result.append(text.substr(copied, begin - copied)).append(replacement);
      result += fmt::format("\n#line {} {}\n", file.position(end).line, string_literal(path));
      copied = end;
    }
    open_.erase(identity);

    if (!has_pasted && !always &&
        (is_main || !(has_kernels(lexed.tokens()) || misleads_c_compilers(bytes)))) {
      return std::nullopt;
    }
    result.append(text.substr(copied));
    if (!once) {
      return result;
    }
    return fmt::format("#ifndef RUNNEL_ONCE_{0:x}\n#define RUNNEL_ONCE_{0:x}\n#line 1 {1}\n{2}\n#endif",
                       std::hash<std::string>()(identity), string_literal(path), result);
  }

  std::vector<std::string> pasted_files;

 private:
  /// As the kernels' preprocessor finds it. Empty if it does not.
  [[nodiscard]] std::string find_header(std::string_view spelling, const std::string& from) const {
    std::string name(spelling);
    std::ranges::replace(name, '\\', '/');
    std::vector<std::string> folders = options_.include_dirs;
    folders.insert(folders.begin(), fs::path(from).parent_path().string());
    for (const std::string& folder : folders) {
      std::error_code ignored;
      if (const fs::path path = fs::path(folder) / name;
          !name.empty() && fs::is_regular_file(path, ignored)) {
        return path.string();
      }
    }
    return {};
  }

  std::optional<std::string> paste_header(const std::string& path, bool always, const Location& directive) {
    if (path.empty() || is_brook_header(path)) {
      return std::nullopt;
    }
    const std::string identity = identity_of_file(path);
    if ((!always && plain_.contains(identity)) || open_.contains(identity)) {
      return std::nullopt;
    }
    if (std::ssize(open_) > kMaxIncludeDepth) {
      diagnostics_.fatal(directive, fmt::format("includes are nested more than {} deep", kMaxIncludeDepth));
    }
    const std::string bytes = read_source(path);
    budget_.read(bytes.size(), directive);
    std::optional<std::string> text = paste(path, bytes, always);
    if (text) {
      pasted_files.push_back(path);
    } else {
      plain_.insert(identity);
    }
    return text;
  }

  const CompileOptions& options_;
  Diagnostics diagnostics_;
  SourceBudget budget_{diagnostics_};
  std::set<std::string> open_;
  std::set<std::string> plain_;  ///< Known to need no pasting, so that each is read once.
};

}  // namespace

Unit compile_program(std::string_view source, const CompileOptions& options) {
  Paster paster(options);
  const std::optional<std::string> pasted = with_ample_stack(
      [&] { return source.size() > kMaxSourceBytes ? std::nullopt : paster.paste(options.name, source); });
  Unit unit = compile_unit(pasted ? *pasted : source, SourceKind::kProgram, options);
  unit.included_files.insert(unit.included_files.end(), paster.pasted_files.begin(),
                             paster.pasted_files.end());
  return unit;
}

}  // namespace runnel::language
