// The targets that read source text.

#include <algorithm>
#include <filesystem>
#include <map>
#include <runnel/error.hpp>
#include <set>
#include <sstream>

#include "backends/cpu/codegen/source.hpp"
#include "backends/registry/show_shader.hpp"
#include "runtime/calls/typical_launch.hpp"
#include "runtime/ir/passes/subgroups.hpp"
#include "runtime/language/compiled.hpp"
#include "runtime/language/host/program.hpp"
#include "runtime/language/host/translate.hpp"
#include "runtime/language/marked.hpp"
#include "runtime/language/source/lexer.hpp"
#include "runtime/language/source/literal.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/scratch_folder.hpp"
#include "tests/fuzz/targets.hpp"

namespace runnel::fuzz {
namespace {

namespace fs = std::filesystem;
using language::SourceKind;
using language::Unit;

constexpr std::string_view kLanguageWords =
    "kernel reduce out vout iter void const static inline extern typedef struct shared unsigned signed bool "
    "char uchar short ushort int uint long half float double float2 float3 float4 int2 int3 int4 uint2 uint4 "
    "double2 bool2 char4 ushort2 half4 unorm8 unorm16 fixed if else for while do switch case default break "
    "continue return discard push indexof extentof instance instanceInGroup syncGroup Attribute GroupSize "
    "sizeof true false printf assert sample atomicAdd atomicMin atomicMax atomicCompareSwap abs min max "
    "clamp "
    "lerp dot cross normalize floor fmod pow sqrt select any all isnan asfloat asint asuint [unroll] <> [] "
    "[][] <4> .x .xy .wzyx .xxxx ++ -- += <<= >>= %= && || << >> == <= ? : -> ... /* */ // \\\n \n#define "
    "\n#undef \n#if \n#ifdef \n#elif \n#else\n \n#endif\n \n#include \n#import \n#line \n#pragma \n#error "
    "once "
    "defined ## # __VA_ARGS__ __LINE__ __FILE__ \"self.br\" \"position.brh\" \"%d\" \"%5.2f\" '\\n' 0 -1 1u "
    "1.0f "
    "0.0 1e39 1e-46f 1e999 0x1p3 0x7fffffff 0x80000000 4294967295u 2147483647 9223372036854775807 31 32 4096 "
    "65536 streamRead streamWrite streamSwap domain main";

/// The files under the repository's folders that have one of these endings, in a fixed order.
std::set<fs::path> own_files(std::initializer_list<std::string_view> endings) {
  std::set<fs::path> files;
  for (const char* folder : {"docs", "kernels", "tests", "tools"}) {
    for (const fs::path& path : fs::recursive_directory_iterator(fs::path(RUNNEL_SOURCE_ROOT) / folder)) {
      if (std::ranges::find(endings, path.extension().string()) != endings.end()) {
        files.insert(path);
      }
    }
  }
  return files;
}

std::vector<std::string> texts_between(std::string_view text, std::string_view open, std::string_view close) {
  std::vector<std::string> found;
  for (std::size_t begin = text.find(open); begin != std::string_view::npos; begin = text.find(open)) {
    text.remove_prefix(begin + open.size());
    const std::size_t end = std::min(text.find(close), text.size());
    found.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + close.size(), text.size()));
  }
  return found;
}

/// The string literals of a C++ file, with neighbours joined.
std::vector<std::string> literals_in(const std::string& text) {
  std::vector<std::string> found = texts_between(text, "R\"(", ")\"");
  bool joins = false;
  for (const language::RawToken& token : language::lex(text)) {
    const bool is_string = token.kind == language::TokenKind::kString && token.text.starts_with('"');
    if (is_string) {
      (joins ? found.back() : found.emplace_back()) += language::unquote(token.text);
    }
    joins = is_string;
  }
  return found;
}

std::vector<std::string> source_seeds() {
  std::set<std::string> seeds;
  for (const fs::path& path : own_files({".br", ".brh", ".md", ".cpp"})) {
    const std::string text = read_file(path);
    const bool tests_language = path.parent_path().filename() == "language";
    for (const std::string& piece : path.extension() == ".md"    ? texts_between(text, "```c\n", "```")
                                    : path.extension() == ".cpp" ? literals_in(text)
                                                                 : std::vector{text}) {
      const auto has = [&](std::string_view part) { return piece.find(part) != std::string::npos; };
      if (((has("kernel ") || has("reduce ")) && has("{")) || has("#define") || has("#if")) {
        seeds.insert(piece + '\n');
      } else if (tests_language && (piece.ends_with(';') || piece.ends_with('}')) && !has("error:")) {
        seeds.insert("kernel void k(float a<>, float4 v<>, int n, float g[], out float b<>) { " + piece +
                     " }\n");
      }
    }
  }
  return {seeds.begin(), seeds.end()};
}

/// The last byte picks the options, so that a seed is plain source: a line end picks none.
bool picks(std::string_view input, int bit) {
  return !input.empty() && ((input.back() ^ '\n') >> bit & 1) != 0;
}

/// Every header is the repository's one of that name, or else the input itself, so the disk is never asked.
CompileOptions options_for(std::string_view input, std::string_view source) {
  static const std::map<fs::path, std::string> headers = [] {
    std::map<fs::path, std::string> all;
    for (const fs::path& path : own_files({".brh"})) {
      all[path.filename()] = read_file(path);
    }
    return all;
  }();
  return {.name = scratch_folder() + "/self.br",
          .dialect = picks(input, 0) ? Dialect::kBrookPlus : Dialect::kBrook,
          .resolver = [source](const std::string& path) {
            const auto found = headers.find(fs::path(path).filename());
            return found != headers.end() ? found->second
                                          : std::string(path.ends_with("self.br") ? source : "");
          }};
}

/// Gives a value to each extern type and constant.
Unit specialised(const Unit& generic, std::string_view input) {
  language::ExternValues values;
  for (const language::Extern& declared : generic.compiled->tree.externs) {
    const std::string name(declared.name);
    const auto precedes = [&](std::string words) {
      return generic.kernel_text.find(words.append(" ").append(name)) != std::string::npos;
    };
    if (precedes("typedef")) {
      values.by_name[name] = picks(input, 1)   ? element_type<float4>()
                             : picks(input, 2) ? element_type<float>()
                                               : element_type<std::uint32_t>();
    } else if (precedes("const int") || precedes("const uint") || precedes("const bool")) {
      values.by_name[name] = language::ConstantValue{picks(input, 3) ? 0.0 : picks(input, 4) ? 4.0 : 1.0};
    }
  }
  return language::compile_with(generic.kernel_text, generic.compiled->dialect, language::Rules::kRunnel,
                                true, std::move(values));
}

void generate(const ir::Kernel& kernel, Backend backend) {
  try {
    const std::string code =
        backend == Backend::kCpu
            ? cpu::map_source(typical_launch(kernel).kernel->code, cpu::host_machine()).text
            : show_shader(kernel, backend);
    expect(!code.empty(), "a kernel that compiles has code");
  } catch (const DeviceError& refusal) {
    expect(std::string_view(refusal.what()).find("cannot") != std::string_view::npos, refusal.what());
  }
}

std::string listing(const Unit& unit) {
  std::string text;
  for (const ir::Kernel& kernel : unit.kernels) {
    text += ir::dump(kernel);
  }
  return text;
}

bool run_kernels(std::string_view input) {
  const std::string_view source = input.substr(0, input.size() - 1);
  Unit unit;
  try {
    unit = language::compile_unit(source, picks(input, 5) ? SourceKind::kKernels : SourceKind::kFile,
                                  options_for(input, source));
    if (!unit.compiled->tree.externs.empty()) {
      unit = specialised(unit, input);
    }
  } catch (const CompileError&) {
    return false;
  }
  if (unit.kernels.empty()) {
    return true;
  }
  // Each input takes one of the later stages, which keeps the runs quick.
  const ir::Kernel& last = unit.kernels.back();
  switch (input.size() % 5) {
    case 0:
      expect(
          listing(language::compile_with(unit.kernel_text, unit.compiled->dialect, language::Rules::kRunnel,
                                         true, unit.compiled->values)) == listing(unit),
          "the preprocessed text compiles to the same kernels");
      break;
    case 1:
      for (const language::Function& function : unit.compiled->tree.functions) {
        if (function.body != nullptr && function.name == last.signature.name) {
          expect(language::marked_kernel({unit.compiled, &function}) != nullptr, "a kernel can be checked");
        }
      }
      break;
    case 2:
      generate(last, Backend::kFragment);
      break;
    case 3:
      generate(last, Backend::kCompute);
      break;
    default:
      generate(last, Backend::kCpu);
  }
  return true;
}

bool run_program(std::string_view input) {
  const std::string_view source = input.substr(0, input.size() - 1);
  if (leaves_folder(source)) {
    return false;
  }
  const CompileOptions options = options_for(input, source);
  try {
    const language::Translation translation =
        language::translate(language::compile_program(source, options),
                            {picks(input, 1) ? "self.brh" : "self.br", "self", options.dialect});
    expect(!translation.source.empty() || !translation.headers.empty(), "a program has a translation");
    return true;
  } catch (const CompileError&) {
    return false;
  }
}

}  // namespace

const Target kKernels{"kernels", run_kernels, source_seeds, kLanguageWords};
const Target kProgram{"program", run_program, source_seeds, kLanguageWords};

bool leaves_folder(std::string_view source) {
  std::string text;
  try {
    text = language::normalize_source("k.br", source);
  } catch (const Error&) {
    return false;  // What is not text includes nothing.
  }
  return std::ranges::any_of(std::initializer_list<const char*>{"\"/", "\"\\\\", "../", "..\\"},
                             [&](const char* part) { return text.find(part) != std::string::npos; });
}

const std::string& scratch_folder() {
  static const ScratchFolder folder;
  return folder.path();
}

std::vector<std::string> split_words(std::string_view words) {
  std::vector<std::string> all;
  std::istringstream stream{std::string(words)};
  for (std::string word; std::getline(stream, word, ' ');) {
    all.push_back(word);
  }
  return all;
}

}  // namespace runnel::fuzz
