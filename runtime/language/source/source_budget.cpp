#include "runtime/language/source/source_budget.hpp"

#include <fmt/format.h>

#include "runtime/language/source/limits.hpp"
#include "runtime/support/files.hpp"

namespace runnel::language {

void SourceBudget::read(std::size_t bytes, const Location& location) {
  bytes_ += bytes;
  if (bytes_ > kMaxSourceBytes) {
    diagnostics_.fatal(
        location, fmt::format("the source and its headers are larger than {} MiB", kMaxSourceBytes >> 20));
  }
}

void SourceBudget::split(std::span<const RawToken> tokens, const SourceFile& file) {
  if (tokens_ + tokens.size() > kMaxSourceTokens) {
    const auto offset = static_cast<std::uint32_t>(tokens[kMaxSourceTokens - tokens_].offset);
    diagnostics_.fatal({&file, offset, offset + 1},
                       fmt::format("the source and its headers have more than {} tokens", kMaxSourceTokens),
                       "keep large tables in a data file, or in a C++ file of their own");
  }
  tokens_ += tokens.size();
}

void SourceBudget::include(const Location& directive) {
  if (++inclusions_ > kMaxInclusions) {
    diagnostics_.fatal(directive, fmt::format("headers are included more than {} times", kMaxInclusions));
  }
}

std::string read_source(const std::string& path) { return read_file_start(path, kMaxSourceBytes + 1); }

}  // namespace runnel::language
