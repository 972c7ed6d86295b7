#include "backends/gl/raw/rewrite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <vector>

#include "backends/shader/glsl/resources.hpp"
#include "runtime/language/source/lexer.hpp"

namespace runnel::gl {
namespace {

/// Names in one version of GLSL, and reserved in another that the device may have.
constexpr std::string_view kLaterKeywords[] = {"sample",   "patch",     "precise",  "subroutine",
                                               "buffer",   "shared",    "coherent", "restrict",
                                               "readonly", "writeonly", "resource", "noperspective"};

/// A token, the space before it, and what is to be written in its place.
struct TextToken {
  std::string_view space;
  std::string_view original;
  std::string text;
  bool is_name = false;
  int depth = 0;  ///< Of all three kinds of bracket, which count as outside themselves.
};

std::vector<TextToken> tokens_of(const RawInterface& interface, std::string_view text) {
  std::vector<TextToken> tokens;
  std::size_t end = 0;
  int depth = 0;
  for (const language::RawToken& token : language::lex(text)) {
    if (token.in_directive) {
      continue;
    }
    const bool renamed = std::ranges::count(kLaterKeywords, token.text) > 0 &&
                         interface.identifiers.contains(std::string(token.text));
    depth -= token.text == ")" || token.text == "]" || token.text == "}" ? 1 : 0;
    tokens.push_back({text.substr(end, token.offset - end), token.text,
                      fmt::format("{}{}", renamed ? "runnel_" : "", token.text),
                      token.kind == language::TokenKind::kIdentifier, depth});
    depth += token.text == "(" || token.text == "[" || token.text == "{" ? 1 : 0;
    end = token.offset + token.text.size();
  }
  return tokens;
}

std::string text_of(std::span<const TextToken> tokens) {
  std::string text;
  for (const TextToken& token : tokens) {
    text.append(token.space).append(token.text);
  }
  return text;
}

/// Blanks every `layout(...)`, and returns its items but for bindings and locations, each with a comma after
/// it.
std::string take_layouts(std::span<TextToken> declaration) {
  std::string kept;
  std::string item;
  bool inside = false;
  for (TextToken& token : declaration) {
    inside = inside || (token.depth == 0 && token.original == "layout");
    if (!inside) {
      continue;
    }
    const bool closes = token.depth == 0 && token.original == ")";
    if (closes || (token.depth == 1 && token.original == ",")) {
      const std::string_view name = std::string_view(item).substr(0, item.find(' '));
      kept +=
          name == "binding" || name == "location" || name == "set" || name == "component" ? "" : item + ", ";
      item.clear();
    } else if (token.depth > 0) {
      item += token.text + ' ';
    }
    inside = !closes;
    token = {token.space};
  }
  return kept;
}

class Rewriter {
 public:
  Rewriter(const RawInterface& interface, const Capabilities& caps, Shaders form)
      : interface_(interface),
        binds_(caps.features.explicit_layouts),
        locates_(form == Shaders::kSpirv),
        keeps_values_(!caps.gles()) {}

  void rewrite_globals(std::span<TextToken> tokens) const {
    std::size_t begin = 0;
    bool in_function = false;
    for (std::size_t at = 1; at < tokens.size(); ++at) {
      const std::string_view word = tokens[at].depth == 0 ? tokens[at].original : "";
      in_function = in_function || (word == "{" && tokens[at - 1].original == ")");
      if (word == ";" && !in_function) {
        rewrite_declaration(tokens.subspan(begin, at + 1 - begin));
      }
      if (word == ";" || (word == "}" && in_function)) {
        begin = at + 1;
        in_function = false;
      }
    }
  }

  [[nodiscard]] std::string layout_for(const RawDeclaration& declared, std::string items) const {
    using enum RawDeclaration::Kind;
    if (binds_ && (declared.kind == kTexture || declared.kind == kBlock)) {
      items += fmt::format("binding = {}, ", declared.binding);
    }
    if (declared.kind == kOutput || (locates_ && declared.kind != kBlock)) {
      items += fmt::format("location = {}, ", declared.location);
    }
    return items.empty() ? "" : fmt::format("layout({}) ", items.substr(0, items.size() - 2));
  }

 private:
  /// The names that a declaration gives to variables, or to its block.
  [[nodiscard]] std::vector<std::size_t> declared_names(std::span<const TextToken> declaration) const {
    std::vector<std::size_t> names;
    std::size_t last_name = 0;
    bool qualified = false;
    bool in_value = false;
    bool is_struct = false;
    for (std::size_t at = 0; at < declaration.size(); ++at) {
      const std::string_view word = declaration[at].depth == 0 ? declaration[at].original : "";
      qualified = qualified || word == "uniform" || word == "buffer" || word == "in" || word == "out" ||
                  word == "varying";
      is_struct = is_struct || word == "struct";
      last_name = !word.empty() && declaration[at].is_name && !in_value ? at : last_name;
      const bool opens_block = word == "{" && !is_struct && !in_value;
      in_value = word == "=" || (in_value && word != ",");
      if ((opens_block || word == "," || word == ";") && qualified &&
          interface_.declarations.contains(std::string(declaration[last_name].original))) {
        names.push_back(last_name);
      }
      if (opens_block) {
        break;
      }
    }
    return names;
  }

  /// Gives each name a declaration of its own, with one layout. GLSL ES loses the initial values, which it
  /// lacks and which each launch sets anyway.
  void rewrite_declaration(std::span<TextToken> declaration) const {
    const std::vector<std::size_t> names = declared_names(declaration);
    if (names.empty()) {
      return;
    }
    const std::string items = take_layouts(declaration);
    const auto layout_of = [&](std::size_t name) {
      return layout_for(interface_.declarations.at(std::string(declaration[name].original)), items);
    };
    std::string type;
    for (const TextToken& token : declaration.first(names[0])) {
      type += token.text + ' ';
    }
    bool in_value = false;
    for (TextToken& token : declaration.subspan(names[0])) {
      in_value = token.depth > 0
                     ? in_value
                     : token.original == "=" || (in_value && token.original != "," && token.original != ";");
      if (in_value && !keeps_values_) {
        token.text.clear();
      }
    }
    declaration[0].text.insert(0, layout_of(names[0]));
    for (const std::size_t name : std::span(names).subspan(1)) {
      declaration[name - 1].text = fmt::format("; {}{}", layout_of(name), type);
    }
  }

  const RawInterface& interface_;
  bool binds_;
  bool locates_;
  bool keeps_values_;
};

/// The sentinel must run wherever an invocation ends: after `main`, and before each `discard`.
void guard_loops(std::span<TextToken> tokens, Stage stage, const RawInterface& interface, Shaders form,
                 shader::LoopGuard guard, DeviceText& text) {
  const bool flags = guard == shader::LoopGuard::kFlag;
  text.head += fmt::format(
      "{}uniform highp uvec2 {};\nbool runnel_loops_ended();\n",
      form == Shaders::kSpirv ? fmt::format("layout(location = {}) ", interface.uniform_locations) : "",
      kGuardUniform);
  if (flags) {
    text.head +=
        fmt::format("layout(binding = {}) writeonly buffer runnel_flag {{ highp uint runnel_cut_short; }};\n",
                    interface.storage_blocks);
  }
  // A probing draw leaves only the fragments whose loops were cut short.
  const std::string note = "if (!runnel_loops_ended()) runnel_cut_short = 1u;";
  const std::string at_discard =
      flags ? note + " discard;"
            : fmt::format("if ({}.y == 0u || runnel_loops_ended()) discard;", kGuardUniform);
  const std::string at_end =
      flags ? note : fmt::format("if ({}.y != 0u && runnel_loops_ended()) discard;", kGuardUniform);
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    if (tokens[at].original == "main" && tokens[at].depth == 0) {
      tokens[at].text = "runnel_main";
    } else if (tokens[at].original == "discard") {
      tokens[at].text = "{ " + at_discard;
      tokens[at + 1].text = " }";
    }
  }
  // It follows the user's code, which may redeclare gl_FragCoord.
  text.body = shader::loop_sentinel(stage, fmt::format("{}.x", kGuardUniform)) +
              fmt::format("void main() {{ runnel_main(); {} }}\n", at_end);
}

std::string vertex_shader(const RawInterface& interface, const Rewriter& rewriter) {
  std::string outputs;
  std::string code;
  for (const auto& [name, declared] : interface.declarations) {
    if (declared.kind == RawDeclaration::Kind::kInput) {
      outputs +=
          fmt::format("{}out vec2 {};\n", rewriter.layout_for(declared, ""), device_name(interface, name));
      code += fmt::format("  {} = gl_Position.xy * 0.5 + 0.5;\n", device_name(interface, name));
    }
  }
  return fmt::format(
      "{}void main() {{\n"
      "  gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);\n"
      "{}}}\n",
      outputs, code);
}

/// What one version needs an extension for, the device's own may have in its core.
std::string as_wishes(std::string extensions) {
  constexpr std::string_view kRequired = ": require";
  for (std::size_t at = 0; (at = extensions.find(kRequired, at)) != std::string::npos;) {
    extensions.replace(at, kRequired.size(), ": enable");
  }
  return extensions;
}

}  // namespace

DeviceText write_for_device(const RawSource& source, const RawInterface& interface, const Capabilities& caps,
                            Shaders form, shader::LoopGuard guard) {
  DeviceText text;
  text.head = caps.glsl_header + as_wishes(source.extensions) +
              default_qualifiers(caps.gles() ? caps.glsl_version : 0, caps.features.compute);
  const Rewriter rewriter(interface, caps, form);
  std::vector<TextToken> tokens = tokens_of(interface, source.body);
  rewriter.rewrite_globals(tokens);
  if (guard != shader::LoopGuard::kNone) {
    guard_loops(tokens, source.stage, interface, form, guard, text);
  }
  text.body.insert(0, text_of(tokens) + '\n');
  if (interface.inputs > 0) {
    text.vertex = caps.glsl_header + vertex_shader(interface, rewriter);
  }
  return text;
}

std::string device_name(const RawInterface& interface, std::string_view name) {
  return text_of(tokens_of(interface, name));
}

}  // namespace runnel::gl
