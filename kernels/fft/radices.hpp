#pragma once

// How a length is cut into passes.

#include <cstdint>
#include <runnel/device.hpp>
#include <vector>

namespace runnel::fourier {

enum class Form : std::uint8_t {
  kRegisters,  ///< Compute: an invocation holds a butterfly and scatters its outputs.
  kShared,     ///< Compute: several invocations share a butterfly.
  kGather,     ///< Fragment: each output sums its own points.
  kNative,     ///< The CPU.
};

/// The tunables, as they stand for one device and size.
struct Choices {
  Form form = Form::kNative;  ///< Of radices up to `radix`.
  int radix = 0;              ///< The largest, though 5 and 7 are always allowed.
  int shared_radix = 0;       ///< The largest in shared memory.
  int width = 1;              ///< Complex numbers per fetch; on the CPU, vectors of 16 bytes per operation.
  int group_size = 0;         ///< The most invocations in a group that shares memory.

  friend bool operator==(const Choices&, const Choices&) = default;
};

[[nodiscard]] Choices scheduled_choices(const Device& device, std::int64_t elements);

/// Whether its only prime factors are 2, 3, 5 and 7.
[[nodiscard]] bool is_smooth(std::int64_t length);

/// The smaller of two factors into which a form cuts a butterfly, or 0 if it cannot take that radix.
[[nodiscard]] int smaller_factor(Form form, int radix);

/// The fewest radices whose product is a smooth `length`, as even in size as they can be. Even ones come
/// first, so that spans are whole texels. `lines` is the number of such transforms.
[[nodiscard]] std::vector<int> split(int length, std::int64_t lines, const Choices& choices);

/// The smallest of 2^k, 3 * 2^k and 5 * 2^k, with k from 1 up, that is at least `least`.
[[nodiscard]] std::int64_t quick_length(std::int64_t least);

}  // namespace runnel::fourier
