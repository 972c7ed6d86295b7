#include <fmt/format.h>

#include <unordered_map>

#include "runtime/language/parse/parser.hpp"

namespace runnel::language {

std::vector<Statement*> Parser::statements(bool in_switch) {
  std::vector<Statement*> list;
  while (!at_end() && !peek().is("}") && !(in_switch && (peek().is("case") || peek().is("default")))) {
    list.push_back(statement_or_recover());
    diagnostics_.throw_if_full();
  }
  return list;
}

Statement* Parser::statement_or_recover() {
  const std::size_t first = next_;
  const unsigned allowed = allowed_exits_;
  try {
    return statement();
  } catch (const Abandoned&) {
    allowed_exits_ = allowed;
  }
  // Goes back and skips the statement whole, so that its brackets stay balanced.
  const std::size_t failed = next_;
  const bool is_for = tokens_[first].is("for") || tokens_[first].is("[");
  int braces = 0;
  int parentheses = 0;
  for (next_ = first; !at_end() && (braces > 0 || !peek().is("}"));) {
    const Token& token = take();
    braces += token.is("{") ? 1 : token.is("}") ? -1 : 0;
    parentheses += token.is("(") ? 1 : token.is(")") ? -1 : 0;
    const bool closes =
        token.is("}") ? !peek().is(",") && !peek().is(";") : token.is(";") && !(is_for && parentheses > 0);
    if (closes && braces == 0 && next_ > failed && !peek().is("else")) {
      break;
    }
  }
  return checker_.block(tokens_[first].location, {});
}

Statement* Parser::scoped_statement() {
  const Scope scope(checker_);
  return statement();
}

Statement* Parser::loop_body() {
  const unsigned allowed = std::exchange(allowed_exits_, allowed_exits_ | kBreak | kContinue);
  Statement* body = scoped_statement();
  allowed_exits_ = allowed;
  return body;
}

Expr* Parser::bracketed_condition() {
  expect("(");
  Expr* test = checker_.condition(expression());
  expect(")");
  return test;
}

Statement* Parser::statement() {
  const Level level(*this);
  const Location start = peek().location;
  if (accept("{")) {
    const Scope scope(checker_);
    Statement* block = checker_.block(start, statements());
    expect("}");
    return block;
  }
  if (accept(";") || drop_hook_call()) {
    return checker_.block(start, {});
  }
  if (accept("if")) {
    return if_statement();
  }
  if (peek().is("[") && peek(1).is("unroll") && peek(2).is("]")) {
    next_ += 3;
    expect("for");
    return for_statement(true);
  }
  if (accept("for")) {
    return for_statement(false);
  }
  if (accept("switch")) {
    return switch_statement();
  }
  if (accept("while")) {
    Expr* test = bracketed_condition();
    return checker_.loop(Statement::Kind::kLoop, start, test, nullptr, loop_body());
  }
  if (accept("do")) {
    Statement* body = loop_body();
    expect("while");
    Expr* test = bracketed_condition();
    expect_semicolon();
    return checker_.loop(Statement::Kind::kDoLoop, start, test, nullptr, body);
  }
  const bool discards =
      peek().is("discard") && checker_.find_variable("discard") == nullptr && !peek(1).is("(");
  if (peek().is("break") || peek().is("continue") || peek().is("return") || discards) {
    return exit_statement();
  }
  if (peek().is("case") || peek().is("default")) {
    refuse(start, fmt::format("'{}' must stand directly inside a 'switch'", peek().text));
  }
  if (peek().is("goto") || (peek().is_word() && peek(1).is(":"))) {
    refuse(start, "kernels have no 'goto' or labels", "use 'break', 'continue' or 'return'");
  }
  if (peek().is("typedef")) {
    refuse(start, "a type cannot be declared inside a kernel", "move it above the kernel");
  }
  if (starts_declaration()) {
    return declaration();
  }
  Expr* value = expression();
  expect_semicolon();
  return checker_.expression_statement(value);
}

bool Parser::drop_hook_call() {
  if (!peek().is_word() || !peek(1).is("(") || !checker_.is_host_hook(peek().text)) {
    return false;
  }
  const std::size_t first = next_;
  const Token& name = take();
  take();
  skip_past(")");
  if (!peek().is(";")) {
    next_ = first;
    return false;
  }
  for (Token& token : tokens_.subspan(first, next_ - first)) {
    token.omitted = true;
  }
  diagnostics_
      .warning(since(name.location),
               fmt::format("this call of the host hook '__{}_cpu_inner' is dropped", name.text))
      .help("kernels cannot run host code; to see a value, write it to an output");
  take();
  return true;
}

Statement* Parser::if_statement() {
  const Location start = previous().location;
  Expr* test = bracketed_condition();
  std::vector<Statement*> arms{scoped_statement()};
  if (accept("else")) {
    arms.push_back(scoped_statement());
  }
  return checker_.if_statement(start, test, std::move(arms));
}

Statement* Parser::for_statement(bool unrolled) {
  const Location start = previous().location;
  const Scope scope(checker_);
  std::vector<Statement*> parts;
  expect("(");
  if (starts_declaration()) {
    parts.push_back(declaration());
  } else if (!accept(";")) {
    parts.push_back(checker_.expression_statement(expression()));
    expect(";");
  }
  Expr* test = peek().is(";") ? nullptr : checker_.condition(expression());
  expect(";");
  Expr* step = peek().is(")") ? nullptr : expression();
  expect(")");
  parts.push_back(checker_.loop(Statement::Kind::kLoop, start, test, step, loop_body()));
  parts.back()->unrolled = unrolled;
  return checker_.block(start, std::move(parts));
}

Statement* Parser::switch_statement() {
  const Location start = previous().location;
  expect("(");
  Expr* selected = checker_.selector(expression());
  expect(")");
  expect("{");
  const Scope scope(checker_);
  const unsigned allowed = std::exchange(allowed_exits_, allowed_exits_ | kBreak);
  std::unordered_map<std::optional<std::int64_t>, Location> seen;  // The empty key is `default`.
  std::vector<Statement*> sections;
  while (!at_end() && !accept("}")) {
    std::vector<std::int64_t> labels;
    bool is_default = false;
    do {
      const Location place = peek().location;
      std::optional<std::int64_t> label;
      const bool is_case = !accept("default");
      if (is_case) {
        expect("case");
        label = checker_.case_label(conditional(), selected);
      }
      expect(":");
      is_default = is_default || !is_case;
      if (label) {
        labels.push_back(*label);
      }
      if (label || !is_case) {
        if (const auto [earlier, is_new] = seen.emplace(label, since(place)); !is_new) {
          diagnostics_.error(since(place), "this label is used twice")
              .see(earlier->second, "first used here");
        }
      }
    } while (peek().is("case") || peek().is("default"));
    sections.push_back(checker_.block(start, statements(true)));
    sections.back()->labels = std::move(labels);
    sections.back()->is_default = is_default;
  }
  allowed_exits_ = allowed;
  return checker_.switch_statement(start, selected, std::move(sections));
}

Statement* Parser::exit_statement() {
  const Token& word = take();
  const Exit how = word.is("break")      ? kBreak
                   : word.is("continue") ? kContinue
                   : word.is("return")   ? kReturn
                                         : kDiscard;
  if ((allowed_exits_ & how) == 0) {
    refuse(word.location,
           fmt::format("'{}' is not inside a loop{}", word.text, how == kBreak ? " or a 'switch'" : ""));
  }
  Expr* value = how == kReturn && !peek().is(";") ? expression() : nullptr;
  expect_semicolon();
  return checker_.exit(how, word.location, value);
}

bool Parser::starts_declaration() const {
  const bool two_words = peek().is_word() && peek(1).is_word() && !peek().is("indexof") &&
                         !peek().is("else") && checker_.find_variable(peek().text) == nullptr;
  return two_words || (starts_type() && !peek(1).is("("));
}

Statement* Parser::declaration() {
  const Location start = peek().location;
  if (accept("static") && !peek().is("const")) {
    diagnostics_.error(start, "kernels have no static variables")
        .help("keep state between calls in a stream");
  }
  accept("register");
  const bool is_shared = !checker_.names_type("shared") && accept("shared");
  const Specifiers specified = specifiers();
  std::vector<Statement*> list;
  do {
    list.push_back(declarator(specified, is_shared));
  } while (accept(","));
  expect_semicolon();
  return checker_.block(start, std::move(list));
}

Statement* Parser::declarator(const Specifiers& specified, bool is_shared) {
  const Token& name = peek(peek().is("*") ? 1 : 0);
  Variable variable{.name = name.text,
                    .location = name.location,
                    .type = error_type(),
                    .is_const = specified.is_const,
                    .is_shared = is_shared};
  try {
    expect_name();
    if (peek().is("<")) {
      refuse(peek().location, "a stream cannot be declared inside a kernel",
             "declare it on the host, and pass it as a parameter");
    }
    const bool unsized = peek().is("[") && peek(1).is("]");
    next_ += unsized ? 2 : 0;
    const Type* type = array_suffixes(specified.type);
    std::optional<Initializer> initial;
    if (accept("=")) {
      initial = initializer();
    }
    variable.type = type;
    return checker_.declaration(variable, initial ? &*initial : nullptr, unsized);
  } catch (const Abandoned&) {
    if (name.is_word() && !is_reserved_word(name.text)) {
      checker_.declare(variable);  // So that its uses are no further errors.
    }
    throw;
  }
}

Initializer Parser::initializer() {
  const Location start = peek().location;
  if (!accept("{")) {
    Expr* value = assignment();
    return {value->location, value};
  }
  const Level level(*this);
  std::vector<Initializer> items;
  for (bool more = true; more && !peek().is("}"); more = accept(",")) {
    items.push_back(initializer());
  }
  expect("}");
  return {since(start), nullptr, std::move(items)};
}

}  // namespace runnel::language
