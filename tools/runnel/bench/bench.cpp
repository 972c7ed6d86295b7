#include <fmt/format.h>

#include <algorithm>

#include "runtime/support/files.hpp"
#include "tools/runnel/bench/backends.hpp"
#include "tools/runnel/bench/program/contest.hpp"
#include "tools/runnel/bench/program/findings.hpp"
#include "tools/runnel/bench/shaders.hpp"
#include "tools/support/file_names.hpp"

namespace runnel::tool {
namespace {

void require_report_files(const BenchRequest& request) {
  if (!request.json.empty()) {
    require_writable(request.json);
  }
  if (!request.html.empty()) {
    require_writable(request.html);
    static_cast<void>(to_html({}));
  }
}

void write_report_files(const BenchRequest& request, const Report& report) {
  if (!request.json.empty()) {
    write_file(request.json, to_json(report));
  }
  if (!request.html.empty()) {
    write_file(request.html, to_html(report));
  }
}

int show_saved_report(const BenchRequest& request) {
  const Report report = read_report(request.subject.words[0]);
  for (const ProgramCase& program : report.programs) {
    print_program(program, report);
  }
  if (!report.cases.empty()) {
    std::ranges::for_each(report.cases, print_case);
    print_summary(report);
  }
  write_report_files(request, report);
  return 0;
}

int bench_program(const BenchRequest& request, const ProgramCommand& command) {
  if (request.tune) {
    throw ArgumentError("--tune is for kernels; runnel tune takes a program");
  }
  require_report_files(request);
  Report report{std::string(version())};
  const std::vector<Setup> setups = open_setups(request, report);
  Contest contest(command, setups, request.allow_differing / 100);
  measure_copy_bandwidth(setups, report);
  contest.hold(request.seconds, /*times_whole=*/true, report);
  contest.try_mix(request.seconds);
  ProgramCase& program = report.programs.emplace_back(contest.result());
  write_answer(program);
  print_program(program, report);
  write_report_files(request, report);
  return program.problem.empty() ? 0 : 1;
}

int bench_kernels(const BenchRequest& request) {
  const bool raw = names_shaders(request.subject);
  const std::vector<Subject> subjects =
      raw ? std::vector<Subject>() : find_subjects(request.subject, /*sweep=*/true);
  require_report_files(request);
  Report report{std::string(version()), request.tune};
  const bool agreed = raw ? compare_shaders(request, report) : compare_backends(request, subjects, report);
  write_report_files(request, report);
  if (!agreed) {
    throw Error(std::string(raw ? "the shaders'" : "the backends'") +
                " results differ. If rounding decides a branch in the kernel, --allow-differing "
                "accepts a share of such numbers");
  }
  return 0;
}

}  // namespace

int bench(const BenchRequest& request) {
  if (!request.compare.empty()) {
    print_comparison(read_report(request.compare[0]), read_report(request.compare[1]));
    return 0;
  }
  if (request.subject.words.size() == 1 && ending_of(request.subject.words[0]) == ".json") {
    return show_saved_report(request);
  }
  const std::optional<ProgramCommand> command = find_program_command(request.subject);
  return command ? bench_program(request, *command) : bench_kernels(request);
}

}  // namespace runnel::tool
