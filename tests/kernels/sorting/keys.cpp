#include "tests/kernels/sorting/keys.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "tests/kernels/sorting/coverage.hpp"

namespace runnel::test {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "the reference compares keys as long double");

std::uint64_t ones(int count) { return count == 0 ? 0 : ~std::uint64_t{0} >> (64 - count); }
int width_of(const ElementType& type) { return 8 * static_cast<int>(type.size); }

bool is_signed_integer(const ElementType& type) {
  const Scalar scalar = type.components[0].scalar;
  return type == element_type<std::int64_t>() || scalar == Scalar::kInt8 || scalar == Scalar::kInt16 ||
         scalar == Scalar::kInt32 || scalar == Scalar::kSnorm8 || scalar == Scalar::kSnorm16;
}

long double value_of(Scalar scalar, bool is_signed, int width, std::uint64_t bits) {
  switch (scalar) {
    case Scalar::kHalf:
      return Half::from_bits(static_cast<std::uint16_t>(bits)).to_float();
    case Scalar::kFloat:
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    case Scalar::kDouble:
      return std::bit_cast<double>(bits);
    default:
      return static_cast<long double>(bits) -
             (is_signed && bits >> (width - 1) != 0 ? std::ldexp(1.0L, width) : 0);
  }
}

/// The ends of each range of integers, and a float's zeros, denormals, infinities and NaNs.
KeyBits extreme_keys(int width) {
  const std::uint64_t sign = std::uint64_t{1} << (width - 1);
  const int fraction_bits = width == 64 ? 52 : (width == 32 ? 23 : (width == 16 ? 10 : 3));
  const std::uint64_t infinity = (sign - 1) & ~ones(fraction_bits);
  KeyBits keys;
  for (const std::uint64_t magnitude :
       {std::uint64_t{0}, std::uint64_t{1}, ones(width / 2), ones(width / 2) + 1, infinity - 1, infinity,
        infinity + 1, sign - 1}) {
    keys.insert(keys.end(), {magnitude, magnitude | sign});
  }
  return keys;
}

}  // namespace

KeyBits make_keys(const ElementType& type, Pattern pattern, std::size_t count, Random& random) {
  const int width = width_of(type);
  KeyBits pool = extreme_keys(width);
  if (pattern != Pattern::kExtreme) {
    pool.resize(pattern == Pattern::kEqual ? 1 : 3);
    std::ranges::generate(pool, [&] { return random.bits(); });
  }
  KeyBits keys(count);
  for (std::uint64_t& key : keys) {
    if (pattern == Pattern::kClustered) {
      key = pool[random.chance(0.9) ? 0 : 1] ^ (random.bits() & ones(random.between(0, width / 2)));
    } else if (pattern == Pattern::kEqual || pattern == Pattern::kFew || pattern == Pattern::kExtreme) {
      key = pool[random.bits() % pool.size()];
    } else {
      key = random.bits();
    }
    key &= ones(width);
  }
  if (pattern != Pattern::kSorted && pattern != Pattern::kReversed) {
    return keys;
  }
  KeyBits ordered;
  for (const std::uint32_t place :
       expected_order(type, keys, {.descending = pattern == Pattern::kReversed})) {
    ordered.push_back(keys[place]);
  }
  return ordered;
}

Places expected_order(const ElementType& type, const KeyBits& keys, const SortOptions& options) {
  const int width = width_of(type);
  const bool is_signed = is_signed_integer(type);
  std::vector<long double> values;
  for (const std::uint64_t key : keys) {
    long double value = value_of(type.components[0].scalar, is_signed, width, key);
    if (options.begin_bit > 0 || options.end_bit) {
      const auto above_least =
          static_cast<std::uint64_t>(value + (is_signed ? std::ldexp(1.0L, width - 1) : 0));
      const std::uint64_t range = ones(options.end_bit.value_or(width)) & ~ones(options.begin_bit);
      value = static_cast<long double>(above_least & range);
    }
    values.push_back(options.descending ? -value : value);
  }
  Places order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.data(), order.data() + order.size(),
                   [at = values.data()](std::uint32_t a, std::uint32_t b) {
                     return at[a] < at[b] || (std::isnan(at[b]) && !std::isnan(at[a]));
                   });
  return order;
}

void upload_keys(const AnyStream& stream, const KeyBits& keys) {
  Strides strides = stream.shape();
  std::int64_t step = sizeof(std::uint64_t);
  for (int axis = strides.rank() - 1; axis >= 0; --axis) {
    strides[axis] = step;
    step *= stream.shape()[axis];
  }
  stream.upload_bytes(keys.data(), strides);
}

bool holds_in_order(const AnyStream& stream, const KeyBits& keys, const Places& order) {
  const std::size_t size = stream.type().size;
  std::vector<std::uint8_t> elements(keys.size() * size);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    std::memcpy(&elements[i * size], &keys[i], size);
  }
  return holds_in_order(stream, elements, order);
}

bool holds_in_order(const AnyStream& stream, const std::vector<std::uint8_t>& elements, const Places& order) {
  const std::size_t size = stream.type().size;
  const std::vector<std::uint8_t> found = bytes_of(stream);
  bool same = found.size() == order.size() * size;
  for (std::size_t i = 0; same && i < order.size(); ++i) {
    same = std::memcmp(&found[i * size], &elements[order[i] * size], size) == 0;
  }
  return same;
}

}  // namespace runnel::test
