#pragma once

// What follows from the times of a program.
#include <cstddef>
#include <optional>

#include "tools/runnel/bench/report.hpp"

namespace runnel::tool {

/// Sets the calls and all verdicts from the entries, and proposes a mix.
void judge_program(ProgramCase& program, const Report& report);
/// The GL entry whose kernels and transfers are fastest.
[[nodiscard]] std::optional<std::size_t> best_gl_entry(const ProgramCase& program);
/// The names that " + " joins.
[[nodiscard]] std::vector<std::string> calls_in(const std::string& joined);
/// The last step, also if there is a problem.
void write_answer(ProgramCase& program);

}  // namespace runnel::tool
