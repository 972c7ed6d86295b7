// Brings keys and values of any type and shape to the rows of words that a radix sort takes, and back.

#include <fmt/format.h>

#include <algorithm>
#include <runnel/bits.hpp>
#include <runnel/expressions.hpp>
#include <runnel/indexing.hpp>
#include <runnel/library_support.hpp>
#include <runnel/mapping.hpp>
#include <runnel/module.hpp>
#include <runnel/overlap.hpp>
#include <runnel/sort.hpp>

#include "kernels/common.hpp"
#include "kernels/library.hpp"
#include "kernels/sort/native_radix.hpp"
#include "kernels/sort/radix.hpp"
#include "kernels/sort/together.hpp"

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

/// How a call orders its keys, and along which axis.
struct SortTask {
  SortTask(std::string_view name, const ElementType& type, const Shape& shape, const SortOptions& options)
      : order(key_order(name, type, options)), axis(checked_axis(name, shape, options.axis)) {
    for (int each = 0; each < shape.rank(); ++each) {
      length *= axis == kAllAxes || axis == each ? shape[each] : 1;
    }
    has_work = length > 1 && order.begin_bit < order.end_bit && std::ranges::count(shape, 0) == 0;
  }

  /// The stream, or a view of it, with the elements of each line next to each other.
  [[nodiscard]] AnyStream in_lines(const AnyStream& stream) const {
    return axis == kAllAxes || axis == stream.shape().rank() - 1 ? stream : with_last_axis(stream, axis);
  }

  KeyOrder order;
  int axis;
  std::int64_t length = 1;  ///< Of a line.
  bool has_work;
};

void sort_natively(const SortTask& task, const AnyStream& keys, const AnyStream& payload) {
  const Device device = keys.device();
  const DeviceLock lock(device);
  const auto mapped_keys = map_read_write(keys);
  const auto spare_keys = map_write(device.stream(keys.type(), keys.shape()));
  if (!payload) {
    return native_radix_sort(task.order, keys.size(), task.length, {mapped_keys.data()}, {spare_keys.data()});
  }
  const auto mapped_payload = map_read_write(payload);
  const auto spare_payload = map_write(device.stream(payload.type(), payload.shape()));
  native_radix_sort(task.order, keys.size(), task.length, {mapped_keys.data(), mapped_payload.data()},
                    {spare_keys.data(), spare_payload.data()});
}

/// Whether the caller needs the keys sorted, or only the payload, and if so whether they may be spoiled.
enum class KeyUse : std::uint8_t { kSorted, kKept, kSpoiled };

/// The payload has rank 1, and is in the order of `task.in_lines(keys)`.
void sort_with_payload(const SortTask& task, const AnyStream& keys, KeyUse use, const AnyStream& payload) {
  const Words words(task.in_lines(keys), /*takes_numbers=*/true, use != KeyUse::kKept);
  if (is_native(keys)) {
    sort_natively(task, words.row(), payload);
  } else {
    record_radix_sort(task.order, words.row(), payload, task.length);
  }
  if (use == KeyUse::kSorted) {
    words.write_back();
  }
}

/// In the keys' shape: positions along the axis, or else in C order.
Stream<std::uint32_t> sorted_places(const SortTask& task, const AnyStream& keys, KeyUse use) {
  Stream<std::uint32_t> places = iota(keys.device(), {keys.size()});
  if (task.length < length_of(keys)) {
    places = places % task.length;
  }
  if (task.has_work) {
    sort_with_payload(task, keys, use, places);
  }
  if (keys.shape().rank() == 1) {
    return places;
  }
  Stream<std::uint32_t> shaped = keys.device().stream<std::uint32_t>(keys.shape());
  reshape_into(places, task.in_lines(shaped));
  return shaped;
}

/// One stream of words travels with its keys. Any other values move once, at the end.
void sort_values(const SortTask& task, const AnyStream& keys, KeyUse use, std::span<const AnyStream> values) {
  if (!task.has_work) {
    return;
  }
  if (values.empty()) {
    return sort_with_payload(task, keys, use, {});
  }
  if (values.size() == 1 && values[0].type().size == kWordBytes) {
    const Words payload(task.in_lines(values[0]), /*takes_numbers=*/false, /*may_change=*/true);
    sort_with_payload(task, keys, use, payload.row());
    return payload.write_back();
  }
  const AnyStream places = sorted_places(task, keys, use);
  for (const AnyStream& each : values) {
    gather_along_into(each, places, each, task.axis);
  }
}

}  // namespace

void algorithms::require_sortable_together(std::string_view name, std::span<const AnyStream> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    require_same_shape(name, values[0], values[i]);
    require_in_place(name, "values", values[i]);
    if (std::ranges::any_of(values.first(i),
                            [&](const AnyStream& other) { return overlap(other, values[i]); })) {
      throw ArgumentError(fmt::format("{}: two of the streams that it sorts overlap", name));
    }
  }
}

void sort(const AnyStream& keys, const SortOptions& options) {
  const NamedCall named_call("sort");
  const SortTask task("sort", keys.type(), keys.shape(), options);
  require_in_place("sort", "keys", keys);
  sort_values(task, keys, KeyUse::kSorted, {});
}

void sort_by_key(const AnyStream& keys, const AnyStream& values, const SortOptions& options) {
  const NamedCall named_call("sort_by_key");
  sort_by_key(keys, std::vector{values}, options);
}

void sort_by_key(const AnyStream& keys, const std::vector<AnyStream>& values, const SortOptions& options) {
  const NamedCall named_call("sort_by_key");
  const SortTask task("sort_by_key", keys.type(), keys.shape(), options);
  require_in_place("sort_by_key", "keys", keys);
  for (const AnyStream& each : values) {
    require_same_shape("sort_by_key", keys, each);
    if (overlap(keys, each)) {
      throw ArgumentError("sort_by_key: the keys and the values overlap");
    }
  }
  require_sortable_together("sort_by_key", values);
  sort_values(task, keys, KeyUse::kSorted, values);
}

Stream<std::uint32_t> argsort(const AnyStream& keys, const SortOptions& options) {
  const NamedCall named_call("argsort");
  return sorted_places({"argsort", keys.type(), keys.shape(), options}, keys, KeyUse::kKept);
}

void sort_by_call(const AnyStream& elements, const Kernel& key, std::span<const Argument> arguments,
                  const SortOptions& options) {
  const NamedCall named_call("sort_by");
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
  const SortTask task("sort_by", output->type, elements.shape(), options);
  require_in_place("sort_by", "elements", elements);

  const AnyStream keys = elements.device().stream(output->type, elements.shape());
  std::vector<Argument> all;
  auto given = arguments.begin();
  for (auto parameter = signature.parameters.begin(); parameter != signature.parameters.end(); ++parameter) {
    all.push_back(parameter == input ? Argument::of(elements)
                                     : (parameter == output ? Argument::of(keys) : *given++));
  }
  key.call(all);
  sort_values(task, keys, KeyUse::kSpoiled, {&elements, 1});
}

}  // namespace runnel
