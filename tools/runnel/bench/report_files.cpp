// The report as JSON, and as a page that draws the same JSON.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "runtime/measure/json.hpp"
#include "runtime/support/files.hpp"
#include "tools/runnel/bench/page.hpp"
#include "tools/runnel/bench/report.hpp"

namespace runnel {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timing, median, best, spread, first, batch, device_timer, samples)

}  // namespace runnel

namespace runnel::tool {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReportedDevice, name, driver, api, software, copy_bandwidth)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entry, backend, storage, device, schedule, compile, upload, readback,
                                   kernel, bandwidth, copy_share, differing, largest_difference, agrees)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, fastest, runner_up, ratio, clear)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Case, workload, shape, elements, bytes, entries, gl, overall)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Crossover, workload, below, below_shape, above, above_shape, gl)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Unsupported, what, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Breakdown, opening, compiling, transfers, kernels, host)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlannedPass, call, pass, backend, ends_here, count, bytes, first_launch,
                                   time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramEntry, backend, storage, device, problem, cold_compiling, whole,
                                   work, parts, plan)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CallTime, entry, passes, bytes, copy_share, first_launch, time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CallCase, call, times, gl, overall)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mix, entries, against, work, against_work, problem, wins)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramCase, command, entries, readbacks, problem, gl, overall, gl_work,
                                   overall_work, calls, mix, answer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, runnel, tuned, devices, cases, programs, crossovers, unsupported,
                                   shaders)

namespace {

constexpr const char* kFormat = "runnel-bench";
constexpr int kFormatVersion = 2;

std::string serialize(const Report& report, int indent) {
  nlohmann::json document = report;
  document["format"] = kFormat;
  document["version"] = kFormatVersion;
  return json_text(document, indent);
}

}  // namespace

std::string to_json(const Report& report) { return serialize(report, 1) + '\n'; }

Report read_report(const std::string& path) {
  try {
    auto document = parse_json<nlohmann::json>(read_file(path));
    if (document.at("version") == 1) {  // It had no programs.
      document.update({{"version", kFormatVersion}, {"programs", nlohmann::json::array()}});
    }
    if (document.at("format") != kFormat || document.at("version") != kFormatVersion) {
      throw Error(fmt::format("'{}' is version {} of {}, and this runnel reads up to version {} of \"{}\"",
                              path, document["version"].dump(), document["format"].dump(), kFormatVersion,
                              kFormat));
    }
    return document.get<Report>();
  } catch (const nlohmann::json::exception& error) {
    throw Error(fmt::format("'{}' is not a report from runnel bench --json: {}", path, error.what()));
  }
}

std::string to_html(const Report& report) {
  if (kChartLibrary.empty()) {
    throw Error("--html needs Chart.js, which this build lacks; install it (libjs-chart.js) and build again");
  }
  std::string data;  // With no '<', no name can end the script element that holds it.
  for (const char c : serialize(report, -1)) {
    data += c == '<' ? "\\u003c" : std::string(1, c);
  }
  std::string page(kPageTemplate);
  // From the back, so that inserted text is never searched.
  for (const auto& [mark, text] :
       {std::pair<std::string_view, std::string_view>{"/*REPORT*/", data}, {"/*CHARTS*/", kChartLibrary}}) {
    page.replace(page.find(mark), mark.size(), text);
  }
  return page;
}

}  // namespace runnel::tool
