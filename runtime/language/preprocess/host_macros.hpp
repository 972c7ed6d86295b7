#pragma once

// The macros that a program's host code gets from its compiler, and from the headers that kernels skip.

#include <memory>
#include <optional>
#include <runnel/module.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace runnel::language {

/// Asks the host's preprocessor, and only once something needs the answer.
class HostMacros {
 public:
  explicit HostMacros(const CompileOptions& options);

  /// The source includes a header that is in none of the include folders.
  void note_skipped(const std::string& header);

  /// Whether the host has anything that could define this name.
  [[nodiscard]] bool may_define(std::string_view name) const;
  /// What follows `#define`.
  [[nodiscard]] std::optional<std::string> definition_of(std::string_view name);
  /// Why a name that has no definition may have one after all, or "".
  [[nodiscard]] std::string doubt_about(std::string_view name);
  [[nodiscard]] bool finds(const std::string& header) const;

 private:
  struct Answer {
    std::unordered_map<std::string, std::string> definitions{};
    std::string missing_header{};  ///< The first that could not be read.
  };

  [[nodiscard]] std::shared_ptr<const Answer> ask(const std::vector<std::string>& headers) const;
  [[nodiscard]] const Answer& answer();

  const CompileOptions& options_;
  std::vector<std::string> headers_;
  std::shared_ptr<const Answer> answer_;
  std::size_t answered_headers_ = 0;
  int questions_ = 0;
};

}  // namespace runnel::language
