#include "runtime/language/host/host_types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runtime/language/tree/types.hpp"

namespace runnel::language {
namespace {

/// The enumerators of bridge::Number, in the order of Scalar.
constexpr std::string_view kNumbers[] = {"kFloat",  "kDouble",  "kHalf",    "kInt8",   "kUint8",
                                         "kInt16",  "kUint16",  "kInt32",   "kUint32", "kUnorm8",
                                         "kSnorm8", "kUnorm16", "kSnorm16", "kBool"};

/// What <brook/gpu_types.hpp> keeps in brook_extra.
constexpr std::string_view kExtraTypes[] = {
    "short2",   "short3",   "short4",   "ushort",  "ushort2",   "ushort3",   "ushort4",  "uint",
    "uint2",    "uint3",    "uint4",    "half",    "half2",     "half3",     "half4",    "snorm8",
    "snorm8x2", "snorm8x3", "snorm8x4", "snorm16", "snorm16x2", "snorm16x3", "snorm16x4"};

std::string field(Scalar scalar, std::size_t width, std::string_view offset) {
  return fmt::format("{{::runnel::bridge::{}, {}, {}}}, ", kNumbers[static_cast<int>(scalar)], width, offset);
}

std::string layout_function(std::string_view type, std::string_view tag, std::string_view fields,
                            std::string_view size) {
  return fmt::format(
      "extern \"C++\" {{ inline ::runnel::bridge::Layout runnel_layout(const {}*, ::runnel::bridge::{}) {{ "
      "static const ::runnel::bridge::Field runnel_fields[] = {{{}}}; "
      "const ::runnel::bridge::Layout runnel_result = "
      "{{runnel_fields, sizeof runnel_fields / sizeof *runnel_fields, {}}}; return runnel_result; }} }}",
      type, tag, fields, size);
}

/// Whether a typedef, a struct or a macro among the tokens has this name.
bool declares(std::span<const RawToken> tokens, std::string_view name) {
  int depth = 0;
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    depth += static_cast<int>(tokens[i].text == "{") - static_cast<int>(tokens[i].text == "}");
    if (tokens[i].text == name && (tokens[i - 1].text == "struct" || tokens[i - 1].text == "define" ||
                                   (depth == 0 && tokens[i + 1].text == ";"))) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_signed_vector(std::string_view name) {
  const std::string_view base = name.substr(0, name.size() - 1);
  return (base == "int" || base == "short" || base == "char") && name.back() >= '2' && name.back() <= '4';
}

bool is_number(std::string_view name) {
  return name.starts_with("unsigned") || find_builtin_type(name) != nullptr;
}

std::string host_type_name(std::string_view spelling) {
  constexpr std::string_view kUnsigned = "unsigned ";
  if (spelling.starts_with(kUnsigned) && is_signed_vector(spelling.substr(kUnsigned.size()))) {
    return fmt::format("u{}", spelling.substr(kUnsigned.size()));
  }
  return std::string(spelling);
}

std::string measured_layout(const TypeDeclaration& type) {
  std::string fields;
  for (const auto& [path, element] : type.fields) {
    fields += field(element.components.at(0).scalar, element.components.size(),
                    fmt::format("offsetof({}, {})", type.name, path));
  }
  return layout_function(type.name, "Measured", fields, fmt::format("sizeof({})", type.name));
}

std::string assumed_layout(const Parameter& parameter) {
  std::string fields;
  for (const Component& component : parameter.type.components) {
    fields += field(component.scalar, 1, std::to_string(component.offset));
  }
  const std::string& type = parameter.type_name;
  const std::string size =
      fmt::format("::runnel::bridge::ElementSize<{}, {}>::kValue", type, parameter.type.size);
  return fmt::format("#ifndef RUNNEL_LAYOUT_{0}\n#define RUNNEL_LAYOUT_{0}\n{1}\n#endif\n",
                     type.substr(type.find_last_of(' ') + 1), layout_function(type, "Assumed", fields, size));
}

std::set<std::string, std::less<>> struct_names(std::string_view text) {
  std::vector<RawToken> tokens = lex(text);
  std::erase_if(tokens, [](const RawToken& token) { return token.in_directive; });
  std::set<std::string, std::less<>> names;
  int depth = 0;
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
    depth += static_cast<int>(tokens[i].text == "{") - static_cast<int>(tokens[i].text == "}");
    if (depth == 0 && ((tokens[i].text == "}" && tokens[i + 2].text == ";") ||
                       (tokens[i].text == "struct" && tokens[i + 2].text == "{"))) {
      names.emplace(tokens[i + 1].text);
    }
  }
  return names;
}

std::map<std::string_view, std::shared_ptr<const std::string>> expanded_typedefs(
    std::span<const RawToken> kernel_tokens) {
  std::map<std::string_view, std::shared_ptr<const std::string>> declarations;
  std::string text;
  std::vector<std::string_view> words;
  int depth = 0;
  for (const RawToken& token : kernel_tokens) {
    if (token.in_directive) {
      continue;
    }
    if (text.ends_with("unsigned ") && is_signed_vector(token.text)) {
      text.resize(text.size() - std::string_view("nsigned ").size());
    }
    text.append(token.text).append(" ");
    depth += static_cast<int>(token.text == "{") - static_cast<int>(token.text == "}");
    if (depth == 0) {
      words.push_back(token.text);
    }
    const bool is_type = text.starts_with("typedef ") || text.starts_with("struct ");
    if (depth == 0 && (token.text == ";" || (token.text == "}" && !is_type))) {
      const auto declaration = std::make_shared<const std::string>(std::exchange(text, ""));
      for (const std::string_view word : std::exchange(words, {})) {
        if (is_type) {
          declarations.emplace(word, declaration);
        }
      }
    }
  }
  return declarations;
}

std::string matrix_types_of(const Unit& unit) {
  std::string lines = unit.matrix_types.empty() ? "" : "#include <brook/matrices.h>\n";
  for (const std::string& name : unit.matrix_types) {
    lines += fmt::format("using ::brook_extra::{};\n", name);
  }
  return lines;
}

std::string extra_types(const HostText& host, const Unit& unit) {
  const std::vector<RawToken>& tokens = host.tokens();
  const std::vector<RawToken> kernel_tokens = lex(unit.kernel_text);
  std::set<std::string> used;
  for (const std::vector<RawToken>* list : {&tokens, &kernel_tokens}) {
    for (std::size_t i = 0; i + 1 < list->size(); ++i) {
      const RawToken& word = (*list)[i];
      const RawToken& next = (*list)[i + 1];
      if (word.kind == TokenKind::kIdentifier && next.kind == TokenKind::kIdentifier && !next.starts_line) {
        used.insert(word.text == "unsigned" ? host_type_name(fmt::format("unsigned {}", next.text))
                                            : std::string(word.text));
      }
    }
  }
  std::string lines;
  for (const std::string_view name : kExtraTypes) {
    if (used.contains(std::string(name)) && !declares(tokens, name) && !declares(kernel_tokens, name)) {
      lines += fmt::format("using ::brook_extra::{};\n", name);
    }
  }
  return lines;
}

}  // namespace runnel::language
