#include <runnel/image.hpp>

#include "runtime/python/native/bindings.hpp"

namespace runnel::python {
namespace {

/// NumPy's names, where it has one.
constexpr std::string_view kScalarNames[] = {"float32", "float64", "float16", "int8",   "uint8",  "int16",
                                             "uint16",  "int32",   "uint32",  "unorm8", "snorm8", "unorm16",
                                             "snorm16", "bool",    "int64",   "uint64"};
static_assert(std::size(kScalarNames) == static_cast<std::size_t>(Scalar::kUint64) + 1);

constexpr std::string_view kOrderNames[] = {"r", "rg", "rgb", "rgba", "bgr", "bgra", "argb", "a", "l", "la"};
static_assert(std::size(kOrderNames) == static_cast<std::size_t>(ChannelOrder::kLuminanceAlpha) + 1);

/// A number's kind, its offset, and whether it is in the same member as the one before it.
using Number = std::tuple<std::string_view, std::uint32_t, bool>;

ElementType type_from(const std::vector<Number>& numbers, std::uint32_t size) {
  ElementType type{.size = size};
  for (const auto& [kind, offset, continues_member] : numbers) {
    const ElementType words = ElementType::vector(named<Scalar>("kind of number", kScalarNames, kind));
    for (Component word : words.components) {
      word.continues_member = continues_member || word.offset > 0;
      word.offset += offset;
      type.components.push_back(word);
    }
  }
  return type;
}

std::vector<Number> numbers_in(const ElementType& type) {
  std::vector<Number> numbers;
  for (const Component& component : type.components) {
    if (component.upper == UpperWord::kNone) {
      numbers.emplace_back(kScalarNames[static_cast<int>(component.scalar)], component.offset,
                           component.continues_member);
    } else {
      std::get<0>(numbers.back()) = component.upper == UpperWord::kOfInt64 ? "int64" : "uint64";
    }
  }
  return numbers;
}

}  // namespace

void bind_types(nb::module_& module) {
  nb::class_<ElementType>(module, "ElementType")
      .def_static("of", type_from)
      .def_ro("size", &ElementType::size)
      .def_prop_ro("numbers", numbers_in)
      .def("__str__", [](const ElementType& type) { return to_string(type); });

  nb::class_<ImageFormat>(module, "ImageFormat")
      .def_static("of",
                  [](std::string_view order, std::string_view kind, bool srgb) {
                    return ImageFormat{named<ChannelOrder>("channel order", kOrderNames, order),
                                       named<Scalar>("kind of number", kScalarNames, kind), srgb};
                  })
      .def("__str__", [](const ImageFormat& format) { return to_string(format); });
}

}  // namespace runnel::python
