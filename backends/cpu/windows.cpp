#include "backends/cpu/windows.hpp"

#include <algorithm>
#include <cstdlib>

namespace runnel::cpu {
namespace {

using ir::Op;
using ir::Value;

/// In elements. Bounds strides and offsets, and so the copy that a window needs at an edge.
constexpr std::int32_t kMaxReach = 64;

struct Index {
  Value base;
  std::int32_t offset;
};

Index without_constants(const ir::Kernel& kernel, Value value) {
  Index index{value, 0};
  while (true) {
    const ir::Instruction& sum = kernel[index.base];
    if ((sum.op != Op::kAdd && sum.op != Op::kSub) || kernel[sum.args[1]].op != Op::kConstant) {
      return index;
    }
    const std::int64_t term = static_cast<std::int32_t>(kernel[sum.args[1]].bits);
    const std::int64_t offset = index.offset + (sum.op == Op::kAdd ? term : -term);
    if (std::abs(offset) > kMaxReach) {
      return index;
    }
    index = {sum.args[0], static_cast<std::int32_t>(offset)};
  }
}

bool same_row(const ir::Instruction& a, const ir::Instruction& b) {
  return a.slot == b.slot && std::equal(a.args.begin() + 1, a.args.end(), b.args.begin() + 1);
}

}  // namespace

Windows find_windows(const ir::Kernel& kernel, const ir::Divergence& divergence) {
  Windows found;
  const ir::Structure& structure = divergence.structure();
  std::vector<std::size_t> open;
  for (Value at = 0; at < static_cast<Value>(kernel.code.size()); ++at) {
    const ir::Instruction& gather = kernel[at];
    if (gather.op == Op::kBarrier || gather.op == Op::kElse) {
      open.clear();
    }
    if (gather.op != Op::kGather) {
      continue;
    }
    const std::int32_t stride = divergence.stride(gather.args[0]).value_or(0);
    const auto row = gather.operands().subspan(1);
    if (stride <= 0 || stride > kMaxReach ||
        !std::all_of(row.begin(), row.end(), [&](Value index) { return divergence.is_uniform(index); })) {
      continue;
    }
    const Index x = without_constants(kernel, gather.args[0]);
    auto shared = std::find_if(open.begin(), open.end(), [&](std::size_t candidate) {
      const Window& window = found.windows[candidate];
      return window.base == x.base && same_row(kernel[window.opener], gather) &&
             structure.parent(window.opener) == structure.parent(at);
    });
    if (shared == open.end()) {
      shared = open.insert(open.end(), found.windows.size());
      found.windows.push_back({at, x.base, stride, x.offset, x.offset});
    }
    Window& window = found.windows[*shared];
    window.lowest = std::min(window.lowest, x.offset);
    window.highest = std::max(window.highest, x.offset);
    found.reads[at] = {*shared, x.offset};
  }
  return found;
}

}  // namespace runnel::cpu
