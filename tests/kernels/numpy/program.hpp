#pragma once

// The programs that cases.py prints, and their meaning in Runnel.

#include <cstdint>
#include <runnel/device.hpp>
#include <string>
#include <vector>

namespace runnel::test {

struct ArrayStep {
  std::string operation;
  std::vector<std::string> words;  ///< The names of arrays, and perhaps then that of a type or an operator.
  std::vector<std::int64_t> integers;
  std::vector<double> numbers;
};

struct ArrayProgram {
  std::string listing;  ///< Its text, without the numbers.
  std::vector<ArrayStep> steps;
};

[[nodiscard]] std::vector<ArrayProgram> parse_programs(const std::string& text);

/// Runs the steps, and checks each that is an `expect`.
void run_program(const Device& device, const ArrayProgram& program);

}  // namespace runnel::test
