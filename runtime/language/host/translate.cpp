#include "runtime/language/host/translate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "runtime/language/host/directives.hpp"
#include "runtime/language/host/host_types.hpp"
#include "runtime/language/host/stream_declarations.hpp"
#include "runtime/language/host/stubs.hpp"

namespace runnel::language {
namespace {

/// Lets old host code through a compiler that is not given kHostCompilerFlags.
constexpr std::string_view kLenience = R"(#ifdef __clang__
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wreserved-user-defined-literal"
#else
#pragma GCC diagnostic ignored "-Wpragmas"
#endif
#pragma GCC diagnostic ignored "-Wnarrowing"
#pragma GCC diagnostic ignored "-Wwrite-strings"
#pragma GCC diagnostic ignored "-Wregister"
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
)";

/// Stands in for a kernel inside a conditional that was off, in case the C++ compiler finds it on.
constexpr std::string_view kSwitchedOff =
    "_Pragma(\"GCC error \\\"this kernel was switched off when the file was translated; "
    "give brcc the same -D options as the C++ compiler\\\"\")";

class Translator {
 public:
  Translator(const Unit& unit, const TranslateOptions& options)
      : unit_(unit),
        options_(options),
        plus_(options.dialect == Dialect::kBrookPlus),
        is_header_(!plus_ && is_brook_header(options.file)),
        file_(options.file, unit.text),
        host_(unit.text),
        included_(rewrite_directives(unit, host_, file_)),
        structs_(struct_names(unit.kernel_text)),
        // Headers with kernels of their own meet in one translation unit.
        module_(fmt::format("runnel_module_{:x}", std::hash<std::string>()(unit.kernel_text))) {}

  Translation run() {
    const std::vector<RawToken> code = host_code();
    rewrite_stream_declarations(code, options_.dialect, file_, host_);
    rewrite_habits(code);
    for (const TypeDeclaration& type : unit_.types) {
      if (is_own_struct(type)) {
        structs_.erase(type.name);
        host_.insert(type.range.end, " " + measured_layout(type));
      }
    }
    share_types_with_header();
    confirm_undefined_macros();
    rewrite_kernels();

    std::string text =
        fmt::format("{}#line 1 {}\n{}\n", preamble(), string_literal(options_.file), host_.result());
    if (is_header_) {
      return {.source = "", .headers = {{options_.prefix + ".hpp", std::move(text)}}};
    }
    if (!plus_) {
      return {.source = std::move(text), .headers = {}};
    }
    return {.source = std::move(text),
            .headers = {{options_.prefix + ".h", plus_header()},
                        {options_.prefix + "_gpu.h",
                         std::string(kTranslationMark) +
                             "// Makefiles expect it. The kernels are in the .cpp file.\n"}}};
  }

 private:
  [[nodiscard]] bool is_included(std::size_t offset) const {
    const auto next = std::ranges::upper_bound(included_, offset, {}, &TextRange::end);
    return next != included_.end() && contains(*next, offset);
  }

  [[nodiscard]] bool is_own_struct(const TypeDeclaration& type) const {
    return type.is_struct && !is_included(type.range.begin);
  }

  [[nodiscard]] bool needs_stub(const KernelDeclaration& kernel) const {
    return kernel.active && kernel.launchable && !is_included(kernel.range.begin);
  }

  /// Whole lines of text to put at an offset, after which the file's own line numbers go on.
  [[nodiscard]] std::string lines_at(std::size_t offset, std::string_view lines) const {
    const Position position = file_.position(offset);
    return fmt::format("\n{}#line {} {}\n", lines, position.line, string_literal(position.file));
  }

  /// A Brook+ file may include its own header, so what both declare goes between this and an `#endif`.
  [[nodiscard]] std::string guard_for(std::string_view subject) const {
    return fmt::format("#ifndef {0}_{1}\n#define {0}_{1}\n", module_, subject);
  }

  [[nodiscard]] std::string guarded(std::string_view subject, const std::string& text) const {
    return plus_ ? guard_for(subject) + text + "\n#endif\n" : text;
  }

  void share_types_with_header() {
    std::set<std::size_t> done;  // One declaration may name several types.
    for (const TypeDeclaration& type : unit_.types) {
      const auto [begin, end] = type.range;
      if (plus_ && !is_included(begin) && done.insert(begin).second) {
        host_.insert(begin, lines_at(begin, guard_for(std::to_string(begin))));
        host_.insert(end, lines_at(end, "#endif\n"));
      }
    }
  }

  /// The C++ compiler may have options and headers that brcc lacked.
  void confirm_undefined_macros() {
    for (const auto& [offset, names] : unit_.undefined_macros) {
      std::string checks;
      for (const std::string& name : names) {
        checks += fmt::format(
            "#ifdef {0}\n#error \"{0} is defined here, but was not when the kernels were translated; "
            "give brcc or runnel the same -D and -I options as the C++ compiler\"\n#endif\n",
            name);
      }
      host_.insert(offset, lines_at(offset, checks));
    }
  }

  /// The tokens outside directives, kernels and pasted headers.
  [[nodiscard]] std::vector<RawToken> host_code() const {
    std::vector<TextRange> skipped = included_;
    for (const KernelDeclaration& kernel : unit_.declarations) {
      skipped.push_back(kernel.range);
    }
    skipped.push_back({unit_.text.size(), unit_.text.size()});
    std::ranges::sort(skipped, {}, &TextRange::begin);

    std::vector<RawToken> code;
    std::size_t begin = 0;
    for (const TextRange& range : skipped) {
      std::ranges::copy_if(host_.tokens_in({begin, std::max(begin, range.begin)}), std::back_inserter(code),
                           [](const RawToken& token) { return !token.in_directive; });
      begin = std::max(begin, range.end);
    }
    return code;
  }

  /// What the original compilers took and C++ does not.
  void rewrite_habits(std::span<const RawToken> code) {
    for (std::size_t i = 0; i < code.size(); ++i) {
      const std::string_view text = code[i].text;
      if (text == "unsigned" && i + 1 < code.size() && is_signed_vector(code[i + 1].text)) {
        host_.replace(range_of(code[i], code[i + 1]), fmt::format("u{}", code[i + 1].text));
      }
      // An octal number ends at its first 8 or 9.
      const std::size_t octal = text.find_first_of("89");
      if (text.starts_with('0') && octal != std::string_view::npos &&
          text.find_first_not_of("0123456789uUlL") == std::string_view::npos) {
        host_.replace(range_of(code[i]), std::string(text.substr(0, octal)));
      }
    }
  }

  /// Layouts for the kernel's struct parameters that come from headers, each only once in `done`.
  [[nodiscard]] std::string foreign_layouts(const Signature& signature, std::set<std::string>& done) const {
    std::string lines;
    for (const Parameter& parameter : signature.parameters) {
      const std::string name = parameter.type_name.substr(parameter.type_name.find_last_of(' ') + 1);
      if (structs_.contains(name) && done.insert(name).second) {
        lines += guarded("layout_" + name, assumed_layout(parameter));
      }
    }
    return lines;
  }

  [[nodiscard]] Linkage linkage_of(const KernelDeclaration& kernel) const {
    for (const RawToken& token : host_.tokens_in(kernel.range)) {
      if (token.text == "static") {
        return Linkage::kStatic;
      }
      if (token.text == "(") {
        break;
      }
    }
    return is_header_ && kernel.defined ? Linkage::kInline : Linkage::kExternal;
  }

  void rewrite_kernels() {
    std::set<std::string> declared;
    std::set<std::string> described;
    std::vector<std::pair<TextRange, std::string>> replacements;
    for (const KernelDeclaration& kernel : unit_.declarations) {
      // One use of a macro may give several kernels.
      if (replacements.empty() || kernel.range.begin >= replacements.back().first.end) {
        replacements.emplace_back(kernel.range, "");
      }
      auto& [range, text] = replacements.back();
      range.end = std::max(range.end, kernel.range.end);
      if (!kernel.active) {
        text += kSwitchedOff;
      } else if (needs_stub(kernel)) {
        std::string lines = foreign_layouts(kernel.signature, described);
        const Stub stub{kernel.signature, options_.dialect, linkage_of(kernel)};
        const std::string declaration =
            declared.insert(kernel.signature.name).second ? declare_stub(stub) : "";
        if (plus_ && !declaration.empty()) {
          lines += guarded("kernel_" + kernel.signature.name, declaration);
        }
        text += lines.empty() ? "" : lines_at(kernel.range.begin, lines);
        text += plus_ ? "" : declaration;
        text += kernel.defined ? define_stub(stub, module_) : "";
      }
    }
    for (auto& [range, text] : replacements) {
      host_.replace_code(range, std::move(text));
    }
  }

  /// The C++ library's headers take longer to compile than most host code, so a file that can have
  /// no use for them goes without.
  [[nodiscard]] bool may_use_cpp_library() const {
    return is_header_ || !included_.empty() ||
           std::ranges::any_of(host_.directives(), [](auto line) { return !quoted_include(line).empty(); }) ||
           std::ranges::any_of(host_.tokens(), [](const RawToken& token) {
             return token.text == "std" || token.text == "brallocator";
           });
  }

  [[nodiscard]] std::string preamble() const {
    std::string text(kTranslationMark);
    text += is_header_ ? "#pragma once\n" : "";
    if (plus_) {
      text += may_use_cpp_library() ? "#include <brook/brook.h>\n"
                                    : "#include <brook/Stream.h>\nusing namespace brook;\n";
    } else {
      text += may_use_cpp_library() ? "#include <brook/brook.hpp>\n" : "#include <brook/gpu.hpp>\n";
      text += extra_types(host_, unit_);
    }
    text += matrix_types_of(unit_);
    text += is_header_ ? "" : kLenience;
    if (std::ranges::none_of(unit_.declarations,
                             [&](auto& kernel) { return needs_stub(kernel) && kernel.defined; })) {
      return text;
    }
    text += fmt::format("static const ::runnel::bridge::Module {} __attribute__((unused)) = {{{}, \"{}\",",
                        module_, string_literal(options_.file), to_string(options_.dialect));
    for (std::string_view rest = unit_.kernel_text; !rest.empty();) {
      const std::size_t length = std::min(rest.find('\n'), rest.size() - 1) + 1;
      text += "\n    " + string_literal(rest.substr(0, length));
      rest.remove_prefix(length);
    }
    return text + "};\n";
  }

  /// The structs and kernel objects of a Brook+ file, for other files to include.
  [[nodiscard]] std::string plus_header() const {
    std::string types;
    const std::vector<RawToken> kernel_tokens = lex(unit_.kernel_text);
    std::unordered_map<std::string_view, int> uses;
    for (const RawToken& token : kernel_tokens) {
      ++uses[token.text];
    }
    const auto declarations = expanded_typedefs(kernel_tokens);
    std::map<std::size_t, std::string> by_place;  // One declaration may name several types.
    std::set<const std::string*> written;
    for (const TypeDeclaration& type : unit_.types) {
      const auto found = declarations.find(type.name);
      if (!is_included(type.range.begin) && uses[type.name] > 1 && found != declarations.end()) {
        std::string& text = by_place[type.range.begin];
        text += written.insert(found->second.get()).second ? *found->second + "\n" : "";
        text += type.is_struct ? measured_layout(type) : "";
      }
    }
    for (const auto& [begin, text] : by_place) {
      types += guarded(std::to_string(begin), text);
    }
    std::string layouts;
    std::string kernels;
    std::set<std::string> declared;
    std::set<std::string> described;
    for (const KernelDeclaration& kernel : unit_.declarations) {
      if (needs_stub(kernel) && declared.insert(kernel.signature.name).second) {
        layouts += foreign_layouts(kernel.signature, described);
        kernels += fmt::format(
            "\n// {}\n{}", to_string(kernel.signature),
            guarded("kernel_" + kernel.signature.name, declare_stub({kernel.signature, options_.dialect})));
      }
    }
    std::string includes;
    for (const std::span<const RawToken> directive : host_.directives()) {
      if (const std::string_view path = quoted_include(directive); !path.empty() && !layouts.empty()) {
        includes += fmt::format("#include \"{}\"\n", path);
      }
    }
    return fmt::format("{}#pragma once\n#include <brook/Stream.h>\n{}{}{}{}{}", kTranslationMark,
                       matrix_types_of(unit_), includes, types, layouts, kernels);
  }

  const Unit& unit_;
  const TranslateOptions& options_;
  bool plus_;
  bool is_header_;
  SourceFile file_;
  HostText host_;
  std::vector<TextRange> included_;             ///< Pasted by the preprocessor, and now includes again.
  std::set<std::string, std::less<>> structs_;  ///< Those that kernels use and that come from headers.
  std::string module_;
};

}  // namespace

Translation translate(const Unit& unit, const TranslateOptions& options) {
  return Translator(unit, options).run();
}

}  // namespace runnel::language
