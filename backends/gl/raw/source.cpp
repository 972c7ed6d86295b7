#include "backends/gl/raw/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <exception>
#include <shaderc/shaderc.hpp>

#include "backends/gl/raw/includes.hpp"
#include "runtime/backend/settings.hpp"
#include "runtime/support/cache.hpp"

namespace runnel::gl {
namespace {

/// Starts the names under which shaderc knows files, before their numbers.
constexpr std::string_view kFileAlias = "runnel-file-";

/// Removes and returns what comes before the next separator.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

/// Removes and returns a leading number; 0 if there is none.
std::size_t take_number(std::string_view& text) {
  std::size_t number = 0;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
  return number;
}

std::string with_paths(std::string_view text, const ShaderFiles& files) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(kFileAlias)) != std::string_view::npos;) {
    result += text.substr(0, at);
    text.remove_prefix(at + kFileAlias.size());
    result += files.all()[std::min(take_number(text), files.all().size() - 1)].path;
  }
  return result.append(text);
}

class Includer final : public shaderc::CompileOptions::IncluderInterface {
 public:
  /// An exception cannot pass through shaderc, so it waits in `thrown`.
  Includer(ShaderFiles& files, std::exception_ptr& thrown) : files_(files), thrown_(thrown) {}

  shaderc_include_result* GetInclude(const char* request, shaderc_include_type type, const char* from,
                                     std::size_t /*depth*/) override {
    std::string_view parent = from;
    parent.remove_prefix(parent.starts_with(kFileAlias) ? kFileAlias.size() : parent.size());
    try {
      if (!thrown_) {
        const std::string& text =
            files_.include(request, type == shaderc_include_type_relative, take_number(parent)).text;
        const std::string& alias =
            aliases_.emplace_back(fmt::format("{}{}", kFileAlias, files_.all().size() - 1));
        return &results_.emplace_back(
            shaderc_include_result{alias.data(), alias.size(), text.data(), text.size(), nullptr});
      }
    } catch (...) {
      thrown_ = std::current_exception();
    }
    return &results_.emplace_back(shaderc_include_result{"", 0, "", 0, nullptr});
  }

  void ReleaseInclude(shaderc_include_result* /*result*/) override {}

 private:
  ShaderFiles& files_;
  std::exception_ptr& thrown_;
  std::deque<std::string> aliases_;
  std::deque<shaderc_include_result> results_;
};

/// The version in which shaderc checks a shader: its own, or the first that has SPIR-V.
struct CheckedVersion {
  explicit CheckedVersion(std::string_view declared) : es(declared.ends_with(" es")) {
    number = declared.empty() ? 450 : std::max(static_cast<int>(take_number(declared)), es ? 310 : 330);
  }

  [[nodiscard]] std::string directive() const {
    return fmt::format("#version {} {}\n", number, es ? "es" : "core");
  }

  bool es;
  int number = 0;
};

shaderc_shader_kind shaderc_kind(Stage stage) {
  return stage == Stage::kFragment ? shaderc_fragment_shader : shaderc_compute_shader;
}

shaderc::CompileOptions options_for_opengl() {
  shaderc::CompileOptions options;
  options.SetTargetEnvironment(shaderc_target_env_opengl, shaderc_env_version_opengl_4_5);
  options.SetAutoMapLocations(true);
  options.SetAutoBindUniforms(true);
  return options;
}

/// The first include that failed is the cause of whatever else the log holds.
[[noreturn]] void rethrow_include_error(const std::exception_ptr& thrown, std::string_view log) {
  try {
    std::rethrow_exception(thrown);
  } catch (const CompileError& error) {
    const std::string_view before = log.substr(0, log.find(": error: '#include'"));
    throw CompileError(fmt::format("{}: error: {}", before.substr(before.rfind('\n') + 1), error.what()));
  }
}

std::string run_preprocessor(Stage stage, const CheckedVersion& version, ShaderFiles& files,
                             const std::vector<std::string>& defines) {
  std::exception_ptr thrown;
  shaderc::CompileOptions options = options_for_opengl();
  options.SetIncluder(std::make_unique<Includer>(files, thrown));
  for (std::string_view definition : defines) {
    const bool has_value = definition.find('=') != std::string_view::npos;
    const std::string name(take_until(definition, '='));
    options.AddMacroDefinition(name, has_value ? std::string(definition) : "1");
  }
  std::string text = version.directive();
  for (const std::size_t file : {ShaderFiles::kPreamble, ShaderFiles::kMain}) {
    text += fmt::format("#line 1 \"{}{}\"\n{}", kFileAlias, file, files.all()[file].text);
  }
  const std::string alias = fmt::format("{}{}", kFileAlias, ShaderFiles::kMain);
  const shaderc::PreprocessedSourceCompilationResult result =
      shader::use_shaderc().PreprocessGlsl(text, shaderc_kind(stage), alias.c_str(), options);
  if (thrown) {
    rethrow_include_error(thrown, with_paths(result.GetErrorMessage(), files));
  }
  if (result.GetCompilationStatus() != shaderc_compilation_status_success) {
    throw CompileError(with_paths(result.GetErrorMessage(), files));
  }
  return {result.begin(), result.end()};
}

/// Sorts the preprocessor's output into the source's extensions, body and origins.
void take_lines(std::string_view text, const ShaderFiles& files, RawSource& source) {
  std::string file = source.name;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = take_until(text, '\n');
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(' ')));
    if (line.starts_with("#line ")) {
      take_until(line, ' ');
      number = take_number(line) - 1;
      take_until(line, '"');
      file = line.empty() ? file : with_paths(take_until(line, '"'), files);
    } else if (line.starts_with("#extension ")) {
      source.extensions += line.find("GL_GOOGLE_") == std::string_view::npos ? std::string(line) + '\n' : "";
    } else if (!line.empty() && !line.starts_with("#version ")) {
      source.body.append(line).push_back('\n');
      source.origins.push_back(fmt::format("{}:{}", file, number));
    }
  }
}

/// What shaderc made of a shader, and how it came by each file that it included.
struct CompiledEntry {
  std::string preprocessed;
  std::string spirv;
  std::string warnings;

  [[nodiscard]] std::string encode(const ShaderFiles& files) const {
    std::string bytes;
    const auto add = [&](std::string_view field) { bytes += fmt::format("{}:{}", field.size(), field); };
    for (const std::string* field : {&preprocessed, &spirv, &warnings}) {
      add(*field);
    }
    for (std::size_t at = ShaderFiles::kPreamble + 1; at < files.all().size(); ++at) {
      const ShaderFiles::File& file = files.all()[at];
      add(file.request);
      add(fmt::format("{}{}", file.parent, file.quoted ? "q" : ""));
      add(content_key({file.path, file.text}));
    }
    return bytes;
  }

  /// Follows the includes again, and returns whether each leads to the same text as it did.
  [[nodiscard]] bool decode(std::string_view bytes, ShaderFiles& files) {
    const auto next = [&] {
      const std::size_t size = take_number(bytes);
      take_until(bytes, ':');
      const std::string_view field = bytes.substr(0, size);
      bytes.remove_prefix(field.size());
      return field;
    };
    for (std::string* field : {&preprocessed, &spirv, &warnings}) {
      *field = next();
    }
    if (spirv.size() < sizeof(std::uint32_t)) {
      return false;
    }
    try {
      while (!bytes.empty()) {
        const std::string request(next());
        std::string_view place = next();
        const std::size_t parent = take_number(place);
        if (parent >= files.all().size()) {
          return false;
        }
        if (const ShaderFiles::File& file = files.include(request, !place.empty(), parent);
            next() != content_key({file.path, file.text})) {
          return false;
        }
      }
    } catch (const CompileError&) {
      return false;
    }
    return true;
  }
};

void check_with_shaderc(const RawSource& source, const CheckedVersion& version, CompiledEntry& entry) {
  const std::string head =
      version.directive() + source.extensions + default_qualifiers(version.es ? version.number : 0, false);
  const shaderc::SpvCompilationResult result = shader::use_shaderc().CompileGlslToSpv(
      head + source.body, shaderc_kind(source.stage), "shader", options_for_opengl());
  entry.warnings = source.locate(result.GetErrorMessage(), head);
  if (result.GetCompilationStatus() != shaderc_compilation_status_success) {
    throw CompileError(entry.warnings);
  }
  entry.spirv.assign(reinterpret_cast<const char*>(result.begin()),
                     reinterpret_cast<const char*>(result.end()));
}

}  // namespace

// shaderc writes "shader:12:", Mesa "0:12(3):", and other drivers "0(12) :" or "ERROR: 0:12:".
std::string RawSource::locate(std::string_view log, std::string_view head) const {
  const auto skipped = static_cast<std::size_t>(std::ranges::count(head, '\n'));
  std::string located;
  while (!log.empty()) {
    const std::string_view line = take_until(log, '\n');
    const std::size_t begin =
        line.starts_with("ERROR: ") || line.starts_with("WARNING: ") ? line.find(' ') + 1 : 0;
    std::string_view rest = line.substr(begin);
    if (!rest.starts_with("shader:") && !rest.starts_with("0:") && !rest.starts_with("0(")) {
      located.append(line).push_back('\n');
      continue;
    }
    rest.remove_prefix(rest.find_first_of(":(") + 1);
    const std::size_t number = take_number(rest);
    if (number > 0) {
      take_until(rest, ':');
    }
    const bool in_body = number > skipped && number - skipped <= origins.size();
    located +=
        fmt::format("{}{}:{}\n", line.substr(0, begin), in_body ? origins[number - skipped - 1] : name, rest);
  }
  return located;
}

std::string default_qualifiers(int es_version, bool storage_blocks) {
  std::string text =
      storage_blocks ? "layout(std140) uniform; layout(std430) buffer;" : "layout(std140) uniform;";
  constexpr struct {
    std::string_view type;
    int since;
  } kTextures[] = {{"sampler2D", 300}, {"sampler3D", 300},    {"sampler2DArray", 300}, {"image2D", 310},
                   {"image3D", 310},   {"image2DArray", 310}, {"samplerBuffer", 320},  {"imageBuffer", 320}};
  for (const auto& [type, since] : kTextures) {
    text += es_version >= since
                ? fmt::format(" precision highp {0}; precision highp i{0}; precision highp u{0};", type)
                : "";
  }
  return text + (es_version > 0 ? " precision highp float; precision highp int;\n" : "\n");
}

RawSource read_raw_source(Stage stage, std::string_view text, const CompileOptions& options) {
  const ShaderFiles start(text, options);
  const ShaderFiles::File& main = start.all()[ShaderFiles::kMain];
  const ShaderFiles::File& preamble = start.all()[ShaderFiles::kPreamble];
  const CheckedVersion version(main.version.empty() ? preamble.version : main.version);
  std::string key = content_key({stage == Stage::kFragment ? "fragment" : "compute", version.directive(),
                                 main.path, main.text, preamble.text});
  for (const std::string& definition : options.defines) {
    key += content_key({definition});
  }

  const Cache cache(resolve_settings({}).cache_dir, CacheKind::kRawShader);
  RawSource source{options.name, stage};
  CompiledEntry entry;
  ShaderFiles files_again = start;
  if (const std::optional<std::string> bytes = cache.read(key); bytes && entry.decode(*bytes, files_again)) {
    take_lines(entry.preprocessed, files_again, source);
  } else {
    ShaderFiles files = start;
    try {
      entry.preprocessed = run_preprocessor(stage, version, files, options.defines);
      take_lines(entry.preprocessed, files, source);
      check_with_shaderc(source, version, entry);
    } catch (const CompileError& error) {
      throw CompileError(files.stray_errors() + error.what());
    }
    cache.write(key, entry.encode(files));
  }
  source.warnings = std::move(entry.warnings);
  source.spirv.resize(entry.spirv.size() / sizeof(std::uint32_t));
  std::memcpy(source.spirv.data(), entry.spirv.data(), source.spirv.size() * sizeof(std::uint32_t));
  return source;
}

}  // namespace runnel::gl
