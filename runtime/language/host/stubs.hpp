#pragma once

// The C++ through which host code calls a kernel. Each piece is one line, with no line end.

#include <runnel/options.hpp>
#include <runnel/signature.hpp>
#include <string>
#include <string_view>

namespace runnel::language {

enum class Linkage {
  kExternal,
  kStatic,
  kInline,  ///< Defined in a header.
};

struct Stub {
  const Signature& signature;
  Dialect dialect = Dialect::kBrook;
  Linkage linkage = Linkage::kExternal;
};

/// BrookGPU: a function, or two for a reduction. Brook+: a class and its thread-local object, which
/// may be declared only once in a translation unit.
[[nodiscard]] std::string declare_stub(const Stub& stub);

/// In Brook+ this must follow the declaration. `module` names a bridge::Module.
[[nodiscard]] std::string define_stub(const Stub& stub, std::string_view module);

}  // namespace runnel::language
