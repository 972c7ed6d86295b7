#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/language/check/checker.hpp"
#include "runtime/language/source/token.hpp"

namespace runnel::language {

/// A name that a typedef or a struct definition gives to a type.
struct TypeName {
  Token name;
  const Type* type = nullptr;
  bool defines_struct = false;
  bool is_tag = false;
};

/// Reads one item of an outline by recursive descent.
class Parser {
 public:
  Parser(std::span<Token> tokens, Checker& checker, Diagnostics& diagnostics);

  /// A definition or a prototype. Null if its head is malformed.
  const Function* kernel();
  /// A typedef or a struct definition. It is for the caller to declare the names.
  std::vector<TypeName> type_declaration();
  /// An `extern typedef` or an `extern const`, which is the outline's `item`.
  void extern_declaration(std::size_t item);
  /// Constants, tables or an enum at file scope, which are the outline's `item`.
  void constant_declaration(std::size_t item);

 private:
  /// Thrown once a syntax error is reported, to reach the next statement.
  struct Abandoned {};

  /// Counts one level of nesting while it lives.
  class Level {
   public:
    explicit Level(Parser& parser);
    ~Level() { --parser_.nesting_; }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;

   private:
    Parser& parser_;
  };

  /// Holds a scope of names open while it lives.
  class Scope {
   public:
    explicit Scope(Checker& checker) : checker_(checker) { checker_.open_scope(); }
    ~Scope() { checker_.close_scope(); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Checker& checker_;
  };

  struct Specifiers {
    const Type* type = nullptr;
    std::string spelling{};
    bool is_const = false;
  };

  // Tokens.
  [[nodiscard]] bool at_end() const { return next_ >= tokens_.size(); }
  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  [[nodiscard]] const Token& previous() const { return tokens_[next_ - 1]; }
  [[nodiscard]] Location since(const Location& start) const { return start.through(previous().location); }
  const Token& take();
  bool accept(std::string_view spelling);
  const Token& expect(std::string_view spelling);
  const Token& expect_name();
  void expect_semicolon();
  /// Skips up to and including `closer`, with any brackets before it.
  void skip_past(std::string_view closer);
  [[noreturn]] void unexpected(std::string_view wanted);
  [[noreturn]] void refuse(const Location& location, std::string message, std::string help = {});
  [[noreturn]] void refuse_pointer();

  // Types and kernels.
  [[nodiscard]] bool starts_type(std::size_t ahead = 0) const;
  Specifiers specifiers();
  const Type* base_type();
  const Type* signed_type();
  const Type* struct_type();
  const Type* array_suffixes(const Type* element);
  void enum_declaration(std::size_t item);
  struct Attributes {
    bool unchecked = false;
    ir::FloatMode floats = ir::kDefaultFloats;
  };
  void kernel_attributes(Attributes& attributes);
  /// Takes the rest of `long long int` or `short int`.
  void finish_integer_type(const Token& first);
  GroupExtents group_extents();
  Function& kernel_head();
  void parameter();
  /// Empty if none comes next.
  std::optional<EdgeRule> edge_rule();
  /// What stands in the brackets of `reduce(+)`, or null if no such qualifier comes next.
  const Token* combiner();
  void array_parameter(Variable& variable, Parameter& parameter);

  // Statements.
  /// Those up to a `}`, or up to a label if `in_switch`.
  std::vector<Statement*> statements(bool in_switch = false);
  Statement* statement_or_recover();
  Statement* statement();
  Statement* scoped_statement();
  Statement* loop_body();
  [[nodiscard]] bool starts_declaration() const;
  Statement* declaration();
  Statement* declarator(const Specifiers& specified, bool is_shared);
  Initializer initializer();
  Expr* bracketed_condition();
  Statement* if_statement();
  Statement* for_statement(bool unrolled);
  Statement* switch_statement();
  Statement* exit_statement();
  /// Returns whether the next statement was a call of a host hook.
  bool drop_hook_call();

  // Expressions.
  Expr* expression();
  Expr* assignment();
  Expr* conditional();
  Expr* binary(int least_precedence);
  Expr* unary();
  /// Whether brackets with several values come next.
  [[nodiscard]] bool starts_list() const;
  Expr* postfix(Expr* value);
  Expr* subscripts(Expr* base);
  Expr* primary();
  std::vector<Expr*> arguments();
  Expr* debugging_call(const Token& name);
  Expr* asserted_condition(const Location& start);
  /// A format and its arguments.
  Expr* formatted_text(const Location& start);

  std::span<Token> tokens_;
  Checker& checker_;
  Diagnostics& diagnostics_;
  Token end_;
  std::size_t next_ = 0;
  int nesting_ = 0;
  unsigned allowed_exits_ = kReturn | kDiscard;
  std::vector<TypeName> tags_;
  const Token* extern_name_ = nullptr;    ///< The kernel's, if it is extern.
  const Type* defined_struct_ = nullptr;  ///< The last one whose members were read.
};

}  // namespace runnel::language
