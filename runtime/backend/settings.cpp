#include "runtime/backend/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <runnel/error.hpp>

#include "runtime/support/environment.hpp"
#include "runtime/support/text.hpp"

namespace runnel {
namespace {

/// What an option is called, and the spellings of its values in the order of its enumeration.
template <std::size_t kCount>
struct Spellings {
  std::string_view noun;
  std::array<std::string_view, kCount> values;
};

constexpr Spellings<4> spellings(Backend /*option*/) {
  return {"backend", {"auto", "fragment", "compute", "cpu"}};
}
constexpr Spellings<3> spellings(Api /*option*/) { return {"API", {"auto", "gl", "gles"}}; }
constexpr Spellings<4> spellings(Storage /*option*/) { return {"storage", {"auto", "2d", "rect", "buffer"}}; }
constexpr Spellings<2> spellings(Shaders /*option*/) { return {"shader form", {"glsl", "spirv"}}; }
constexpr Spellings<2> spellings(Dialect /*option*/) { return {"dialect", {"brook", "brook+"}}; }
constexpr Spellings<2> spellings(bool /*option*/) { return {"value", {"0", "1"}}; }

template <typename Option>
std::string_view spell(Option option) {
  return spellings(option).values.at(static_cast<std::size_t>(option));
}

/// In lower case, without the white space around it.
std::string normalize(std::string_view text) { return lower_case(trimmed(text)); }

template <typename Option>
Option parse_spelling(std::string_view text) {
  const auto [noun, values] = spellings(Option{});
  const auto found = std::find(values.begin(), values.end(), normalize(text));
  if (found != values.end()) {
    return static_cast<Option>(found - values.begin());
  }
  std::string known;
  for (const std::string_view value : values) {
    known += fmt::format("{}{}", known.empty() ? "" : ", ", value);
  }
  throw ArgumentError(fmt::format("unknown {} '{}'; the known values are {}", noun, text, known));
}

/// The number in `item`, which reads "name=number".
template <typename Number>
Number parse_limit(std::string_view item, Number least) {
  const std::string digits = normalize(item.substr(item.find('=') + 1));
  Number value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc{} || end != digits.data() + digits.size() || value < least) {
    throw ArgumentError(fmt::format("the limit '{}' needs a whole number from {} to {}", item, least,
                                    std::numeric_limits<Number>::max()));
  }
  return value;
}

MimicLimits parse_limits(std::string_view text) {
  constexpr std::int64_t kOneTexel = 16;
  MimicLimits limits;
  while (!text.empty()) {
    const std::string_view item = text.substr(0, text.find(','));
    text.remove_prefix(std::min(item.size() + 1, text.size()));
    const std::string name = normalize(item.substr(0, item.find('=')));
    if (name == "texture") {
      limits.texture_side = parse_limit<std::int32_t>(item, 1);
    } else if (name == "buffer") {
      limits.buffer_bytes = parse_limit<std::int64_t>(item, kOneTexel);
    } else if (name == "texture-buffer") {
      limits.texture_buffer_texels = parse_limit<std::int64_t>(item, 1);
    } else if (name == "split") {
      limits.split_elements = parse_limit<std::int64_t>(item, 1);
    } else if (name == "work") {
      limits.submission_work = parse_limit<std::int64_t>(item, 1);
    } else if (normalize(item) == "es31-min") {
      limits.es31_minimum = true;
    } else if (normalize(item) == "v3d" || normalize(item) == "panfrost") {
      limits.texture_buffer_texels = 1 << 16;
      limits.group_invocations = 256;
      limits.shared_bytes = normalize(item) == "v3d" ? 16384 : 32768;
      limits.no_subgroups = true;
    } else if (normalize(item) == "hardware") {
      limits.hardware_schedules = true;
    } else if (normalize(item) == "no-subgroups") {
      limits.no_subgroups = true;
    } else if (!normalize(item).empty() && normalize(item) != "none") {
      throw ArgumentError(
          fmt::format("unknown limit '{}'; the known values are none, texture=SIDE, buffer=BYTES, "
                      "texture-buffer=TEXELS, work=OPERATIONS, split=ELEMENTS, es31-min, v3d, panfrost, "
                      "no-subgroups, hardware",
                      item));
    }
  }
  return limits;
}

/// Leaves `setting` alone if the variable is unset or empty.
template <typename Value, typename Parse>
void read_variable(Value& setting, const char* variable, Parse parse) {
  try {
    if (const std::string text = environment(variable); !text.empty()) {
      setting = parse(text);
    }
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("{}: {}", variable, error.what()));
  }
}

template <typename Option>
void resolve(Option& setting, const std::optional<Option>& field, const char* variable) {
  if (field) {
    setting = *field;
  } else {
    read_variable(setting, variable, parse_spelling<Option>);
  }
}

std::string default_cache_dir() {
  if (std::string chosen = environment("RUNNEL_CACHE_DIR"); !chosen.empty()) {
    return chosen;
  }
  // The XDG specification has a relative path ignored.
  if (const std::string caches = environment("XDG_CACHE_HOME"); caches.starts_with('/')) {
    return caches + "/runnel";
  }
  const std::string home = environment("HOME");
  return home.empty() ? "" : home + "/.cache/runnel";
}

}  // namespace

std::string_view to_string(Backend backend) { return spell(backend); }
std::string_view to_string(Api api) { return spell(api); }
std::string_view to_string(Storage storage) { return spell(storage); }
std::string_view to_string(Shaders shaders) { return spell(shaders); }
std::string_view to_string(Dialect dialect) { return spell(dialect); }

template <typename Option>
Option parse_option(std::string_view text) {
  return parse_spelling<Option>(text);
}

template RUNNEL_EXPORT Backend parse_option<Backend>(std::string_view text);
template RUNNEL_EXPORT Api parse_option<Api>(std::string_view text);
template RUNNEL_EXPORT Storage parse_option<Storage>(std::string_view text);
template RUNNEL_EXPORT Shaders parse_option<Shaders>(std::string_view text);
template RUNNEL_EXPORT Dialect parse_option<Dialect>(std::string_view text);

bool switched_on(const char* variable) {
  bool on = false;
  read_variable(on, variable, parse_spelling<bool>);
  return on;
}

Settings resolve_settings(const DeviceOptions& options) {
  Settings settings;
  resolve(settings.backend, options.backend, "RUNNEL_BACKEND");
  resolve(settings.api, options.api, "RUNNEL_API");
  resolve(settings.storage, options.storage, "RUNNEL_STORAGE");
  resolve(settings.shaders, options.shaders, "RUNNEL_SHADERS");
  resolve(settings.packing, options.packing, "RUNNEL_PACKING");
  resolve(settings.fusion, options.fusion, "RUNNEL_FUSION");
  resolve(settings.check, options.check, "RUNNEL_CHECK");
  settings.fusion = settings.fusion && !settings.check;
  if (options.limits) {
    settings.limits = parse_limits(*options.limits);
  } else {
    read_variable(settings.limits, "RUNNEL_LIMITS", parse_limits);
  }
  settings.device = trimmed(options.device.value_or(environment("RUNNEL_DEVICE")));
  settings.cache_dir = options.cache_dir.value_or(default_cache_dir());
  return settings;
}

}  // namespace runnel
