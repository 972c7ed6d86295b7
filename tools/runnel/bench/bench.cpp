#include <fmt/format.h>

#include "runtime/support/files.hpp"
#include "tools/runnel/bench/backends.hpp"
#include "tools/runnel/bench/shaders.hpp"
#include "tools/support/file_names.hpp"

namespace runnel::tool {

int bench(const BenchRequest& request) {
  if (!request.compare.empty()) {
    print_comparison(read_report(request.compare[0]), read_report(request.compare[1]));
    return 0;
  }
  const bool raw = names_shaders(request.subject);
  const std::vector<Subject> subjects =
      raw ? std::vector<Subject>() : find_subjects(request.subject, /*sweep=*/true);
  Report report{std::string(version()), request.tune};
  if (!request.json.empty()) {
    require_writable(request.json);
  }
  if (!request.html.empty()) {
    require_writable(request.html);
    static_cast<void>(to_html(report));
  }

  const bool agreed = raw ? compare_shaders(request, report) : compare_backends(request, subjects, report);
  if (!request.json.empty()) {
    write_file(request.json, to_json(report));
  }
  if (!request.html.empty()) {
    write_file(request.html, to_html(report));
  }
  if (!agreed) {
    throw Error(std::string(raw ? "the shaders'" : "the backends'") +
                " results differ. If rounding decides a branch in the kernel, --allow-differing "
                "accepts a share of such numbers");
  }
  return 0;
}

}  // namespace runnel::tool
