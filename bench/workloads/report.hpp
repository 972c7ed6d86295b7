#pragma once

#include <map>
#include <string>
#include <vector>

namespace runnel::bench {

/// The best milliseconds of each variant that gave the right answer.
struct Row {
  std::string name;
  std::map<std::string, double> milliseconds{};
};

/// Prints the times, the ratios and their geometric means.
void print_report(const std::vector<Row>& rows);

}  // namespace runnel::bench
