#pragma once

#include <doctest/doctest.h>

#include <runnel/error.hpp>
#include <string>
#include <string_view>

#include "runtime/support/files.hpp"
#include "tests/support/command.hpp"
#include "tests/support/manual.hpp"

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

inline void check_mentions(const std::string& text, std::string_view part) {
  CHECK_MESSAGE(text.find(part) != std::string::npos, text, "\nlacks: ", std::string(part));
}

}  // namespace runnel::test
