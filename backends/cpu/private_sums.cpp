#include "backends/cpu/private_sums.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cpu/threads.hpp"
#include "runtime/ir/passes/replace.hpp"
#include "runtime/stream/numbers.hpp"

namespace runnel::cpu {
namespace {

std::int64_t copy_bytes(const Pass& pass, std::size_t slot, const ElementType& type) {
  return ceil_div(volume(pass.bindings[slot].box.extents) * type.size, kCacheLine) * kCacheLine;
}

/// Where one component of a row of elements lies in the array, and in the first copy.
struct Strip {
  std::byte* target;
  std::int64_t target_step;
  const std::byte* copy;
  std::int64_t copy_step;
};

template <typename Stored, typename Sum>
void add_copies(Strip strip, std::int64_t count, std::int64_t blocks, std::int64_t block_bytes) {
  for (; count > 0; --count, strip.target += strip.target_step, strip.copy += strip.copy_step) {
    Sum sum = 0;
    for (std::int64_t block = 0; block < blocks; ++block) {
      Sum term;
      std::memcpy(&term, strip.copy + block * block_bytes, sizeof term);
      sum += term;
    }
    if (sum != 0) {  // An element that nothing was added to keeps its bits.
      Stored value;
      std::memcpy(&value, strip.target, sizeof value);
      value = static_cast<Stored>(value + sum);
      std::memcpy(strip.target, &value, sizeof value);
    }
  }
}

}  // namespace

PrivateSums::PrivateSums(const ir::Kernel& kernel) : kernel_(kernel) {
  std::uint64_t others = 0;
  const auto bit_of = [](const ir::Instruction& access) {
    const bool scatters = access.op == ir::Op::kScatter || access.op == ir::Op::kScatterAtomic;
    return scatters && access.slot < 64 ? std::uint64_t{1} << access.slot : 0;
  };
  for (const ir::Instruction& instruction : kernel.code) {
    const bool adds = instruction.op == ir::Op::kScatterAtomic &&
                      static_cast<ir::Atomic>(instruction.bits) == ir::Atomic::kAdd;
    (adds ? slots_ : others) |= bit_of(instruction);
    for (const ir::Value operand : instruction.operands()) {
      others |= bit_of(kernel[operand]);
    }
  }
  slots_ &= ~others;
  for (std::uint64_t rest = slots_; rest != 0; rest &= rest - 1) {
    const std::size_t slot = std::countr_zero(rest);
    std::vector<Component> components = kernel.parameters()[slot].type.components;
    for (Component& component : components) {
      adds_reals_ = adds_reals_ || ir::is_real(ir::value_type(component.scalar));
      component.scalar = component.scalar == Scalar::kFloat ? Scalar::kDouble : component.scalar;
    }
    arrays_.push_back({slot, aligned_layout(std::move(components))});
  }
}

ir::Kernel PrivateSums::kernel() const {
  ir::Kernel result = ir::with_replacements(
      kernel_, [&](ir::Builder& b, ir::Instruction add, ir::Value) -> std::optional<ir::Value> {
        if (add.op != ir::Op::kScatterAtomic || add.type != ir::Type::kFloat || add.slot >= 64 ||
            (slots_ >> add.slot & 1) == 0) {
          return std::nullopt;
        }
        add.type = ir::Type::kDouble;
        add.args[0] = add.args[1] = b.convert(add.type, add.args[0]);
        return b.emit(add);
      });
  for (const Array& array : arrays_) {
    result.signature.parameters[array.slot].type = array.copy;
  }
  return result;
}

std::int64_t PrivateSums::blocks_for(const Pass& pass) const {
  constexpr std::int64_t kLeastBlock = 1 << 15;
  constexpr std::int64_t kMostBlocks = 64;
  constexpr std::int64_t kElementsPerCell = 16;
  constexpr std::int64_t kMostCellsPerElement = 4;
  constexpr std::int64_t kMostBytes = 1 << 30;
  constexpr std::int64_t kManyCells = 1 << 20;
  std::int64_t cells = 0;
  bool fit = true;
  for (const Array& array : arrays_) {
    fit = fit && copy_bytes(pass, array.slot, array.copy) <= kMostBytes;
    cells = std::max(cells, volume(pass.bindings[array.slot].box.extents));
  }
  const std::int64_t elements = volume(pass.domain);
  if (arrays_.empty() || cells > kMostCellsPerElement * elements || !fit) {
    return 0;
  }
  const std::int64_t blocks =
      std::clamp<std::int64_t>(elements / std::max(kLeastBlock, kElementsPerCell * cells), 1, kMostBlocks);
  // Threads seldom meet in so many cells, and integers give the same sums in any order.
  const bool suits_atomics = blocks == 1 && cells >= kManyCells && !adds_reals_;
  return suits_atomics ? 0 : static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(blocks));
}

std::int64_t PrivateSums::bytes_for(const Pass& pass) const {
  std::int64_t bytes = 0;
  for (const Array& array : arrays_) {
    bytes += copy_bytes(pass, array.slot, array.copy);
  }
  return bytes;
}

void PrivateSums::start_block(const Pass& pass, std::byte* memory, std::span<View> views) const {
  std::memset(memory, 0, bytes_for(pass));
  for (const Array& array : arrays_) {
    View& view = views[array.slot];
    view.data = memory;
    view.stride[0] = array.copy.size;
    for (int axis = 1; axis < kMaxRank; ++axis) {
      view.stride[axis] = view.stride[axis - 1] * (view.last[axis - 1] + 1);
    }
    memory += copy_bytes(pass, array.slot, array.copy);
  }
}

void PrivateSums::merge(const Pass& pass, const std::byte* memory, std::int64_t blocks,
                        std::span<const View> views) const {
  const std::int64_t block_bytes = bytes_for(pass);
  for (const Array& array : arrays_) {
    const Coordinates& extents = pass.bindings[array.slot].box.extents;
    const ElementType& type = kernel_.parameters()[array.slot].type;
    const View& view = views[array.slot];
    share_out(volume(extents), ceil_div(kTaskCost / 4, blocks),
              [&](std::int64_t first, std::int64_t end, int /*thread*/) {
                for (std::int64_t count = 0; first < end; first += count) {
                  count = std::min(end - first, extents[0] - first % extents[0]);
                  for (std::size_t i = 0; i < type.components.size(); ++i) {
                    const Strip strip{element_number(view, first) + type.components[i].offset, type.size,
                                      memory + first * array.copy.size + array.copy.components[i].offset,
                                      array.copy.size};
                    const Scalar scalar = type.components[i].scalar;
                    if (scalar == Scalar::kFloat) {
                      add_copies<float, double>(strip, count, blocks, block_bytes);
                    } else if (scalar == Scalar::kDouble) {
                      add_copies<double, double>(strip, count, blocks, block_bytes);
                    } else if (size_of(scalar) == sizeof(std::uint32_t)) {
                      add_copies<std::uint32_t, std::uint32_t>(strip, count, blocks, block_bytes);
                    }
                  }
                }
              });
    memory += copy_bytes(pass, array.slot, array.copy);
  }
}

}  // namespace runnel::cpu
