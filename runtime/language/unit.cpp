#include "runtime/language/unit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <runnel/error.hpp>

#include "runtime/ir/analysis/associativity.hpp"
#include "runtime/ir/analysis/scatter_plan.hpp"
#include "runtime/ir/analysis/shared_updates.hpp"
#include "runtime/ir/passes/contract.hpp"
#include "runtime/ir/passes/simplify.hpp"
#include "runtime/language/compiled.hpp"
#include "runtime/language/lower/combiners.hpp"
#include "runtime/language/lower/lowering.hpp"
#include "runtime/language/parse/outline.hpp"
#include "runtime/language/parse/parser.hpp"
#include "runtime/language/preprocess/preprocessor.hpp"
#include "runtime/language/source/limits.hpp"
#include "runtime/support/process_times.hpp"
#include "runtime/support/stack.hpp"

namespace runnel::language {
namespace {

TextRange range_of(std::span<const Token> tokens) {
  return {tokens.front().location.begin, tokens.front().location.through(tokens.back().location).end};
}

/// The name that a typedef or a struct seems to declare, though it could not be parsed.
const Token* declared_name(std::span<const Token> tokens) {
  if (tokens[0].is("struct")) {
    return &tokens[1];
  }
  const Token* name = nullptr;
  int depth = 0;
  for (const Token& token : tokens) {
    depth += token.is("{") || token.is("[") || token.is("(")   ? 1
             : token.is("}") || token.is("]") || token.is(")") ? -1
                                                               : 0;
    name = depth == 0 && token.is_word() ? &token : name;
  }
  return name != nullptr && !is_reserved_word(name->text) ? name : nullptr;
}

class Compilation {
 public:
  Compilation(std::span<const Source> sources, SourceKind kind, const CompileOptions& options, Rules rules,
              ExternValues values)
      : kind_(kind),
        is_program_(kind != SourceKind::kKernels),
        source_(preprocess(sources, kind, options, compiled_->store, diagnostics_)),
        outline_(outline(source_.tokens)),
        checker_(compiled_->tree, diagnostics_, outline_.host, compiled_->values, options.dialect, kind,
                 rules) {
    compiled_->rules = rules;
    compiled_->dialect = options.dialect;
    compiled_->checked = options.checked;
    compiled_->values = std::move(values);
  }

  Unit run() {
    if (kind_ == SourceKind::kFile && source_.skipped_header && !has_host_code()) {
      diagnostics_.add(*source_.skipped_header);
      diagnostics_.throw_if_failed();
    }
    check_token_limits();
    checker_.note_missing_header(source_.missing_header);
    for (std::size_t item = 0; item < outline_.items.size() && !diagnostics_.full(); ++item) {
      read_item(item);
      uses_.push_back(checker_.take_used_items());
      checker_.take_awaited();
    }
    std::vector<const Function*> launchable = declare_kernels();
    diagnostics_.throw_if_failed();
    check_value_names();
    unit_.kernel_text = compiled_->kernel_text = kernel_text();
    lower(launchable);
    unit_.text = source_.main->text();
    unit_.has_host_code = has_host_code();
    unit_.matrix_types = checker_.matrix_types();
    unit_.compiled = compiled_;
    unit_.included_files = std::move(source_.included_files);
    unit_.warnings = diagnostics_.render();
    return std::move(unit_);
  }

 private:
  std::span<Token> tokens_of(std::size_t item) {
    const Item& found = outline_.items[item];
    return std::span(source_.tokens).subspan(found.begin, found.end - found.begin);
  }

  [[nodiscard]] bool in_main_file(std::span<const Token> tokens) const {
    return tokens[0].location.file == source_.main;
  }

  [[nodiscard]] bool has_host_code() const {
    return std::ranges::any_of(outline_.items, [&](const Item& item) {
      return item.kind == Item::Kind::kHostCode &&
             (item.end > item.begin + 1 || !source_.tokens[item.begin].is(";"));
    });
  }

  void check_token_limits() {
    std::size_t count = 0;
    for (std::size_t item = 0; item < outline_.items.size(); ++item) {
      const Item::Kind kind = outline_.items[item].kind;
      if (kind == Item::Kind::kHostCode || (kind == Item::Kind::kConstant && is_program_)) {
        continue;
      }
      for (const Token& token : tokens_of(item)) {
        if (++count > kMaxKernelTokens) {
          diagnostics_.fatal(token.location,
                             fmt::format("the kernels and types have more than {} tokens", kMaxKernelTokens),
                             "split them into several modules, and keep large tables in streams");
        }
        if (token.text.size() > kMaxWordLength && (token.is_word() || token.kind == TokenKind::kNumber)) {
          diagnostics_.fatal(token.location, fmt::format("a name or a number may have at most {} characters",
                                                         kMaxWordLength));
        }
      }
    }
  }

  // All are lowered before any is simplified, so that a module which is too large is refused soon.
  void lower(const std::vector<const Function*>& functions) {
    std::size_t total = 0;
    for (const Function* function : functions) {
      Lowering::Result lowered = Lowering::lower(*function, compiled_->rules, diagnostics_);
      total += lowered.size;
      if (total > kMaxModuleSize) {
        diagnostics_.fatal(
            function->location,
            fmt::format("the module has more than {} operations once its sub-kernels are inlined",
                        kMaxModuleSize),
            "split it into several modules");
      }
      accesses_.merge(lowered.accesses);
      unit_.kernels.push_back(std::move(lowered.kernel));
    }
    for (std::size_t i = 0; i < functions.size(); ++i) {
      ir::Kernel& kernel = unit_.kernels[i];
      kernel = ir::simplify(kernel);
      ir::validate(kernel);
      check_meaning(*functions[i], kernel);
      if (std::ranges::any_of(functions[i]->parameters,
                              [](auto* each) { return each->combiner.has_value(); })) {
        compiled_->accumulators[functions[i]] =
            lower_accumulators(*functions[i], kernel, compiled_->rules, diagnostics_);
      }
      if (compiled_->rules != Rules::kBrook) {
        kernel = ir::contracted(kernel);
      }
      diagnostics_.throw_if_full();
    }
    diagnostics_.throw_if_failed();
  }

  /// What only a kernel's simplified code shows.
  void check_meaning(const Function& function, const ir::Kernel& kernel) {
    const auto object = [&](ir::Value at, std::string message, std::string help) {
      const ir::Site& site = kernel.sites[kernel[at].site];
      const auto access = accesses_.find({site.file, site.line});
      diagnostics_.add({.is_error = kernel.checks == ir::Checks::kEnforced,
                        .location = access != accesses_.end() ? access->second : function.location,
                        .message = std::move(message),
                        .advice = std::move(help)});
    };
    if (auto objection = ir::plan_scatters(kernel, ir::evident_axes(kernel)).objection) {
      object(objection->at, std::move(objection->message), std::move(objection->help));
    }
    if (const ir::Value at = ir::first_racing_shared_update(kernel); at != ir::kNone && !function.unchecked) {
      object(at,
             "several elements would update this place of shared memory at once, and updates would be lost",
             "use an atomic function, or += on integers, or add to a scatter array; if no two elements of "
             "a group ever touch the same place, put [unchecked] before the kernel");
    }
    // Only a launch refuses it, since gather_op and scatter_op take any operator.
    if (kernel.signature.reduction && !function.unchecked && !function.is_extern) {
      if (const std::optional<std::string> objection = ir::associativity_objection(kernel, {})) {
        diagnostics_.warning(function.location, fmt::format("'{}' {}", function.name, *objection))
            .help(std::string(ir::kAssociativityHelp));
      }
    }
  }

  /// Has the guesses that these tokens rest on confirmed by the host's compiler, or reports them.
  void check_guesses(std::span<const Token> tokens) {
    std::vector<GuessNumber> open;
    // The first may merely follow a conditional.
    std::ranges::transform(tokens.subspan(1), std::back_inserter(open), &Token::guess);
    while (!open.empty()) {
      const GuessNumber number = open.back();
      open.pop_back();
      if (number == kNoGuess || !checked_guesses_.insert(number).second) {
        continue;
      }
      const Guess& guess = source_.guesses[number];
      open.insert(open.end(), guess.basis.begin(), guess.basis.end());
      if (guess.undefined.empty() && guess.doubt.empty()) {
        continue;
      }
      const bool host_can_confirm = compiled_->rules == Rules::kBrook && !guess.undefined.empty() &&
                                    guess.outermost.file == source_.main;
      if (host_can_confirm) {
        unit_.undefined_macros.push_back({guess.outermost.begin, guess.undefined});
      } else if (!guess.doubt.empty()) {
        diagnostics_.error(guess.directive, "kernels depend on this condition, but " + guess.doubt)
            .help(
                "give the header's folder as an include folder, or #define or #undef the macro before this "
                "line");
      }
    }
  }

  void check_value_names() const {
    const std::deque<Extern>& externs = compiled_->tree.externs;
    for (const auto& [name, value] : compiled_->values.by_name) {
      if (!checker_.has_extern(name)) {
        std::string known;
        for (const Extern& declared : externs) {
          known += fmt::format("{}{}", known.empty() ? "" : ", ", declared.name);
        }
        throw ArgumentError(
            fmt::format("the module has no extern '{}'; it has {}", name, known.empty() ? "none" : known));
      }
    }
  }

  void read_item(std::size_t item) {
    const Item::Kind kind = outline_.items[item].kind;
    if (kind == Item::Kind::kKernel) {
      if (const Function* function = Parser(tokens_of(item), checker_, diagnostics_).kernel()) {
        functions_.emplace_back(function, item);
      }
    } else if (kind == Item::Kind::kType) {
      read_type(item);
    } else if (kind == Item::Kind::kExtern) {
      read_extern(item);
    } else if (kind == Item::Kind::kConstant) {
      read_constants(item);
    } else if (const std::span<Token> tokens = tokens_of(item); std::ranges::any_of(tokens, is_lookalike)) {
      // One in a kernel's head makes the kernel look like host code.
      report_stray(*std::ranges::find_if(tokens, is_lookalike), diagnostics_);
    } else if (!is_program_) {
      refuse_host_code(tokens);
    }
  }

  void refuse_host_code(std::span<const Token> tokens) {
    const auto first = std::ranges::find_if(tokens, [](const Token& token) { return !token.is(";"); });
    if (first == tokens.end()) {
      return;
    }
    if (first->kind == TokenKind::kOther) {
      report_stray(*first, diagnostics_);
      return;
    }
    const auto after_words =
        std::find_if_not(first, tokens.end(), [](const Token& token) { return token.is_word(); });
    const bool is_function = after_words != tokens.end() && after_words->is("(");
    diagnostics_.error(first->location, fmt::format("expected a kernel or a type, found '{}'", first->text))
        .help(!first->is_word() ? ""
              : is_function     ? "every function here starts with 'kernel' or 'reduce'"
                                : "there are no global variables; make it const, or use a parameter");
  }

  // In a program, constants that kernels cannot use are the host's.
  void read_constants(std::size_t item) {
    const std::size_t reported = diagnostics_.size();
    const int errors = diagnostics_.error_count();
    try {
      Parser(tokens_of(item), checker_, diagnostics_).constant_declaration(item);
    } catch (const CompileError&) {
      if (!is_program_) {  // The host's constants need not keep to the limits of kernels.
        throw;
      }
    }
    if (is_program_ && diagnostics_.error_count() > errors) {
      checker_.retract_item(item);
    }
    if (is_program_ && diagnostics_.size() > reported) {
      diagnostics_.retract(reported);
    }
  }

  // In a program, an `extern const` that kernels cannot use is the host's.
  void read_extern(std::size_t item) {
    const std::size_t reported = diagnostics_.size();
    const int errors = diagnostics_.error_count();
    const std::size_t externs = compiled_->tree.externs.size();
    Parser(tokens_of(item), checker_, diagnostics_).extern_declaration(item);
    if (diagnostics_.error_count() == errors) {
      extern_items_.push_back(item);
    } else if (is_program_ && tokens_of(item)[1].is("const")) {
      diagnostics_.retract(reported);
      checker_.retract_constants(externs);
    }
  }

  // A program may have types that only its host code can use. That is an error once a kernel names one.
  void read_type(std::size_t item) {
    const std::span<Token> tokens = tokens_of(item);
    const std::size_t reported = diagnostics_.size();
    const int errors = diagnostics_.error_count();
    const std::vector<TypeName> names = Parser(tokens, checker_, diagnostics_).type_declaration();
    if (diagnostics_.error_count() > errors) {
      NamedType unusable{error_type(), tokens[0].location, item};
      if (is_program_) {
        Diagnostic reason = diagnostics_.retract(reported);
        unusable = {nullptr, reason.location, item, std::move(reason.message)};
      }
      if (const Token* name = declared_name(tokens)) {
        checker_.define_type(name->text, std::move(unusable));
      }
      return;
    }
    const Extern* awaited = checker_.take_awaited();
    for (const TypeName& name : names) {
      checker_.define_type(name.name.text, {name.type, name.name.location, item, {}, awaited});
      const bool streamable =
          name.type->is_number() || name.type->is_matrix() || name.type->is(Type::Kind::kStruct);
      const bool is_main_name = !name.is_tag || (tokens[0].is("struct") && &name == &names.back());
      if (streamable && is_main_name && in_main_file(tokens)) {
        unit_.types.push_back(
            {range_of(tokens), std::string(name.name.text), name.defines_struct, leaves_of(*name.type)});
        constexpr std::size_t kPathBytesPerNumber = 64;
        for (const auto& [path, leaf] : unit_.types.back().fields) {
          checker_.count_declared(leaf.components.size() + path.size() / kPathBytesPerNumber,
                                  name.name.location);
        }
      }
    }
  }

  /// Returns the ones to lower.
  std::vector<const Function*> declare_kernels() {
    std::vector<const Function*> lowered;
    const bool needs_values = kind_ == SourceKind::kProgram && has_host_code();
    for (const auto& [function, item] : functions_) {
      const bool is_prototype = function->is_extern && tokens_of(item).back().is(";");
      const bool defined = function->body != nullptr && function->awaits == nullptr;
      const bool launchable =
          checker_.check_launchable(*function) &&
          (function->awaits == nullptr || (is_prototype && function->awaits->name == function->name));
      if (function->awaits != nullptr && !is_prototype && needs_values) {
        diagnostics_
            .error(function->location, fmt::format("'{}' needs the extern '{}', which has no value",
                                                   function->name, function->awaits->name))
            .see(function->awaits->location, "declared here")
            .help("Brook host code cannot specialise kernels; give the extern a default, or use a parameter");
      }
      if (defined && launchable) {
        lowered.push_back(function);
      }
      if (in_main_file(tokens_of(item))) {
        unit_.declarations.push_back({range_of(tokens_of(item)), function->signature, defined, launchable});
      }
    }
    for (const std::span<const Token> stretch : source_.inactive) {
      for (const Item& item : outline(stretch).items) {
        if (item.kind == Item::Kind::kKernel) {
          unit_.declarations.push_back(
              {.range = range_of(stretch.subspan(item.begin, item.end - item.begin)), .active = false});
        }
      }
    }
    std::ranges::stable_sort(unit_.declarations, {},
                             [](const KernelDeclaration& kernel) { return kernel.range.begin; });
    return lowered;
  }

  std::string kernel_text() {
    std::vector<bool> needed(uses_.size());
    for (const auto& [function, item] : functions_) {
      needed[item] = function->body != nullptr;
    }
    for (const std::size_t item : extern_items_) {
      needed[item] = true;
    }
    for (std::size_t item = needed.size(); item-- > 0;) {  // An item uses only earlier ones.
      for (const std::size_t used : uses_[item]) {
        needed[used] = needed[used] || needed[item];
      }
    }
    std::vector<Token> tokens;
    for (std::size_t item = 0; item < needed.size(); ++item) {
      if (needed[item]) {
        std::ranges::copy(tokens_of(item), std::back_inserter(tokens));
        check_guesses(tokens_of(item));
      }
    }
    std::string text = spell_with_lines(tokens);
    if (text.size() > kMaxSourceBytes) {
      diagnostics_.fatal(
          tokens[0].location,
          fmt::format("the kernels are larger than {} MiB once macros are expanded", kMaxSourceBytes >> 20));
    }
    return text;
  }

  SourceKind kind_;
  bool is_program_;
  std::shared_ptr<Compiled> compiled_ = std::make_shared<Compiled>();
  Diagnostics diagnostics_;
  Preprocessed source_;
  Outline outline_;
  Checker checker_;
  std::vector<std::pair<const Function*, std::size_t>> functions_;  ///< With their items.
  std::vector<std::vector<std::size_t>> uses_;  ///< For each item, the types that it names.
  std::vector<std::size_t> extern_items_;
  std::map<std::pair<std::string_view, int>, Location> accesses_;  ///< As in Lowering::Result.
  std::unordered_set<GuessNumber> checked_guesses_;
  Unit unit_;
};

}  // namespace

Unit compile_unit(std::string_view source, SourceKind kind, const CompileOptions& options) {
  const Source sources[] = {{options.name, source}};
  return compile_unit(sources, kind, options);
}

Unit compile_unit(std::span<const Source> sources, SourceKind kind, const CompileOptions& options) {
  if (sources.empty()) {
    throw ArgumentError("a module needs at least one source text or file");
  }
  const Rules rules = options.brook_rules ? Rules::kBrook : Rules::kRunnel;
  const TimeAdder time(ProcessTimes::translating);
  return with_ample_stack([&] { return Compilation(sources, kind, options, rules, {}).run(); });
}

void refuse_if_unavailable(const Compiled& unit, std::string_view kernel) {
  for (const Function& function : unit.tree.functions) {
    if (function.name == kernel && function.is_overloaded) {
      throw ArgumentError(fmt::format(
          "kernel '{}' is overloaded, so only kernels can call it; call it from one with a name of its own",
          kernel));
    }
    if (function.name == kernel && function.awaits != nullptr) {
      const Position where = function.awaits->location.position();
      throw ArgumentError(
          fmt::format("kernel '{}' needs the extern '{}' ({}:{}), which has no value; give it a default, or "
                      "a value with Module::specialise",
                      kernel, function.awaits->name, where.file, where.line));
    }
  }
}

Unit compile_with(std::string_view kernel_text, Dialect dialect, Rules rules, bool checked,
                  ExternValues values) {
  const CompileOptions options{.dialect = dialect, .checked = checked};
  const Source sources[] = {{options.name, kernel_text}};
  const TimeAdder time(ProcessTimes::translating);
  return with_ample_stack(
      [&] { return Compilation(sources, SourceKind::kKernels, options, rules, std::move(values)).run(); });
}

}  // namespace runnel::language
