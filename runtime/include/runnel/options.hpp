#pragma once

#include <cstdint>
#include <optional>
#include <runnel/export.hpp>
#include <string>
#include <string_view>

namespace runnel {

/// A way to run kernels. Fragment and compute share a GL device; the CPU is a device of its own.
enum class Backend : std::uint8_t { kAuto, kFragment, kCompute, kCpu };

enum class Api : std::uint8_t { kAuto, kGl, kGles };

/// Where a GL device keeps streams. `kAuto` takes what suits the backend that writes them.
enum class Storage : std::uint8_t { kAuto, k2d, kRect, kBuffer };

/// The form in which shaders reach the driver.
enum class Shaders : std::uint8_t { kGlsl, kSpirv };

/// Decides what source means where BrookGPU and Brook+ differ.
enum class Dialect : std::uint8_t { kBrook, kBrookPlus };

/// A field that is set wins over the environment variable named beside it.
struct DeviceOptions {
  std::optional<Backend> backend{};        ///< RUNNEL_BACKEND
  std::optional<std::string> device{};     ///< RUNNEL_DEVICE: an index, or part of a name
  std::optional<Api> api{};                ///< RUNNEL_API
  std::optional<Storage> storage{};        ///< RUNNEL_STORAGE
  std::optional<Shaders> shaders{};        ///< RUNNEL_SHADERS
  std::optional<bool> packing{};           ///< RUNNEL_PACKING
  std::optional<bool> fusion{};            ///< RUNNEL_FUSION
  std::optional<std::string> limits{};     ///< RUNNEL_LIMITS: "texture=256,buffer=1048576", "es31-min"
  std::optional<std::string> cache_dir{};  ///< RUNNEL_CACHE_DIR
  std::optional<bool> check{};             ///< RUNNEL_CHECK
};

/// The spellings that the environment variables and command lines use.
[[nodiscard]] RUNNEL_EXPORT std::string_view to_string(Backend backend);
[[nodiscard]] RUNNEL_EXPORT std::string_view to_string(Api api);
[[nodiscard]] RUNNEL_EXPORT std::string_view to_string(Storage storage);
[[nodiscard]] RUNNEL_EXPORT std::string_view to_string(Shaders shaders);
[[nodiscard]] RUNNEL_EXPORT std::string_view to_string(Dialect dialect);

/// The inverse of to_string, in any letter case, for each of the enumerations above.
/// Throws ArgumentError, listing the known values.
template <typename Option>
[[nodiscard]] RUNNEL_EXPORT Option parse_option(std::string_view text);

}  // namespace runnel
