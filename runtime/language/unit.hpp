#pragma once

// The front end's one entry: source text in, IR and a map of the source out.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <runnel/module.hpp>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/ir/ir.hpp"
#include "runtime/language/definition.hpp"
#include "runtime/language/source/input.hpp"

namespace runnel::language {

/// A half-open range of bytes in Unit::text.
struct TextRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// A kernel's definition or prototype in the main file.
struct KernelDeclaration {
  TextRange range;  ///< From its attribute or first word to its `}` or `;`.
  Signature signature;
  bool defined = false;     ///< It has a body.
  bool launchable = false;  ///< The host may call it: it is void and has an output.
  bool active = true;       ///< False inside a conditional that is off; only `range` is then filled in.
};

/// A typedef in the main file whose type a stream can hold.
struct TypeDeclaration {
  TextRange range;  ///< Up to and including its `;`.
  std::string name;
  bool is_struct = false;  ///< It defines a struct, and is not another name for a known type.
  /// Each vector or scalar inside it, as a path of members such as "ray.origin" with its own type.
  /// One entry with an empty path if it is not a struct.
  std::vector<std::pair<std::string, ElementType>> fields;
};

/// Macros that the kernels' conditionals took to be undefined, which the host's compiler should confirm.
struct UndefinedMacros {
  std::size_t offset = 0;  ///< In Unit::text, of the directive before which that must hold.
  std::vector<std::string> names;
};

struct Unit {
  std::string text;                 ///< The main file as UTF-8 with "\n" line ends and no byte-order mark.
  std::vector<ir::Kernel> kernels;  ///< The launchable ones, simplified and validated.
  std::vector<KernelDeclaration> declarations;
  std::vector<TypeDeclaration> types;
  std::set<std::string> matrix_types;  ///< The built-in ones that it names, such as "float3x3".
  /// All kernels and the types that they use, preprocessed, with `#line` directives. Compiling it
  /// as SourceKind::kKernels in the same dialect gives the same `kernels`.
  std::string kernel_text;
  std::vector<std::string> included_files;
  std::vector<UndefinedMacros> undefined_macros;
  bool has_host_code = false;
  std::string warnings;  ///< Rendered.
  std::shared_ptr<const Compiled> compiled;
};

/// Throws CompileError with every diagnostic, rendered, if any is an error.
[[nodiscard]] Unit compile_unit(std::string_view source, SourceKind kind, const CompileOptions& options);

/// The same for several texts in a row. The first is the main file.
[[nodiscard]] Unit compile_unit(std::span<const Source> sources, SourceKind kind,
                                const CompileOptions& options);

}  // namespace runnel::language
