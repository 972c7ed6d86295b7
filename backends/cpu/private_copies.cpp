#include "backends/cpu/private_copies.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <map>

#include "backends/cpu/threads.hpp"
#include "runtime/ir/passes/replace.hpp"
#include "runtime/stream/numbers.hpp"

namespace runnel::cpu {
namespace {

using ir::Atomic;

constexpr std::int32_t kMostSlots = 64;

std::int64_t copy_bytes(const Pass& pass, std::size_t slot, const ElementType& type) {
  return ceil_div(volume(pass.bindings[slot].box.extents) * type.size, kCacheLine) * kCacheLine;
}

/// Where one component of a row of elements lies in the array, and in the first copy.
struct Strip {
  std::byte* target;
  std::int64_t target_step;
  const std::byte* copy;
  std::int64_t copy_step;
  std::int64_t count;
  std::int64_t blocks;
  std::int64_t block_bytes;
};

template <typename Stored, typename Partial, typename Combine>
void merge_strip(Strip strip, Partial neutral, Combine combine) {
  for (; strip.count > 0; --strip.count, strip.target += strip.target_step, strip.copy += strip.copy_step) {
    Partial total = neutral;
    for (std::int64_t block = 0; block < strip.blocks; ++block) {
      Partial part;
      std::memcpy(&part, strip.copy + block * strip.block_bytes, sizeof part);
      total = combine(total, part);
    }
    const bool is_neutral = total == neutral || (std::isnan(neutral) && std::isnan(total));
    if (!is_neutral) {  // An element that nothing reached keeps its bits.
      Stored value;
      std::memcpy(&value, strip.target, sizeof value);
      value = static_cast<Stored>(combine(static_cast<Partial>(value), total));
      std::memcpy(strip.target, &value, sizeof value);
    }
  }
}

/// Calls `use` with the value that an update leaves alone, and with the update itself.
template <typename Number, typename Use>
void with_update_of(Atomic update, Use use) {
  using Limits = std::numeric_limits<Number>;
  if constexpr (std::is_floating_point_v<Number>) {
    update == Atomic::kAdd ? use(0.0, std::plus()) : use(Limits::quiet_NaN(), [update](Number a, Number b) {
      return update == Atomic::kMin ? std::fmin(a, b) : std::fmax(a, b);
    });
  } else if (update == Atomic::kMin || update == Atomic::kMax) {
    update == Atomic::kMin ? use(Limits::max(), std::ranges::min) : use(Limits::min(), std::ranges::max);
  } else if (update == Atomic::kAdd || update == Atomic::kXor) {
    update == Atomic::kAdd ? use(0U, std::plus()) : use(0U, std::bit_xor());
  } else {
    update == Atomic::kAnd ? use(~0U, std::bit_and()) : use(0U, std::bit_or());
  }
}

/// The same, after a zero of the component's own type. No such update reaches a narrow one.
template <typename Use>
void with_update(Scalar stored, Atomic update, Use use) {
  const auto as = [&]<typename Number>(Number zero) {
    with_update_of<Number>(update, [&](auto neutral, auto combine) { use(zero, neutral, combine); });
  };
  if (stored == Scalar::kFloat || stored == Scalar::kDouble) {
    stored == Scalar::kFloat ? as(0.0F) : as(0.0);
  } else if (stored == Scalar::kInt32) {
    as(std::int32_t{});
  } else if (size_of(stored) == sizeof(std::uint32_t)) {
    as(std::uint32_t{});
  }
}

/// By parameter, the one update of each scatter array that may have copies.
std::map<std::int32_t, Atomic> find_updates(const ir::Kernel& kernel) {
  const auto scatters = [](const ir::Instruction& access) {
    return access.op == ir::Op::kScatter || access.op == ir::Op::kScatterAtomic;
  };
  std::map<std::int32_t, Atomic> updates;
  for (const ir::Instruction& instruction : kernel.code) {
    if (scatters(instruction)) {
      const Atomic update =
          instruction.op == ir::Op::kScatter ? Atomic::kExchange : static_cast<Atomic>(instruction.bits);
      const Scalar stored =
          kernel.parameters()[instruction.slot].type.components[instruction.component].scalar;
      const bool compares_otherwise =
          (update == Atomic::kMin || update == Atomic::kMax) && instruction.type != ir::value_type(stored);
      Atomic& known = updates.try_emplace(instruction.slot, update).first->second;
      known = known == update && !compares_otherwise ? update : Atomic::kExchange;
    }
    for (const ir::Value operand : instruction.operands()) {
      if (scatters(kernel[operand])) {
        updates[kernel[operand].slot] = Atomic::kLoad;
      }
    }
  }
  std::erase_if(updates, [](const auto& entry) {
    return entry.first >= kMostSlots || entry.second >= Atomic::kExchange;
  });
  return updates;
}

}  // namespace

PrivateCopies::PrivateCopies(const ir::Kernel& kernel) : kernel_(kernel) {
  for (const auto& [slot, update] : find_updates(kernel)) {
    std::vector<Component> components = kernel.parameters()[slot].type.components;
    for (Component& component : components) {
      updates_reals_ = updates_reals_ || ir::is_real(ir::value_type(component.scalar));
      component.scalar =
          component.scalar == Scalar::kFloat && update == Atomic::kAdd ? Scalar::kDouble : component.scalar;
    }
    arrays_.push_back({static_cast<std::size_t>(slot), update, aligned_layout(std::move(components))});
    slots_ |= std::uint64_t{1} << slot;
  }
}

ir::Kernel PrivateCopies::kernel() const {
  ir::Kernel result = ir::with_replacements(
      kernel_, [&](ir::Builder& b, ir::Instruction add, ir::Value) -> std::optional<ir::Value> {
        if (add.op != ir::Op::kScatterAtomic || add.type != ir::Type::kFloat ||
            static_cast<Atomic>(add.bits) != Atomic::kAdd || add.slot >= kMostSlots ||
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

std::int64_t PrivateCopies::blocks_for(const Pass& pass) const {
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
  // Threads seldom meet in so many cells, and integers give the same result in any order.
  const bool suits_atomics = blocks == 1 && cells >= kManyCells && !updates_reals_;
  return suits_atomics ? 0 : static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(blocks));
}

std::int64_t PrivateCopies::bytes_for(const Pass& pass) const {
  std::int64_t bytes = 0;
  for (const Array& array : arrays_) {
    bytes += copy_bytes(pass, array.slot, array.copy);
  }
  return bytes;
}

void PrivateCopies::start_block(const Pass& pass, std::byte* memory, std::span<View> views) const {
  std::memset(memory, 0, bytes_for(pass));
  for (const Array& array : arrays_) {
    View& view = views[array.slot];
    view.data = memory;
    view.stride[0] = array.copy.size;
    for (int axis = 1; axis < kMaxRank; ++axis) {
      view.stride[axis] = view.stride[axis - 1] * (view.last[axis - 1] + 1);
    }
    const std::int64_t cells = volume(pass.bindings[array.slot].box.extents);
    for (const Component& component : array.copy.components) {
      with_update(component.scalar, array.update, [&](auto /*zero*/, auto neutral, auto /*combine*/) {
        for (std::int64_t cell = 0; neutral != 0 && cell < cells; ++cell) {
          std::memcpy(memory + cell * array.copy.size + component.offset, &neutral, sizeof neutral);
        }
      });
    }
    memory += copy_bytes(pass, array.slot, array.copy);
  }
}

void PrivateCopies::merge(const Pass& pass, const std::byte* memory, std::int64_t blocks,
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
                    const Strip strip{element_number(view, first) + type.components[i].offset,
                                      type.size,
                                      memory + first * array.copy.size + array.copy.components[i].offset,
                                      array.copy.size,
                                      count,
                                      blocks,
                                      block_bytes};
                    with_update(type.components[i].scalar, array.update,
                                [&](auto zero, auto neutral, auto combine) {
                                  merge_strip<decltype(zero)>(strip, neutral, combine);
                                });
                  }
                }
              });
    memory += copy_bytes(pass, array.slot, array.copy);
  }
}

}  // namespace runnel::cpu
