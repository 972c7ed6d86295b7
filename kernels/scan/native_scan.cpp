#include "kernels/scan/native_scan.hpp"

#include <algorithm>
#include <runnel/library_support.hpp>
#include <runnel/mapping.hpp>
#include <runnel/overlap.hpp>

#include "kernels/common.hpp"
#include "kernels/host_operators.hpp"

namespace runnel::algorithms {
namespace {

/// Whether a view's elements follow one another in memory.
bool is_contiguous(const AnyStream& stream) {
  const Shape& shape = stream.shape();
  const auto* const longer =
      std::find_if(shape.begin(), shape.end() - 1, [](std::int64_t n) { return n > 1; });
  const Shape whole = stream.whole().shape();
  return stream.is_box() && std::equal(longer + 1, shape.end(), whole.end() - (shape.end() - longer - 1));
}

}  // namespace

bool has_native_scan(const AnyStream& in, const AnyStream& out, int axis) {
  return capabilities(in.device()).host_memory && is_host_word(in.type()) && in.type() == out.type() &&
         (axis == kAllAxes || axis == in.shape().rank() - 1) && is_contiguous(in) && is_contiguous(out) &&
         (!overlap(in, out) || in.origin() == out.origin());
}

void native_scan(Operator::Builtin op, const AnyStream& in, const AnyStream& out, int axis,
                 const void* initial) {
  const std::size_t length = axis == kAllAxes ? in.size() : static_cast<std::size_t>(in.shape()[axis]);
  const auto scan = [&](const std::byte* from, std::byte* to) {
    const HostScan lines{in.type().components[0].scalar, from, to, in.size() / length, length, initial};
    op == Operator::kSum ? running_sum(lines) : running_extreme(op, lines);
  };
  const DeviceLock lock(in.device());
  if (overlap(in, out)) {
    require_access(in, AccessMode::kRead);
    const Mapping<std::byte> both = map_read_write(out);
    scan(both.data(), both.data());
  } else {
    const Mapping<const std::byte> from = map_read(in);
    const Mapping<std::byte> to = map_write(out);
    scan(from.data(), to.data());
  }
}

}  // namespace runnel::algorithms
