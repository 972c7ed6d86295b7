#include "backends/gl/raw/includes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "runtime/language/source/lexer.hpp"
#include "runtime/language/source/source.hpp"
#include "runtime/language/source/token.hpp"
#include "runtime/support/files.hpp"

namespace runnel::gl {
namespace {

namespace fs = std::filesystem;

/// shaderc has no `#import`, so that becomes an `#include` whose name starts with this.
constexpr std::string_view kImported = "import:";
/// Guards make many cycles harmless, so a file may be inside itself a few times.
constexpr int kMaxTimesInsideItself = 3;
constexpr std::size_t kMaxShaderFiles = 4096;

/// Keeps to the white space that shaderc takes: no form feed, and no blank after a continuation.
std::string with_plain_spaces(std::string_view source) {
  std::string text;
  for (std::size_t at = 0; at < source.size(); ++at) {
    text += source[at] == '\f' || source[at] == '\v' ? ' ' : source[at];
    if (source[at] == '\\') {
      const std::size_t next = source.find_first_not_of(" \t", at + 1);
      at = next < source.size() && source[next] == '\n' ? next - 1 : at;
    }
  }
  return text;
}

std::string first_stray_error(const std::string& path, const std::string& text,
                              const std::vector<language::RawToken>& tokens) {
  const auto stray = std::ranges::find_if(tokens, [](const language::RawToken& token) {
    return token.kind == language::TokenKind::kOther && (token.text[0] < ' ' || token.text[0] > '~');
  });
  if (stray == tokens.end()) {
    return "";
  }
  const language::SourceFile file(path, text);
  const auto begin = static_cast<std::uint32_t>(stray->offset);
  const language::Location location{&file, begin, begin + static_cast<std::uint32_t>(stray->text.size())};
  language::Diagnostics diagnostics;
  report_stray({.kind = stray->kind, .text = stray->text, .location = location}, diagnostics);
  return diagnostics.render();
}

ShaderFiles::File prepare_file(std::string path, std::string_view bytes) {
  const std::string text = with_plain_spaces(language::normalize_source(path, bytes));
  const std::vector<language::RawToken> tokens = language::lex(text);
  ShaderFiles::File file{std::move(path), ""};
  file.stray = first_stray_error(file.path, text, tokens);
  std::size_t copied = 0;
  const auto replace = [&](std::size_t begin, std::size_t end, std::string_view with) {
    file.text.append(text, copied, begin - copied).append(with);
    copied = end;
  };
  for (std::size_t at = 0; at + 2 < tokens.size(); ++at) {
    const language::RawToken& operand = tokens[at + 2];
    if (tokens[at].text != "#" || !operand.in_directive ||
        operand.offset > text.find('\n', tokens[at].offset)) {
      continue;
    }
    const std::string_view directive = tokens[at + 1].text;
    if (directive == "version") {
      const bool has_profile =
          at + 3 < tokens.size() && tokens[at + 3].offset < text.find('\n', operand.offset);
      const language::RawToken& last = tokens[at + (has_profile ? 3 : 2)];
      file.version = fmt::format("{} {}", operand.text, has_profile ? last.text : "");
      replace(tokens[at].offset, last.offset + last.text.size(), "");
    } else if (directive == "import") {
      replace(tokens[at + 1].offset, operand.offset + 1,
              fmt::format("include {}{}", operand.text[0], kImported));
    } else if (directive == "pragma" && operand.text == "once") {
      file.once = true;
      replace(tokens[at].offset, operand.offset + operand.text.size(), "");
    }
  }
  replace(text.size(), text.size(), "\n");
  return file;
}

std::string file_identity(const std::string& path) {
  std::error_code missing;
  const fs::path canonical = fs::canonical(path, missing);
  return missing ? fs::path(path).lexically_normal() : canonical;
}

}  // namespace

ShaderFiles::ShaderFiles(std::string_view text, const CompileOptions& options)
    : options_(options),
      files_{prepare_file(options.name, text), prepare_file("<preamble>", options.preamble)} {}

std::string ShaderFiles::stray_errors() const {
  std::string errors;
  for (const File& file : files_) {
    errors += errors.find(file.stray) == std::string::npos ? file.stray : "";
  }
  return errors;
}

std::string ShaderFiles::chain(std::size_t file) const {
  return file <= kPreamble ? files_[file].path
                           : fmt::format("{} -> {}", chain(files_[file].parent), files_[file].path);
}

ShaderFiles::File ShaderFiles::find(std::string name, bool quoted, std::size_t parent) const {
  std::ranges::replace(name, '\\', '/');
  std::vector<std::string> folders = options_.include_dirs;
  if (quoted) {
    folders.insert(folders.begin(), fs::path(files_[parent].path).parent_path());
  }
  std::vector<std::string> roots = folders;
  if (std::ranges::count(roots, "") == 0) {
    roots.emplace_back();
  }
  for (const std::string& root : roots) {
    const std::string path = (fs::path(root) / name).lexically_normal();
    if (const std::optional<std::string> text = options_.resolver ? options_.resolver(path) : std::nullopt) {
      return prepare_file(path, *text);
    }
  }
  for (const std::string& folder : folders) {
    std::error_code missing;
    if (const fs::path path = fs::path(folder) / name; fs::is_regular_file(path, missing)) {
      return prepare_file(path, read_file(path));
    }
  }
  throw CompileError(fmt::format("cannot find '{}', in the chain {} -> {}", name, chain(parent), name));
}

void ShaderFiles::require_no_cycle(const File& file) const {
  const std::string identity = file_identity(file.path);
  std::vector<std::size_t> repeats;
  for (std::size_t outer = file.parent;; outer = files_[outer].parent) {
    if (file_identity(files_[outer].path) == identity) {
      repeats.push_back(outer);
    }
    if (outer <= kPreamble) {
      break;
    }
  }
  if (repeats.size() > kMaxTimesInsideItself) {
    throw CompileError(
        fmt::format("'{}' includes itself, in the chain {}; start it with '#pragma once', or use '#import'",
                    files_[repeats.back()].path, chain(repeats[repeats.size() - 2])));
  }
}

const ShaderFiles::File& ShaderFiles::include(const std::string& request, bool quoted, std::size_t parent) {
  if (files_.size() >= kMaxShaderFiles) {
    throw CompileError(fmt::format("files are included more than {} times", kMaxShaderFiles));
  }
  const bool imported = request.starts_with(kImported);
  File file = find(request.substr(imported ? kImported.size() : 0), quoted, parent);
  file.request = request;
  file.quoted = quoted;
  file.parent = parent;
  file.once = file.once || imported;
  const std::string identity = file_identity(file.path);
  if (std::ranges::any_of(files_, [&](const File& earlier) {
        return (file.once || earlier.once) && file_identity(earlier.path) == identity;
      })) {
    file.text.assign(1, '\n');
  } else {
    require_no_cycle(file);
  }
  return files_.emplace_back(std::move(file));
}

}  // namespace runnel::gl
