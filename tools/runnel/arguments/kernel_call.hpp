#pragma once

// The user's kernel with its NAME=VALUE words, as `apply`, `bench` and `tune` take them.

#include <cstdint>
#include <optional>
#include <runnel/io.hpp>
#include <string>
#include <vector>

#include "tools/runnel/arguments/input_files.hpp"
#include "tools/workloads/problem.hpp"

namespace runnel::tool {

/// Which parameters may go without a value.
enum class MayOmit : std::uint8_t { kReductions, kOutputs, kAnything };

/// What a kernel does with the values that an output had before.
enum class OldValues : std::uint8_t {
  kUnused,
  kKept,  ///< It may leave some as they are.
  kRead,  ///< It computes with them.
};

/// What the command line says of one parameter. An empty string is a part that is left out.
struct Binding {
  Parameter parameter;
  std::string text{};  ///< All of the value.
  std::optional<Shape> shape{};
  std::string range{};
  std::string file{};                ///< To read or to write.
  std::optional<FileData> data{};    ///< What was read. An output starts from it.
  std::vector<std::string> names{};  ///< Of an element's numbers, if they are known.
  OldValues old_values = OldValues::kUnused;
};

/// All throw ArgumentError for a request that cannot be met, or io::FileError.
class KernelCall {
 public:
  /// `words` are the source file, and then NAME=VALUE. Compiles the source and reads the input files.
  KernelCall(const std::vector<std::string>& words, const CompileOptions& source, const std::string& kernel,
             MayOmit may_omit);

  /// For code that is no kernel. `words` are only NAME=VALUE, and a problem has only its arrays to offer.
  KernelCall(Signature signature, const std::vector<std::string>& words, MayOmit may_omit);

  [[nodiscard]] const Signature& signature() const { return signature_; }
  /// One for each parameter.
  [[nodiscard]] const std::vector<Binding>& bindings() const { return bindings_; }

  /// Gives an output these values, with their shape, in place of zeros.
  void start_from(std::size_t parameter, FileData data) { bindings_[parameter].data = std::move(data); }

  /// Lets inputs of other shapes be repeated or skipped to fit, as `LaunchOptions::resize` does.
  void allow_resizing(bool resize) { resize_ = resize; }

  /// The broadcast shape of the input streams that have one of their own, or else the shape of the first such
  /// gather array with the most axes. With `files_only`, generated inputs do not count. Throws ShapeError.
  [[nodiscard]] std::optional<Shape> input_shape(bool files_only) const;

  /// Has one array for each parameter. Streams with no shape of their own take `shape`.
  [[nodiscard]] workloads::Problem problem(const Shape& shape) const;

 private:
  void bind_all(std::span<const std::string> words, MayOmit may_omit);
  void bind(const std::string& word);
  void require_values(MayOmit may_omit);

  Module module_;
  Signature signature_;
  std::vector<Binding> bindings_;
  bool writes_own_position_ = false;
  bool resize_ = false;
};

[[nodiscard]] bool is_constant(const Parameter& parameter);

/// A stream that the kernel writes, or a reduction's result.
[[nodiscard]] bool is_result(const Parameter& parameter);

}  // namespace runnel::tool
