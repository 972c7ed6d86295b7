#include "runtime/language/preprocess/preprocessor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <runnel/error.hpp>
#include <unordered_set>
#include <utility>

#include "runtime/language/preprocess/condition.hpp"
#include "runtime/language/preprocess/host_macros.hpp"
#include "runtime/language/preprocess/library_headers.hpp"
#include "runtime/language/preprocess/macros.hpp"
#include "runtime/language/source/limits.hpp"
#include "runtime/language/source/literal.hpp"
#include "runtime/language/source/source_budget.hpp"

namespace runnel::language {
namespace {

namespace fs = std::filesystem;

// A program's conditionals should choose here as they do in the host's compiler.
constexpr std::string_view kHostMacros[] = {"__linux__", "__unix__"};

constexpr std::string_view kHasInclude = "__has_include";

/// Whether a file starts with `#ifndef X` and a bare `#define X`, which no other header has a say in.
bool starts_with_guard(std::span<const RawToken> raw) {
  return raw.size() > 6 && raw[1].text == "ifndef" && raw[4].text == "define" && raw[5].text == raw[2].text &&
         raw[6].starts_line;
}

std::string identity_of(const std::string& path) {
  std::error_code error;
  const fs::path canonical = fs::canonical(path, error);
  return (error ? fs::path(path).lexically_normal() : canonical).string();
}

std::string join_lines(std::string_view text) {
  std::string joined;
  for (const char c : text) {
    const std::size_t last = c == '\n' ? joined.find_last_not_of(" \t") : std::string::npos;
    if (last != std::string::npos && joined[last] == '\\') {
      joined.resize(last);
    } else {
      joined += c;
    }
  }
  return joined;
}

class Preprocessor {
 public:
  Preprocessor(SourceKind kind, const CompileOptions& options, TextStore& store, Diagnostics& diagnostics)
      : kind_(kind),
        is_program_(kind != SourceKind::kKernels),
        options_(options),
        store_(store),
        diagnostics_(diagnostics),
        macros_(store, diagnostics),
        budget_(diagnostics),
        host_(options) {}

  Preprocessed run(std::span<const Source> sources) {
    predefine(std::string(kHasInclude));
    if (is_program_) {
      for (const std::string_view name : kHostMacros) {
        predefine(std::string(name));
      }
    }
    for (const std::string& definition : options_.defines) {
      predefine(definition);
    }
    if (!options_.preamble.empty()) {
      read(open({"<preamble>", options_.preamble}));
    }
    for (const Source& source : sources) {
      SourceFile& file = open(source);
      result_.main = result_.main != nullptr ? result_.main : &file;
      if (const std::string identity = identity_of(file.path()); !read_once_.contains(identity)) {
        seen_.insert(identity);
        read(file);
      }
    }
    return std::move(result_);
  }

 private:
  struct Conditional {
    Location location;
    bool active = false;
    bool settled = false;  ///< No later arm can be the active one.
    bool has_else = false;
    GuessNumber guess = kNoGuess;  ///< For its arms so far, and the conditionals around it.
  };

  struct HeaderName {
    std::string name;
    bool quoted = false;
  };

  struct Header {
    std::string path;
    std::optional<std::string> text{};  ///< If it comes from the resolver or the library.
  };

  /// The state of reading one file.
  struct Reading {
    SourceFile& file;
    std::vector<Conditional> conditionals{};
    bool once = false;

    [[nodiscard]] GuessNumber guess() const {
      return conditionals.empty() ? kNoGuess : conditionals.back().guess;
    }
    [[nodiscard]] bool active() const { return conditionals.empty() || conditionals.back().active; }
  };

  SourceFile& open(const Source& source) {
    if (source.text.size() > kMaxSourceBytes) {
      budget_.read(source.text.size(), {&store_.files.emplace_back(std::string(source.name), "")});
    }
    SourceFile& file =
        store_.files.emplace_back(std::string(source.name), normalize_source(source.name, source.text));
    budget_.read(source.text.size(), {&file});
    return file;
  }

  Token cook(const RawToken& raw, const SourceFile& file) {
    const bool continued = raw.text.find('\n') != std::string_view::npos;
    const auto begin = static_cast<std::uint32_t>(raw.offset);
    return {.kind = raw.kind,
            .text = continued ? store_.keep(join_lines(raw.text)) : raw.text,
            .location = {&file, begin, begin + static_cast<std::uint32_t>(raw.text.size())}};
  }

  void predefine(std::string definition) {
    if (const std::size_t equals = definition.find('='); equals != std::string::npos) {
      definition[equals] = ' ';
    } else {
      definition += " 1";
    }
    define_from("<command line>", std::move(definition));
  }

  /// Takes what would follow `#define`, and returns its tokens.
  std::vector<Token> define_from(std::string origin, std::string definition) {
    const SourceFile& file = store_.files.emplace_back(std::move(origin), std::move(definition));
    std::vector<Token> tokens;
    for (const RawToken& raw : lex(file.text())) {
      tokens.push_back(cook(raw, file));
    }
    if (!macros_.define(tokens)) {
      diagnostics_.error({&file}, "malformed macro definition").help("write NAME or NAME=VALUE");
    }
    return tokens;
  }

  void read(SourceFile& file) {
    Reading reading{file};
    const std::vector<RawToken> raw = lex(file.text());
    budget_.split(raw, file);
    if (starts_with_guard(raw)) {
      settled_.insert(raw[2].text);
    }
    std::vector<Token> run;  // One directive, or all the text between two.
    for (std::size_t i = 0; i < raw.size();) {
      const bool is_directive = raw[i].in_directive;
      run.clear();
      do {
        const Token token = cook(raw[i], file);
        if (token.is("/*") || (reading.active() && is_false_space(token))) {
          report_stray(token, diagnostics_);
          diagnostics_.throw_if_full();
        } else {
          run.push_back(token);
        }
      } while (++i < raw.size() && !(raw[i].starts_line && (is_directive || raw[i].in_directive)));

      const bool was_active = reading.active();
      if (is_directive) {
        directive(run, reading);
      } else if (was_active) {
        expand(run, reading.guess());
      } else if (&file == result_.main) {
        result_.inactive.back().insert(result_.inactive.back().end(), run.begin(), run.end());
      }
      diagnostics_.throw_if_full();
      if (was_active && !reading.active() && &file == result_.main) {
        result_.inactive.emplace_back();
      }
    }
    for (const Conditional& open : reading.conditionals) {
      diagnostics_.error(open.location, "this conditional has no '#endif'");
    }
  }

  GuessNumber add_guess(Guess guess) {
    std::erase(guess.basis, kNoGuess);
    guess.basis.erase(std::unique(guess.basis.begin(), guess.basis.end()), guess.basis.end());
    if (guess.undefined.empty() && guess.doubt.empty() && guess.basis.size() < 2) {
      return guess.basis.empty() ? kNoGuess : guess.basis[0];
    }
    result_.guesses.push_back(std::move(guess));
    return static_cast<GuessNumber>(result_.guesses.size() - 1);
  }

  GuessNumber joined(GuessNumber a, GuessNumber b) {
    return a == kNoGuess || b == kNoGuess ? std::max(a, b) : add_guess({.basis = {a, b}});
  }

  void expand(std::span<const Token> text, GuessNumber guess) {
    const std::size_t first = result_.tokens.size();
    macros_.expand(text, result_.tokens);
    for (Token& token : std::span(result_.tokens).subspan(first)) {
      token.guess = joined(token.guess, joined(guess, std::exchange(ended_guess_, kNoGuess)));
    }
  }

  /// For a fault that only the host's compiler can judge, unless it lies within a kernel.
  void complain(const Location& location, std::string message) {
    if (is_program_) {
      result_.tokens.push_back(store_.problem(location, std::move(message)));
    } else {
      diagnostics_.error(location, std::move(message));
    }
  }

  /// Returns whether there was one.
  bool report_lookalike(std::span<const Token> tokens) {
    const auto found = std::ranges::find_if(tokens, is_lookalike);
    if (found != tokens.end()) {
      report_stray(*found, diagnostics_);
    }
    return found != tokens.end();
  }

  void directive(std::span<const Token> line, Reading& reading) {
    if (line.size() < 2) {
      return;
    }
    const Token& name = line[1];
    const std::span<const Token> rest = line.subspan(2);
    const Location whole = line[0].location.through(line.back().location);
    if ((name.is("define") || name.is("undef")) && !rest.empty() &&
        (reading.active() || reading.guess() != kNoGuess)) {
      macros_.set_guess(rest[0].text, reading.guess());
    }
    if (conditional(name, rest, whole, reading) || !reading.active()) {
      return;
    }
    if (name.is("define")) {
      if (!macros_.define(rest)) {
        complain(whole, "malformed macro definition");
      }
    } else if (name.is("undef") && !rest.empty()) {
      macros_.undefine(rest[0].text);
      settled_.insert(rest[0].text);
    } else if (name.is("include") || name.is("import")) {
      include(rest, whole, name.is("import"));
    } else if (name.is("line") || name.kind == TokenKind::kNumber) {
      renumber(name.is("line") ? rest : line.subspan(1), whole, reading.file);
    } else if (name.is("pragma")) {
      if (!rest.empty() && rest[0].is("once") && !std::exchange(reading.once, true)) {
        read_once_.insert(identity_of(reading.file.path()));
      }
    } else if (name.is("error")) {
      complain(whole, spell(line));
    } else if (name.is("warning")) {
      if (!is_program_) {
        diagnostics_.warning(whole, spell(line));
      }
    } else {
      complain(whole, fmt::format("invalid directive '#{}'", name.text));
    }
  }

  /// Defines a macro as the host does, with those that it needs. Returns false if the host has none.
  bool adopt(std::string_view name) {
    const std::optional<std::string> definition = host_.definition_of(name);
    if (!definition) {
      return false;
    }
    for (const Token& token : define_from("<host's macro>", *definition)) {
      if (token.is_word() && !macros_.defined(token.text) && !settled_.contains(token.text)) {
        adopt(token.text);
      }
    }
    return true;
  }

  /// Gives the macros of a condition the host's values, and notes what is left to guess.
  void consult_host(std::span<const Token> condition, Guess& guess) {
    for (const std::string_view name : macros_.names_in(condition)) {
      guess.basis.push_back(macros_.guess_for(name));
      const bool is_known = macros_.defined(name) || settled_.contains(name) || name == "defined";
      if (!is_known && host_.may_define(name) && !adopt(name)) {
        guess.undefined.emplace_back(name);
        guess.doubt = host_.doubt_about(name);
      }
    }
  }

  /// The condition with a number in place of each `__has_include(...)`.
  std::vector<Token> with_headers_sought(std::span<const Token> condition) {
    std::vector<Token> result;
    for (auto token = condition.begin(); token != condition.end(); ++token) {
      result.push_back(*token);
      if (!token->is(kHasInclude) || token + 1 == condition.end() || !token[1].is("(")) {
        continue;
      }
      const auto close = std::ranges::find(token, condition.end(), ")", &Token::text);
      const std::optional<HeaderName> header =
          close != condition.end() ? header_name({token + 2, close}) : std::nullopt;
      if (header) {
        const bool found = find_header(header->name, header->quoted, *token->location.file) ||
                           (is_program_ && host_.finds(header->name));
        result.back() = {.kind = TokenKind::kNumber, .text = found ? "1" : "0", .location = token->location};
        token = close;
      }
    }
    return result;
  }

  /// Decides the next arm of a conditional.
  bool holds(const Token& name, std::span<const Token> rest, const Location& whole,
             Conditional& conditional) {
    const std::vector<Token> condition = with_headers_sought(rest);
    Guess guess{.directive = whole,
                .outermost = chain_.empty() ? conditional.location : chain_.front(),
                .basis = {conditional.guess}};
    if (is_program_) {
      consult_host(condition, guess);
    }
    std::optional<bool> value;
    if (!name.text.ends_with("def")) {
      value = evaluate_condition(condition, macros_, diagnostics_);
    } else if (!rest.empty() && rest[0].is_word()) {
      value = macros_.defined(rest[0].text) != name.is("ifndef");
    }
    if (!value && !report_lookalike(rest)) {
      complain(whole, fmt::format("cannot evaluate the condition of this '#{}'", name.text));
      guess.undefined.clear();
      guess.doubt = is_program_ ? "only the host's compiler can evaluate it" : "";
    }
    conditional.guess = add_guess(std::move(guess));
    return value.value_or(false);
  }

  /// Returns whether the directive is one of the conditional ones.
  bool conditional(const Token& name, std::span<const Token> rest, const Location& whole, Reading& reading) {
    std::vector<Conditional>& open = reading.conditionals;
    if (name.is("if") || name.is("ifdef") || name.is("ifndef")) {
      if (std::ssize(open) == kMaxNesting) {
        diagnostics_.fatal(whole, fmt::format("conditionals are nested more than {} deep", kMaxNesting));
      }
      Conditional opened{.location = whole, .guess = reading.guess()};
      opened.active = reading.active() && holds(name, rest, whole, opened);
      opened.settled = opened.active || !reading.active();
      open.push_back(opened);
    } else if ((name.is("elifdef") || name.is("elifndef")) && !open.empty()) {
      // Compilers before C++23 pass over it in a skipped arm, or not, by their options.
      if (open.size() == 1 || open[open.size() - 2].active) {
        complain(
            whole,
            fmt::format("'#{}' means different things to different compilers; write '#elif {}defined(NAME)'",
                        name.text, name.is("elifdef") ? "" : "!"));
      }
    } else if (!name.is("elif") && !name.is("else") && !name.is("endif")) {
      return false;
    } else if (open.empty()) {
      diagnostics_.error(whole, fmt::format("'#{}' without '#if'", name.text));
    } else if (name.is("endif")) {
      ended_guess_ = joined(ended_guess_, open.back().guess);
      open.pop_back();
    } else if (open.back().has_else) {
      diagnostics_.error(whole, fmt::format("'#{}' after '#else'", name.text));
    } else {
      Conditional& last = open.back();
      last.has_else = name.is("else");
      last.active = !last.settled && (last.has_else || holds(name, rest, whole, last));
      last.settled = last.settled || last.active;
    }
    return true;
  }

  void renumber(std::span<const Token> operands, const Location& whole, SourceFile& file) {
    std::vector<Token> tokens;
    macros_.expand(operands, tokens);
    const std::optional<Literal> line = tokens.empty() ? std::nullopt : read_literal(tokens[0]);
    const bool named = tokens.size() > 1;
    if (!line || line->kind != Literal::Kind::kInteger || line->integer > std::numeric_limits<int>::max() ||
        (named && tokens[1].kind != TokenKind::kString)) {
      complain(whole, "'#line' takes a line number and perhaps a quoted file name");
      return;
    }
    std::string path = named ? unquote(tokens[1].text) : std::string(whole.position().file);
    if (path.size() > kMaxPathLength) {
      diagnostics_.fatal(whole, fmt::format("a file name may have at most {} bytes", kMaxPathLength));
    }
    if (!named) {
      budget_.read(path.size(), whole);
    }
    file.renumber(whole.end, std::move(path), static_cast<int>(line->integer));
  }

  [[nodiscard]] std::optional<Header> find_header(std::string name, bool quoted,
                                                  const SourceFile& from) const {
    std::ranges::replace(name, '\\', '/');
    std::vector<std::string> folders = options_.include_dirs;
    if (quoted) {
      folders.insert(folders.begin(), fs::path(from.path()).parent_path().string());
    }
    if (options_.resolver) {
      std::vector<std::string> roots = folders;
      if (std::ranges::find(roots, "") == roots.end()) {
        roots.emplace_back();
      }
      for (const std::string& root : roots) {
        const std::string path = (fs::path(root) / name).lexically_normal().string();
        if (std::optional<std::string> text = options_.resolver(path)) {
          return Header{path, std::move(text)};
        }
      }
    }
    for (const std::string& folder : folders) {
      std::error_code ignored;
      if (const fs::path path = fs::path(folder) / name; fs::is_regular_file(path, ignored)) {
        return Header{path.string()};
      }
    }
    if (const std::string_view text = library_header(name); !text.empty()) {
      return Header{name, std::string(text)};
    }
    return std::nullopt;
  }

  /// An error at the last of these directives.
  static Diagnostic chained(std::span<const Location> chain, std::string message, std::string help) {
    return {.location = chain.back(),
            .message = std::move(message),
            .advice = std::move(help),
            .included_from = {chain.rbegin() + 1, chain.rend()}};
  }

  [[noreturn]] void stop(Diagnostic diagnostic) {
    diagnostics_.add(std::move(diagnostic));
    throw CompileError(diagnostics_.render());
  }

  // Guards make many cycles harmless, so one is an error only once it has reached the limit.
  [[noreturn]] void refuse_depth() {
    std::vector<std::string> identities;
    for (const Location& directive : chain_) {
      const std::string identity = identity_of(directive.file->path());
      if (std::ranges::find(identities, identity) != identities.end()) {
        stop(chained(std::span(chain_).first(identities.size()),
                     fmt::format("'{}' includes itself", directive.file->path()),
                     "start it with '#pragma once', or use '#import'"));
      }
      identities.push_back(identity);
    }
    stop(chained(chain_, fmt::format("includes are nested more than {} deep", kMaxIncludeDepth), ""));
  }

  std::optional<HeaderName> header_name(std::span<const Token> operands) {
    std::vector<Token> expanded;
    if (!operands.empty() && operands[0].is_word()) {
      macros_.expand(operands, expanded);
      operands = expanded;
    }
    const std::string spelling = spell(operands);
    const bool quoted = spelling.starts_with('"');
    const std::size_t end = spelling.find(quoted ? '"' : '>', 1);
    if (end == std::string::npos || (!quoted && !spelling.starts_with('<'))) {
      return std::nullopt;
    }
    return HeaderName{spelling.substr(1, end - 1), quoted};
  }

  void include(std::span<const Token> operands, const Location& whole, bool once) {
    const std::optional<HeaderName> named = header_name(operands);
    if (!named) {
      if (!report_lookalike(operands)) {
        complain(whole, "expected a file name in quotes");
      }
      return;
    }
    const std::string& name = named->name;
    const bool holds_kernels = !is_program_ || (kind_ == SourceKind::kFile &&
                                                (once || name.ends_with(".br") || name.ends_with(".brh")));
    const bool is_runnels =
        name.starts_with("brook/") || (name.starts_with("runnel/") && name.ends_with(".hpp"));
    if (is_runnels && !holds_kernels && !named->quoted) {
      return;
    }
    budget_.include(whole);
    chain_.push_back(whole);
    std::optional<Header> header = find_header(name, named->quoted, *whole.file);
    if (!header && !is_runnels) {
      host_.note_skipped(name);
      if (name.ends_with(".brh") || (named->quoted && result_.missing_header.empty())) {
        result_.missing_header = name;
      }
    }
    if (header) {
      enter(std::move(*header), whole, once);
    } else if (holds_kernels || (named->quoted && !result_.skipped_header)) {
      Diagnostic missing =
          chained(chain_, fmt::format("cannot find '{}'", name),
                  name.ends_with(".h") && !named->quoted
                      ? "kernels need no header of the host's, since the maths functions are built in; other "
                        "headers are sought in the include folders"
                      : "headers are sought beside the including file, then in the include folders");
      if (holds_kernels) {
        stop(std::move(missing));
      }
      result_.skipped_header = std::move(missing);
    }
    chain_.pop_back();
  }

  void enter(Header header, const Location& whole, bool once) {
    const std::string& path = header.path;
    const std::string identity = identity_of(path);
    const bool seen = !seen_.insert(identity).second;
    const bool skip = read_once_.contains(identity) || (once && seen);
    if (once) {
      read_once_.insert(identity);
    }
    if (skip) {
      return;
    }
    if (std::ssize(chain_) > kMaxIncludeDepth) {
      refuse_depth();
    }
    std::string bytes;
    try {
      bytes = header.text ? std::move(*header.text) : read_source(path);
    } catch (const Error& failure) {
      diagnostics_.fatal(whole, failure.what());
    }
    // A program may include the header that is made from it, which holds nothing that it lacks.
    if (bytes.starts_with(kTranslationMark) && result_.main != nullptr &&
        fs::path(path).stem() == fs::path(result_.main->path()).stem()) {
      return;
    }
    if (!seen && !header.text) {
      result_.included_files.push_back(path);
    }
    budget_.read(bytes.size(), whole);
    read(store_.files.emplace_back(path, normalize_source(path, bytes)));
  }

  SourceKind kind_;
  bool is_program_;
  const CompileOptions& options_;
  TextStore& store_;
  Diagnostics& diagnostics_;
  Macros macros_;
  SourceBudget budget_;
  HostMacros host_;
  Preprocessed result_;
  std::unordered_set<std::string_view> settled_;  ///< Names whose absence the source itself has seen to.
  GuessNumber ended_guess_ = kNoGuess;            ///< Of the conditionals since the last token.
  std::unordered_set<std::string> seen_;
  std::unordered_set<std::string> read_once_;
  std::vector<Location> chain_;  ///< The directives being followed, outermost first.
};

}  // namespace

Preprocessed preprocess(std::span<const Source> sources, SourceKind kind, const CompileOptions& options,
                        TextStore& store, Diagnostics& diagnostics) {
  return Preprocessor(kind, options, store, diagnostics).run(sources);
}

}  // namespace runnel::language
