#pragma once

// The user's kernel with its NAME=VALUE words, as `apply`, `bench` and `tune` take them.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/runnel/arguments/binding.hpp"
#include "tools/runnel/arguments/kernel_file.hpp"
#include "tools/workloads/problem.hpp"

namespace runnel::tool {

/// Which parameters may go without a value.
enum class MayOmit : std::uint8_t { kReductions, kOutputs, kAnything };

/// All throw ArgumentError for a request that cannot be met, or io::FileError. Call `read_files` before
/// asking for shapes or a problem.
class KernelCall {
 public:
  /// `words` are NAME=VALUE for the kernel's parameters and the file's externs.
  KernelCall(const KernelFile& file, const std::string& kernel, std::vector<std::string> words,
             MayOmit may_omit);

  /// For code that is no kernel. A problem has only its arrays to offer.
  KernelCall(Signature signature, const std::vector<std::string>& words, MayOmit may_omit);

  [[nodiscard]] const Signature& signature() const { return signature_; }
  /// One for each parameter.
  [[nodiscard]] std::span<const Binding> bindings() const { return bindings_; }
  [[nodiscard]] std::span<Binding> bindings() { return bindings_; }
  [[nodiscard]] bool has(ParameterKind kind) const;

  /// Takes the NAME=VALUE of a --start.
  void bind_start(const std::string& word);

  /// Lets inputs of other shapes be repeated or skipped to fit, as `LaunchOptions::resize` does.
  void allow_resizing(bool resize) { resize_ = resize; }

  /// Reads those of the inputs.
  void read_files();

  /// The broadcast shape of the input streams that have one of their own, or else the shape of the first such
  /// gather array with the most axes. With `files_only`, generated inputs do not count. Throws ShapeError.
  [[nodiscard]] std::optional<Shape> input_shape(bool files_only) const;

  /// Has one array for each parameter. Streams with no shape of their own take `shape`.
  [[nodiscard]] workloads::Problem problem(const Shape& shape) const;

 private:
  void bind_all(std::span<const std::string> words, MayOmit may_omit);
  void bind(const std::string& word);
  void require_values(MayOmit may_omit);
  [[nodiscard]] Binding as_shape_or_number(Binding binding, const Shape& shape) const;

  Module module_;
  Signature signature_;
  std::vector<std::string> externs_;
  std::vector<Binding> bindings_;
  bool writes_own_position_ = false;
  bool resize_ = false;
};

}  // namespace runnel::tool
