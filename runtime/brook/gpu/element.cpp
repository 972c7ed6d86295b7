#include "runtime/brook/gpu/element.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "runtime/brook/bridge.hpp"
#include "runtime/brook/gpu/failure.hpp"
#include "runtime/brook/runtime.hpp"

namespace runnel::bridge {
namespace {

using brook::StreamType;

/// The field types that have names: `widths` of them in a row from `first`.
constexpr struct {
  Number number;
  StreamType first;
  int widths;
} kNamedTypes[] = {
    {kFloat, brook::__BRTFLOAT, 4},   {kUnorm8, brook::__BRTFIXED, 4}, {kUnorm16, brook::__BRTSHORTFIXED, 4},
    {kDouble, brook::__BRTDOUBLE, 2}, {kInt8, brook::__BRTCHAR, 4},    {kInt32, brook::__BRTINT, 1},
};
/// The others have four values for each Number, from here on.
constexpr int kFirstUnnamed = 32;

StreamType to_stream_type(const Field& field) {
  for (const auto& [number, first, widths] : kNamedTypes) {
    if (number == field.number && field.width <= widths) {
      return static_cast<StreamType>(first + field.width - 1);
    }
  }
  return static_cast<StreamType>(kFirstUnnamed + field.number * 4 + field.width - 1);
}

std::size_t number_size(const Field& field) { return size_of(static_cast<Scalar>(field.number)); }
std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

struct KnownElements {
  std::mutex mutex;
  std::deque<GpuElement> all;
};

const GpuElement& intern(const Layout& layout) {
  GpuElement element{.type = to_element_type(layout), .fields = {}};
  for (const Field& field : std::span(layout.fields, layout.field_count)) {
    element.fields.push_back(to_stream_type(field));
  }
  element.fields.push_back(brook::__BRTNONE);

  auto& known = immortal<KnownElements>();
  const std::lock_guard lock(known.mutex);
  for (const GpuElement& other : known.all) {
    if (other.type == element.type && other.fields == element.fields) {
      return other;
    }
  }
  return known.all.emplace_back(std::move(element));
}

const GpuElement* find_interned(const StreamType* fields) {
  auto& known = immortal<KnownElements>();
  const std::lock_guard lock(known.mutex);
  for (const GpuElement& element : known.all) {
    if (element.fields.data() == fields) {
      return &element;
    }
  }
  return nullptr;
}

}  // namespace

Field to_field(StreamType type) {
  for (const auto& [number, first, widths] : kNamedTypes) {
    if (type >= first && type < first + widths) {
      return {number, type - first + 1, 0};
    }
  }
  const int unnamed = type - kFirstUnnamed;
  if (unnamed < 0 || unnamed / 4 > kBool) {
    throw ArgumentError(fmt::format("{} is not the type of a stream's field", static_cast<int>(type)));
  }
  return {static_cast<Number>(unnamed / 4), unnamed % 4 + 1, 0};
}

const GpuElement& gpu_element(const StreamType* fields) {
  if (const GpuElement* known = find_interned(fields)) {
    return *known;
  }
  if (fields == nullptr || *fields == brook::__BRTNONE) {
    throw ArgumentError("a stream's element needs at least one field");
  }
  std::vector<Field> placed;
  std::size_t size = 0;
  std::size_t alignment = 1;
  for (; *fields != brook::__BRTNONE; ++fields) {
    Field& field = placed.emplace_back(to_field(*fields));
    field.offset = round_up(size, number_size(field));
    size = field.offset + number_size(field) * field.width;
    alignment = std::max(alignment, number_size(field));
  }
  return intern({placed.data(), placed.size(), round_up(size, alignment)});
}

const GpuElement& gpu_element(const ElementType& type) {
  std::vector<Field> fields;
  for (const Component& component : type.components) {
    const auto number = static_cast<Number>(component.scalar);
    const std::size_t offset = component.offset;
    Field* last = fields.empty() ? nullptr : &fields.back();
    if (last != nullptr && last->number == number && last->width < 4 &&
        last->offset + last->width * number_size(*last) == offset) {
      ++last->width;
    } else {
      fields.push_back({number, 1, offset});
    }
  }
  return intern({fields.data(), fields.size(), type.size});
}

}  // namespace runnel::bridge

namespace brook {
inline namespace gpu {

using namespace runnel::bridge;

const StreamType* streamTypeOf(const Layout& layout) { return intern(layout).fields.data(); }

unsigned int getElementSize(StreamType type) {
  return guarded([&] {
    const Field field = to_field(type);
    return static_cast<unsigned int>(number_size(field) * field.width);
  });
}

}  // namespace gpu
}  // namespace brook
