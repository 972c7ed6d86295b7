#include "tools/runnel/bench/subjects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <memory>

#include "runtime/support/text.hpp"
#include "tools/runnel/arguments/kernel_call.hpp"
#include "tools/workloads/workloads.hpp"

namespace runnel::tool {
namespace {

std::vector<Subject> user_subjects(const SubjectRequest& request, std::vector<Shape> shapes) {
  const auto call = std::make_shared<KernelCall>(
      KernelFile(request.words.front(), request.source), request.kernel,
      std::vector(request.words.begin() + 1, request.words.end()), MayOmit::kAnything);
  call->read_files();
  call->allow_resizing(request.resize);
  for (const Binding& binding : call->bindings()) {
    if (is_result(binding.parameter) && !binding.file.empty()) {
      print_note(fmt::format("'{}' is not written; runnel apply saves results", binding.file));
    }
  }
  if (shapes.empty()) {
    shapes.push_back(call->input_shape(/*files_only=*/true).value_or(Shape(1024, 1024)));
  }
  std::vector<Subject> subjects;
  subjects.reserve(shapes.size());
  for (const Shape& shape : shapes) {
    subjects.push_back({call->signature().name, shape, [call, shape] { return call->problem(shape); }});
  }
  return subjects;
}

/// Built-in workloads are square, or as near as their own shape allows.
std::vector<int> sides_of(const workloads::Workload& workload, const std::vector<Shape>& shapes, bool sweep) {
  constexpr int kSmallest = 8;
  constexpr int kLargest = 8192;
  std::vector<int> sides;
  for (const Shape& shape : shapes) {
    if (shape.rank() != 2 || shape[0] != shape[1] || shape[0] < kSmallest || shape[0] > kLargest ||
        !std::has_single_bit(static_cast<unsigned>(shape[0]))) {
      throw ArgumentError(fmt::format("the built-in workloads take NxN, for a power of two from {} to {}",
                                      kSmallest, kLargest));
    }
    sides.push_back(static_cast<int>(shape[0]));
  }
  for (int side = workload.side; shapes.empty() && side >= kSmallest && sides.size() < (sweep ? 4 : 1);
       side /= workload.side > 64 ? 4 : 2) {
    sides.insert(sides.begin(), side);
  }
  return sides;
}

}  // namespace

std::vector<Subject> find_subjects(const SubjectRequest& request, bool sweep) {
  std::vector<Shape> shapes(request.shapes.size());
  std::transform(request.shapes.begin(), request.shapes.end(), shapes.begin(), parse_shape);
  std::ranges::stable_sort(shapes, {}, workloads::count_of);
  if (!request.words.empty()) {
    return user_subjects(request, shapes);
  }

  std::vector<const workloads::Workload*> chosen;
  for (const std::string& name : request.workloads) {
    chosen.push_back(&workloads::find_workload(lower_case(trimmed(name))));
  }
  std::vector<Subject> subjects;
  for (const workloads::Workload* named : workloads::all_workloads()) {
    if (!chosen.empty() && std::find(chosen.begin(), chosen.end(), named) == chosen.end()) {
      continue;
    }
    const workloads::Workload& workload = *named;
    for (const int side : sides_of(workload, shapes, sweep)) {
      subjects.push_back({std::string(workload.name), {side / workload.aspect, side}, [&workload, side] {
                            return workload.make(side);
                          }});
    }
  }
  return subjects;
}

}  // namespace runnel::tool
