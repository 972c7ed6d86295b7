#pragma once

#include <span>

#include "runtime/language/host/host_text.hpp"
#include "runtime/language/source/source.hpp"

namespace runnel::language {

/// Turns the stream and iterator variables and parameters in `code`, which holds the host code's
/// tokens without directives, into C++ objects. Throws CompileError for one that is malformed.
void rewrite_stream_declarations(std::span<const RawToken> code, Dialect dialect, const SourceFile& file,
                                 HostText& host);

}  // namespace runnel::language
