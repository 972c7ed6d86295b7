#pragma once

#include <doctest/doctest.h>

#include <runnel/error.hpp>
#include <string>
#include <string_view>

#include "runtime/support/files.hpp"
#include "tests/support/command.hpp"

namespace runnel::test {

/// The message of the `Failure` that `work` throws, or "no error".
template <typename Failure = Error, typename Work>
std::string failure_of(Work work) {
  try {
    static_cast<void>(work());
  } catch (const Failure& error) {
    return error.what();
  }
  return "no error";
}

/// The block of code or text that comes `skipped` blocks after a heading of a page of the manual.
inline std::string manual_block(const std::string& page, const std::string& heading, int skipped = 0) {
  const std::string text = read_file(source_path("docs/" + page));
  std::size_t fence = text.find("\n```", text.find("\n" + heading + "\n"));
  for (int i = 0; i < 2 * skipped; ++i) {
    fence = text.find("\n```", fence + 1);
  }
  const std::size_t begin = text.find('\n', fence + 1) + 1;
  return text.substr(begin, text.find("```", begin) - begin);
}

inline void check_mentions(const std::string& text, std::string_view part) {
  CHECK_MESSAGE(text.find(part) != std::string::npos, text, "\nlacks: ", std::string(part));
}

}  // namespace runnel::test
