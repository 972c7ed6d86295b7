#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <runnel/kernel.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace runnel {

namespace detail {
struct ModuleState;
}  // namespace detail

struct CompileOptions {
  std::string name = "<source>";  ///< The file name that diagnostics show and includes start from.
  Dialect dialect = Dialect::kBrook;
  std::vector<std::string> defines{};  ///< "NAME" or "NAME=VALUE"
  std::vector<std::string> include_dirs{};

  /// Source that is read before the first text. It moves no line numbers.
  std::string preamble{};

  /// Gives the text of a file, or nothing if it has no such file. It is asked for every place where
  /// a file may be before the disk is, with a path such as "shaders/noise.brh".
  std::function<std::optional<std::string>(const std::string& path)> resolver{};

  /// False exempts the module's kernels from DeviceOptions::check: for code that clamps on purpose.
  bool checked = true;

  /// Takes the compiler's warnings, rendered, if it has any. Without this they go to standard error.
  std::function<void(const std::string& warnings)> warn{};

  /// The source is a Brook program's: what only Brook allows gets a warning in place of an error, and the
  /// kernels launch with LaunchOptions::brook_rules.
  bool brook_rules = false;
};

/// Values for the `extern` types, constants and kernels of a module. The last value for a name wins.
class RUNNEL_EXPORT Specialisation {
 public:
  /// For `extern typedef NAME;`. One to four numbers of a kind with no padding are a scalar or a
  /// vector. Anything else is a struct whose members only operators can see.
  Specialisation& type(std::string_view name, const ElementType& type);
  template <Element T>
  Specialisation& type(std::string_view name) {
    return type(name, element_type<T>());
  }

  /// For `extern const int NAME;`, or a constant of any other scalar type that can hold the value.
  template <typename Number>
  requires std::is_arithmetic_v<Number> || std::is_enum_v<Number> Specialisation& constant(
      std::string_view name, Number value) {
    using AsInKernels = std::conditional_t<std::is_same_v<Number, char>, signed char, Number>;
    const auto rounded = static_cast<double>(static_cast<AsInKernels>(value));
    if constexpr (std::is_floating_point_v<Number>) {
      return number(name, Kind::kReal, rounded, 0);
    } else {
      return number(name, Kind::kInteger, rounded,
                    static_cast<std::uint64_t>(static_cast<AsInKernels>(value)));
    }
  }

  /// For `extern kernel T NAME(T a, T b);`. It may be a kernel of any module, and give its results
  /// by `return`, by `out` parameters or as a reduction. Its launch options play no part.
  Specialisation& kernel(std::string_view name, const Kernel& kernel);

 private:
  friend class Module;

  enum class Kind : std::uint8_t { kType, kInteger, kReal, kKernel };

  struct Entry {
    std::string name;
    Kind kind = Kind::kType;
    ElementType type{};
    double number = 0;
    std::uint64_t bits = 0;  ///< Of an integer, which `number` may have rounded.
    std::shared_ptr<const detail::KernelState> kernel{};
  };

  Specialisation& number(std::string_view name, Kind kind, double value, std::uint64_t bits);
  Specialisation& add(Entry entry);

  std::vector<Entry> entries_;
};

/// The kernels of some source text. It belongs to no device, is cheap to copy, and any thread may use it.
class RUNNEL_EXPORT Module {
 public:
  /// A kernel that cannot be launched, such as one that returns a value, can still be an operator.
  /// Throws ArgumentError if none has this name, or if it needs an `extern` that has no value.
  [[nodiscard]] const Kernel& operator[](std::string_view name) const&;
  [[nodiscard]] Kernel operator[](std::string_view name) const&& { return (*this)[name]; }

  /// Those that can be launched.
  [[nodiscard]] const std::vector<Kernel>& kernels() const&;
  [[nodiscard]] std::vector<Kernel> kernels() const&& { return kernels(); }

  /// The compiler's warnings, rendered; empty if it had none.
  [[nodiscard]] const std::string& warnings() const&;
  [[nodiscard]] std::string warnings() const&& { return warnings(); }

  /// This module with values for some of its externs. Results are remembered, so a repeat is cheap.
  /// Throws ArgumentError for a name that is no extern, and CompileError for a value that does not fit.
  [[nodiscard]] Module specialise(const Specialisation& values) const;

  /// The module in a form that later versions of Runnel can load on any machine, with the values of
  /// its externs. It needs none of the files that it was compiled from.
  [[nodiscard]] std::string to_bytes() const;
  /// Writes those bytes to a file, whole or not at all. Throws Error.
  void save(const std::string& path) const;

 private:
  friend struct detail::Access;

  std::shared_ptr<const detail::ModuleState> state_;
};

struct SourceText {
  std::string name;  ///< As CompileOptions::name.
  std::string text;
};

/// Compiles kernels and the types that they use. Throws CompileError with every diagnostic.
[[nodiscard]] RUNNEL_EXPORT Module compile(std::string_view source, const CompileOptions& options = {});

/// Compiles the kernels of a `.br` file, and ignores its host code. `options.name` is not used.
[[nodiscard]] RUNNEL_EXPORT Module compile_file(const std::string& path, const CompileOptions& options = {});

/// One module from several texts or files, each of which sees what the earlier ones declare.
[[nodiscard]] RUNNEL_EXPORT Module compile_sources(const std::vector<SourceText>& sources,
                                                   const CompileOptions& options = {});
[[nodiscard]] RUNNEL_EXPORT Module compile_files(const std::vector<std::string>& paths,
                                                 const CompileOptions& options = {});

/// The inverses of Module::to_bytes and Module::save. They throw Error, naming the cause, for what
/// is no saved module, is damaged, or has a newer format.
[[nodiscard]] RUNNEL_EXPORT Module module_from_bytes(std::string_view bytes);
[[nodiscard]] RUNNEL_EXPORT Module load_module(const std::string& path);

/// The library's version, such as "0.1.0".
[[nodiscard]] RUNNEL_EXPORT std::string_view version();

}  // namespace runnel
