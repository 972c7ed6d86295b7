// Brings keys and values of any type and shape to the rows of words that a radix sort takes, and back.

#include <fmt/format.h>

#include <algorithm>
#include <runnel/bits.hpp>
#include <runnel/indexing.hpp>
#include <runnel/library_support.hpp>
#include <runnel/mapping.hpp>
#include <runnel/module.hpp>
#include <runnel/overlap.hpp>
#include <runnel/sort.hpp>

#include "kernels/bitwise.hpp"
#include "kernels/common.hpp"
#include "kernels/library.hpp"
#include "kernels/sort/native_radix.hpp"
#include "kernels/sort/radix.hpp"

namespace runnel {
namespace {

using namespace algorithms;

constexpr std::uint32_t kWordBytes = 4;

bool is_native(const AnyStream& stream) { return capabilities(stream.device()).host_memory; }

void require_in_place(std::string_view name, std::string_view role, const AnyStream& stream) {
  if (stream.access() != AccessMode::kReadWrite) {
    throw ArgumentError(fmt::format("{}: the {} are sorted in place, but their handle is {}-only", name, role,
                                    stream.access() == AccessMode::kRead ? "read" : "write"));
  }
  require_access(stream, AccessMode::kReadWrite);
}

/// Unsigned integers, widened or cut.
AnyStream resized(const AnyStream& from, const ElementType& type) {
  AnyStream to = from.device().stream(type, from.shape());
  library_module("sort/words.br")
      .specialise(Specialisation().type("From", from.type()).type("To", type))["resize"](from, to);
  return to;
}

/// A stream's bits as a whole stream of rank 1, with one or two words for each element.
/// That is the stream itself where possible.
class Words {
 public:
  /// On GL, `takes_numbers` lets `float` and `int` stand for their bits.
  Words(const AnyStream& stream, bool takes_numbers, bool may_change) : stream_(stream), row_(stream) {
    const ElementType& type = stream.type();
    const bool is_narrow = type.size < kWordBytes;
    const bool is_row = stream.shape().rank() == 1;
    const bool can_stay =
        is_flat(stream) && may_change && !is_narrow && stream.shape() == stream.whole().shape();
    const bool is_number = type == element_type<float>() || type == element_type<std::int32_t>();
    const bool fits = type == bits_type(type.size) || is_wide_integer(type) || (takes_numbers && is_number) ||
                      (can_stay && is_native(stream));
    is_copy_ = !can_stay || !fits;
    if (!fits || (is_copy_ && is_row && !is_narrow)) {
      row_ = bit_cast(row_, fits ? type : bits_type(type.size));
    }
    if (is_narrow) {
      row_ = resized(row_, element_type<std::uint32_t>());
    }
    row_ = flat(row_);
  }

  [[nodiscard]] const AnyStream& row() const { return row_; }

  /// Gives the stream what the row now holds.
  void write_back() const {
    if (is_copy_) {
      const AnyStream shaped = stream_.shape().rank() == 1 ? row_ : reshape(row_, stream_.shape());
      const std::uint32_t bytes = stream_.type().size;
      copy_bits(bytes < kWordBytes ? resized(shaped, bits_type(bytes)) : shaped, stream_);
    }
  }

 private:
  AnyStream stream_;
  AnyStream row_;
  bool is_copy_ = false;
};

void sort_natively(const KeyOrder& order, const AnyStream& keys, const AnyStream& payload) {
  const Device device = keys.device();
  const DeviceLock lock(device);
  const auto mapped_keys = map_read_write(keys);
  const auto spare_keys = map_write(device.stream(keys.type(), keys.shape()));
  if (!payload) {
    return native_radix_sort(order, keys.size(), {mapped_keys.data()}, {spare_keys.data()});
  }
  const auto mapped_payload = map_read_write(payload);
  const auto spare_payload = map_write(device.stream(payload.type(), payload.shape()));
  native_radix_sort(order, keys.size(), {mapped_keys.data(), mapped_payload.data()},
                    {spare_keys.data(), spare_payload.data()});
}

/// Whether the caller needs the keys sorted, or only the payload, and if so whether they may be spoiled.
enum class KeyUse : std::uint8_t { kSorted, kKept, kSpoiled };

void sort_with_payload(const KeyOrder& order, const AnyStream& keys, KeyUse use, const AnyStream& payload) {
  const Words words(keys, /*takes_numbers=*/true, use != KeyUse::kKept);
  if (is_native(keys)) {
    sort_natively(order, words.row(), payload);
  } else {
    record_radix_sort(order, words.row(), payload);
  }
  if (use == KeyUse::kSorted) {
    words.write_back();
  }
}

bool has_work(const KeyOrder& order, const AnyStream& keys) {
  return keys.size() > 1 && order.begin_bit < order.end_bit;
}

Stream<std::uint32_t> sorted_places(const KeyOrder& order, const AnyStream& keys, KeyUse use) {
  const Stream<std::uint32_t> places = iota(keys.device(), {keys.size()});
  if (has_work(order, keys)) {
    sort_with_payload(order, keys, use, places);
  }
  return keys.shape().rank() == 1 ? places : reshape(places, keys.shape());
}

/// A value of one word travels with its key. Any other moves once, at the end.
void sort_values(const KeyOrder& order, const AnyStream& keys, KeyUse use, const AnyStream& values) {
  if (!has_work(order, keys)) {
    return;
  }
  if (values.type().size != kWordBytes) {
    const AnyStream places = sorted_places(order, keys, use);
    return move_bitwise(values, values,
                        [&](const AnyStream& in, const AnyStream& out) { gather_into(in, places, out); });
  }
  const Words payload(values, /*takes_numbers=*/false, /*may_change=*/true);
  sort_with_payload(order, keys, use, payload.row());
  payload.write_back();
}

}  // namespace

void sort(const AnyStream& keys, const SortOptions& options) {
  const KeyOrder order = key_order("sort", keys.type(), options);
  require_in_place("sort", "keys", keys);
  if (has_work(order, keys)) {
    sort_with_payload(order, keys, KeyUse::kSorted, {});
  }
}

void sort_by_key(const AnyStream& keys, const AnyStream& values, const SortOptions& options) {
  const KeyOrder order = key_order("sort_by_key", keys.type(), options);
  require_same_shape("sort_by_key", keys, values);
  require_in_place("sort_by_key", "keys", keys);
  require_in_place("sort_by_key", "values", values);
  if (overlap(keys, values)) {
    throw ArgumentError("sort_by_key: the keys and the values overlap");
  }
  sort_values(order, keys, KeyUse::kSorted, values);
}

Stream<std::uint32_t> argsort(const AnyStream& keys, const SortOptions& options) {
  return sorted_places(key_order("argsort", keys.type(), options), keys, KeyUse::kKept);
}

void sort_by_call(const AnyStream& elements, const Kernel& key, std::span<const Argument> arguments,
                  const SortOptions& options) {
  const Signature& signature = key.signature();
  const auto count = [&](ParameterKind kind) {
    return std::ranges::count(signature.parameters, kind, &Parameter::kind);
  };
  if (count(ParameterKind::kInput) == 0 || count(ParameterKind::kOutput) != 1 ||
      count(ParameterKind::kScatter) + count(ParameterKind::kVout) > 0) {
    throw ArgumentError(fmt::format("sort_by: the key kernel needs an input stream and just one output: {}",
                                    to_string(signature)));
  }
  if (arguments.size() + 2 != signature.parameters.size()) {
    throw ArgumentError(fmt::format(
        "sort_by: the key kernel takes {} arguments beside the elements and the key, but was given "
        "{}: {}",
        signature.parameters.size() - 2, arguments.size(), to_string(signature)));
  }
  const auto input = std::ranges::find(signature.parameters, ParameterKind::kInput, &Parameter::kind);
  const auto output = std::ranges::find(signature.parameters, ParameterKind::kOutput, &Parameter::kind);
  const KeyOrder order = key_order("sort_by", output->type, options);
  require_in_place("sort_by", "elements", elements);

  const AnyStream keys = elements.device().stream(output->type, elements.shape());
  std::vector<Argument> all;
  auto given = arguments.begin();
  for (auto parameter = signature.parameters.begin(); parameter != signature.parameters.end(); ++parameter) {
    all.push_back(parameter == input ? Argument::of(elements)
                                     : (parameter == output ? Argument::of(keys) : *given++));
  }
  key.call(all);
  sort_values(order, keys, KeyUse::kSpoiled, elements);
}

}  // namespace runnel
