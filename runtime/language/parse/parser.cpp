// Tokens, types and the heads of kernels.

#include "runtime/language/parse/parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "runtime/language/source/limits.hpp"

namespace runnel::language {

Parser::Parser(std::span<Token> tokens, Checker& checker, Diagnostics& diagnostics)
    : tokens_(tokens),
      checker_(checker),
      diagnostics_(diagnostics),
      end_{.location = tokens.back().location} {}

Parser::Level::Level(Parser& parser) : parser_(parser) {
  if (++parser_.nesting_ > kMaxNesting) {
    parser_.diagnostics_.fatal(parser_.peek().location,
                               fmt::format("this is nested more than {} deep", kMaxNesting),
                               "move inner parts into variables or sub-kernels");
  }
}

const Token& Parser::peek(std::size_t ahead) const {
  return next_ + ahead < tokens_.size() ? tokens_[next_ + ahead] : end_;
}

const Token& Parser::take() { return at_end() ? end_ : tokens_[next_++]; }

bool Parser::accept(std::string_view spelling) { return peek().is(spelling) && take().is(spelling); }

const Token& Parser::expect(std::string_view spelling) {
  if (!peek().is(spelling)) {
    unexpected(fmt::format("'{}'", spelling));
  }
  return take();
}

const Token& Parser::expect_name() {
  if (peek().is("*") || peek().is("&")) {
    refuse_pointer();
  }
  if (!peek().is_word() || is_reserved_word(peek().text)) {
    unexpected("a name");
  }
  return take();
}

void Parser::expect_semicolon() {
  if (accept(";")) {
    return;
  }
  const bool next_statement_follows = peek().is_word() || peek().is("}") || peek().is("{");
  if (!next_statement_follows) {
    unexpected("';'");
  }
  diagnostics_.error(previous().location, fmt::format("expected ';' after '{}'", previous().text));
}

void Parser::skip_past(std::string_view closer) {
  for (int depth = 0; depth > 0 || !accept(closer); take()) {
    depth += peek().is("(") || peek().is("[") ? 1 : peek().is(")") || peek().is("]") ? -1 : 0;
    if (at_end() || depth < 0 || peek().is(";") || peek().is("{")) {
      unexpected(fmt::format("'{}'", closer));
    }
  }
}

void Parser::unexpected(std::string_view wanted) {
  if (at_end()) {
    refuse(end_.location, fmt::format("expected {} after '{}'", wanted, tokens_.back().text));
  }
  if (peek().kind == TokenKind::kOther) {
    report_stray(peek(), diagnostics_);
    throw Abandoned{};
  }
  refuse(peek().location, fmt::format("expected {}, found '{}'", wanted, peek().text));
}

void Parser::refuse(const Location& location, std::string message, std::string help) {
  diagnostics_.error(location, std::move(message)).help(std::move(help));
  throw Abandoned{};
}

void Parser::refuse_pointer() {
  refuse(peek().location, "kernels have no pointers or references",
         "use a value, an 'out' parameter, or an array with an index");
}

bool Parser::starts_type(std::size_t ahead) const {
  constexpr std::string_view kStarters[] = {"const", "unsigned", "signed", "struct", "enum", "long"};
  const Token& token = peek(ahead);
  return token.is_word() &&
         (std::ranges::find(kStarters, token.text) != std::end(kStarters) || checker_.names_type(token.text));
}

Parser::Specifiers Parser::specifiers() {
  Specifiers result{.is_const = accept("const")};
  const std::size_t first = next_;
  result.type = base_type();
  result.spelling = spell(tokens_.subspan(first, next_ - first));
  result.is_const = accept("const") || result.is_const;
  return result;
}

const Type* Parser::base_type() {
  if (peek().is("unsigned") || peek().is("signed")) {
    return signed_type();
  }
  if (peek().is("struct")) {
    return struct_type();
  }
  if (accept("enum")) {
    if (peek().is("{") || peek(1).is("{")) {
      refuse(previous().location, "an enum can be defined only at file scope", "move it above the kernel");
    }
    return checker_.resolve_type(expect_name());
  }
  if (!peek().is_word() || (is_reserved_word(peek().text) && find_builtin_type(peek().text) == nullptr)) {
    unexpected("a type");
  }
  const Token& name = take();
  finish_integer_type(name);
  return checker_.resolve_type(name);
}

void Parser::finish_integer_type(const Token& first) {
  if (first.is("long") && (peek().is("double") || peek().is("unsigned"))) {
    refuse(peek().location, fmt::format("kernels have no type 'long {}'", peek().text),
           "write 'double' or 'ulong'");
  }
  if (first.is("long")) {
    accept("long");
  }
  if (first.is("long") || first.is("short")) {
    accept("int");
  }
}

const Type* Parser::signed_type() {
  const bool is_unsigned = take().is("unsigned");
  const Type* base = find_builtin_type(peek().text);
  if (base == nullptr || !base->is_number() ||
      (base->value_type() != ir::Type::kInt && base->value_type() != ir::Type::kLong)) {
    base = number_type(Scalar::kInt32);
  } else {
    finish_integer_type(take());
  }
  return is_unsigned ? find_builtin_type("u" + base->name) : base;
}

const Type* Parser::struct_type() {
  const Level level(*this);
  const Location start = take().location;
  const Token* tag = peek().is("{") ? nullptr : &expect_name();
  if (tag != nullptr && !peek().is("{")) {
    return checker_.resolve_type(*tag);
  }
  if (!tokens_[0].is("typedef") && !tokens_[0].is("struct")) {
    refuse(start, "a struct cannot be defined inside a kernel", "move it above the kernel");
  }
  expect("{");
  // An unnamed struct takes its name from the typedef.
  Type type{.kind = Type::Kind::kStruct, .name = std::string(tag != nullptr ? tag->text : "struct")};
  bool is_known = true;
  do {
    const Type* base = specifiers().type;
    do {
      const Token& name = expect_name();
      const Type* member = array_suffixes(base);
      if (member->is(Type::Kind::kError)) {
        is_known = false;
        continue;
      }
      if (member == void_type() || type.find_field(name.text) != nullptr) {
        refuse(name.location, fmt::format("the member '{}' {}", name.text,
                                          member == void_type() ? "is void" : "is declared twice"));
      }
      type.add_field(name.text, member);
      if (type.components > kMaxElementComponents || type.depth > kMaxTypeDepth) {
        refuse(name.location, fmt::format("a struct may hold at most {} numbers, nested at most {} deep",
                                          kMaxElementComponents, kMaxTypeDepth));
      }
    } while (accept(","));
    expect_semicolon();
  } while (!accept("}"));
  if (nesting_ == 1 && peek().is_word()) {
    type.name = peek().text;
  }
  defined_struct_ = is_known ? checker_.keep(std::move(type)) : error_type();
  if (tag != nullptr) {
    tags_.push_back({*tag, defined_struct_, true, true});
  }
  return defined_struct_;
}

const Type* Parser::array_suffixes(const Type* element) {
  if (!peek().is("[")) {
    return element;
  }
  const Level level(*this);
  const Location start = take().location;
  Expr* given = conditional();
  const int length = checker_.positive_constant(given, "an array's length", kMaxArrayComponents);
  expect("]");
  const Location location = since(start);
  const Type* inner = array_suffixes(element);
  return given->failed() ? error_type() : checker_.array_type(inner, length, location);
}

std::vector<TypeName> Parser::type_declaration() {
  try {
    const bool is_typedef = accept("typedef");
    const Type* base = specifiers().type;
    std::vector<TypeName> names = std::move(tags_);
    bool defines_struct = base == defined_struct_;
    for (bool more = is_typedef; more; more = accept(",")) {
      const Token& name = expect_name();
      const Type* type = array_suffixes(base);
      names.push_back({name, type, defines_struct && type == base});
      defines_struct = defines_struct && type != base;
    }
    expect(";");
    return names;
  } catch (const Abandoned&) {
    return {};
  }
}

void Parser::kernel_attributes(Attributes& attributes) {
  while (accept("[")) {
    if (accept("unchecked")) {
      attributes.unchecked = true;
    } else if (peek().is("precise") || peek().is("fast")) {
      if (attributes.floats != ir::kDefaultFloats) {
        refuse(peek().location, "a kernel is either [precise] or [fast], and says so once");
      }
      attributes.floats = take().is("fast") ? ir::kFastFloats : ir::kPreciseFloats;
    } else {
      refuse(peek().location, fmt::format("a kernel has no attribute '{}'", peek().text),
             "it may be [precise], [fast] or [unchecked]");
    }
    expect("]");
  }
}

GroupExtents Parser::group_extents() {
  GroupExtents group;
  if (!accept("Attribute")) {
    return group;
  }
  expect("[");
  const Location location = peek().location;
  expect("GroupSize");
  expect("(");
  for (int* extent : {&group.width, &group.height, &group.depth}) {
    if (extent == &group.width || accept(",")) {
      *extent = checker_.positive_constant(conditional(), "a group's size", kMaxGroupSize);
    }
  }
  if (group.size() > kMaxGroupSize) {
    refuse(location,
           fmt::format("a group has at most {} elements, and this one has {}", kMaxGroupSize, group.size()));
  }
  expect(")");
  expect("]");
  return group;
}

void Parser::array_parameter(Variable& variable, Parameter& parameter) {
  const std::size_t first = next_;
  bool sized = true;
  for (; accept("["); ++parameter.rank) {
    sized = sized && !peek().is("]");
    skip_past("]");
  }
  if (parameter.rank > kMaxRank) {
    refuse(variable.location, fmt::format("an array parameter has at most {} axes", kMaxRank));
  }
  if (variable.type->components > 0) {
    variable.type = checker_.keep(grid_of(variable.type, parameter.rank));
  }
  if (parameter.kind == ParameterKind::kOutput) {
    parameter.kind = ParameterKind::kScatter;
    return;
  }
  if (parameter.kind != ParameterKind::kConstant) {
    refuse(variable.location, "this kind of parameter is a stream", "declare it with <>");
  }
  parameter.kind = ParameterKind::kGather;
  if (!sized || (!variable.is_const && checker_.dialect() == Dialect::kBrook)) {
    return;  // A gather array's sizes mean nothing, and may be the host's names.
  }
  std::vector<std::int64_t> extents;
  std::int64_t length = 1;
  for (next_ = first; accept("["); expect("]")) {
    extents.push_back(
        checker_.positive_constant(conditional(), "an array's length", std::numeric_limits<int>::max()));
    length = std::min<std::int64_t>(length * extents.back(), kMaxConstantArrayLength + 1);
  }
  if (length > kMaxConstantArrayLength && !variable.is_const) {
    return;  // Brook+ takes a stream for it.
  }
  if (length > kMaxConstantArrayLength) {
    refuse(variable.location,
           fmt::format("a constant array may hold at most {} elements", kMaxConstantArrayLength),
           "leave out the sizes, and pass a stream");
  }
  parameter.kind = ParameterKind::kConstantArray;
  parameter.extents = Shape(extents);
}

std::optional<EdgeRule> Parser::edge_rule() {
  constexpr std::pair<std::string_view, EdgeRule> kRules[] = {{"clamp", EdgeRule::kClamp},
                                                              {"wrap", EdgeRule::kWrap},
                                                              {"mirror", EdgeRule::kMirror},
                                                              {"zero", EdgeRule::kZero}};
  if (!accept("[")) {
    return std::nullopt;
  }
  for (const auto& [word, rule] : kRules) {
    if (accept(word)) {
      expect("]");
      return rule;
    }
  }
  refuse(peek().location, fmt::format("there is no edge rule '{}'", peek().text),
         "it may be [clamp], [wrap], [mirror] or [zero]");
}

const Token* Parser::combiner() {
  if (!peek().is("reduce") || !peek(1).is("(")) {
    return nullptr;
  }
  next_ += 2;
  if (peek().is(")")) {
    unexpected("an operator or a kernel's name");
  }
  const Token& name = take();
  expect(")");
  return &name;
}

void Parser::parameter() {
  const std::optional<EdgeRule> edge = edge_rule();
  const Token* combined_by = combiner();
  Parameter parameter{.name = {},
                      .kind = combined_by != nullptr ? ParameterKind::kReduce : ParameterKind::kConstant,
                      .type = {}};
  const auto take_qualifier = [&] {
    constexpr std::pair<std::string_view, ParameterKind> kQualifiers[] = {{"out", ParameterKind::kOutput},
                                                                          {"reduce", ParameterKind::kReduce},
                                                                          {"iter", ParameterKind::kIterator},
                                                                          {"vout", ParameterKind::kVout}};
    for (const auto& [word, kind] : kQualifiers) {
      const bool more_follows = peek(1).is_word() || (kind == ParameterKind::kVout && peek(1).is("["));
      if (parameter.kind == ParameterKind::kConstant && more_follows && accept(word)) {
        parameter.kind = kind;
        if (kind == ParameterKind::kVout && accept("[")) {
          skip_past("]");
        }
      }
    }
  };
  const bool is_const = accept("const");
  take_qualifier();
  const ImageType image = starts_type() ? ImageType{} : find_image_type(peek().text).value_or(ImageType{});
  Specifiers specified;
  if (image.pixel != nullptr) {
    take();
    specified.type = checker_.keep(grid_of(image.pixel, image.rank));
    specified.spelling = image.pixel->name;
  } else {
    specified = specifiers();
  }
  take_qualifier();
  const Token& name = expect_name();
  Variable variable{.name = name.text,
                    .location = name.location,
                    .type = specified.type,
                    .is_const = is_const || specified.is_const};
  if (image.pixel != nullptr) {
    if (peek().is("<") || peek().is("[")) {
      refuse(peek().location, "an image parameter takes no <> or []");
    }
    if (parameter.kind != ParameterKind::kConstant && parameter.kind != ParameterKind::kOutput) {
      refuse(name.location, "an image can only be read, or be 'out'");
    }
    parameter.kind =
        parameter.kind == ParameterKind::kOutput ? ParameterKind::kScatter : ParameterKind::kGather;
    parameter.rank = image.rank;
    parameter.image = true;
  } else if (accept("<")) {
    skip_past(">");
    parameter.kind = parameter.kind == ParameterKind::kConstant ? ParameterKind::kInput : parameter.kind;
  } else if (peek().is("[")) {
    array_parameter(variable, parameter);
  }
  if (edge && parameter.kind != ParameterKind::kGather && parameter.kind != ParameterKind::kConstantArray) {
    refuse(name.location,
           fmt::format("'{}' is not an array that is only read, so it takes no edge rule", name.text),
           "an edge rule stands before a gather array, as in: [wrap] float ring[]");
  }
  variable.edge = edge;
  variable.kind = parameter.kind;
  parameter.name = name.text;
  parameter.type_name =
      checker_.is_made_of_extern(specified.spelling) ? specified.type->name : specified.spelling;
  if (combined_by != nullptr) {
    parameter.combiner = combined_by->text;
    checker_.make_accumulator(variable, *combined_by);
  }
  checker_.add_parameter(variable, std::move(parameter));
}

Function& Parser::kernel_head() {
  Attributes attributes;
  kernel_attributes(attributes);
  const GroupExtents group = group_extents();
  kernel_attributes(attributes);
  bool says_reduce = false;
  bool says_extern = false;
  const auto take_qualifiers = [&] {
    while (!peek(1).is("(") && (accept("kernel") || accept("reduce") || accept("static") ||
                                accept("inline") || accept("extern"))) {
      says_reduce = says_reduce || previous().is("reduce");
      says_extern = says_extern || previous().is("extern");
    }
  };
  take_qualifiers();
  if (peek(1).is("(")) {
    refuse(peek().location, fmt::format("'{}' has no result type", peek().text),
           "write 'void' before its name");
  }
  const Type* result = specifiers().type;
  take_qualifiers();
  Function& function = checker_.begin_kernel(expect_name(), result);
  function.group = group;
  function.unchecked = attributes.unchecked;
  function.floats = attributes.floats;
  extern_name_ = says_extern && !checker_.is_defined_plainly(function.name) ? &previous() : nullptr;
  expect("(");
  if (peek().is("void") && peek(1).is(")")) {
    take();
  }
  for (bool more = !peek().is(")"); more; more = accept(",")) {
    parameter();
  }
  if (!accept(")")) {
    unexpected("',' or ')'");
  }
  checker_.check_parameters(says_reduce);
  return function;
}

const Function* Parser::kernel() {
  try {
    const Function& function = kernel_head();
    if (extern_name_ != nullptr && (peek().is(";") || peek().is("{"))) {
      if (const Statement* body = checker_.extern_body(*extern_name_, peek().is("{"))) {
        checker_.end_kernel(body, function.location);
        return &function;
      }
    }
    if (accept(";")) {
      checker_.end_kernel(nullptr, {});
      return &function;
    }
    const Location start = expect("{").location;
    if (std::ranges::count(tokens_, "{", &Token::text) > std::ranges::count(tokens_, "}", &Token::text)) {
      refuse(start, fmt::format("the body of '{}' is never closed", function.name), "add the missing '}'");
    }
    const Statement* body = checker_.block(start, statements());
    expect("}");
    checker_.end_kernel(body, previous().location);
    return &function;
  } catch (const Abandoned&) {
    checker_.abandon_kernel();
    return nullptr;
  }
}

}  // namespace runnel::language
