#include <fmt/format.h>

#include <runnel/element_type.hpp>
#include <string_view>

namespace runnel {
namespace {

struct ScalarFacts {
  std::string_view name;
  std::uint32_t size;
};

// In the order of Scalar.
constexpr ScalarFacts kScalars[] = {
    {"float", 4},   {"double", 8}, {"half", 2}, {"char", 1},  {"uchar", 1},  {"short", 2},
    {"ushort", 2},  {"int", 4},    {"uint", 4}, {"fixed", 1}, {"snorm8", 1}, {"shortfixed", 2},
    {"snorm16", 2}, {"bool", 1},   {"long", 8}, {"ulong", 8},
};

const ScalarFacts& facts(Scalar scalar) { return kScalars[static_cast<int>(scalar)]; }

/// Which kind of 64-bit integer starts at a component, if any.
UpperWord wide_integer_at(const ElementType& type, std::size_t component) {
  return component + 1 < type.components.size() ? type.components[component + 1].upper : UpperWord::kNone;
}

}  // namespace

std::uint32_t size_of(Scalar scalar) { return facts(scalar).size; }

ElementType ElementType::vector(Scalar scalar, int width) {
  ElementType type;
  for (int i = 0; i < width; ++i) {
    if (scalar == Scalar::kInt64 || scalar == Scalar::kUint64) {
      type.components.push_back({Scalar::kUint32, type.size});
      type.components.push_back({Scalar::kUint32, type.size + 4,
                                 scalar == Scalar::kInt64 ? UpperWord::kOfInt64 : UpperWord::kOfUint64});
    } else {
      type.components.push_back({scalar, type.size});
    }
    type.size += size_of(scalar);
  }
  return type;
}

std::string to_string(const ElementType& type) {
  std::string text;
  int runs = 0;
  for (std::size_t i = 0; i < type.components.size(); ++runs) {
    text += runs == 0 ? "" : ", ";
    if (const UpperWord upper = wide_integer_at(type, i); upper != UpperWord::kNone) {
      text += upper == UpperWord::kOfInt64 ? "int64" : "uint64";
      i += 2;
      continue;
    }
    const Scalar scalar = type.components[i].scalar;
    int width = 0;
    for (; i < type.components.size() && type.components[i].scalar == scalar && width < 4 &&
           wide_integer_at(type, i) == UpperWord::kNone;
         ++i) {
      ++width;
    }
    const std::string_view name = facts(scalar).name;
    text += name;
    if (width > 1) {
      text += fmt::format("{}{}", name.starts_with("snorm") ? "x" : "", width);
    }
  }
  return runs == 1 ? text : "struct {" + text + "}";
}

}  // namespace runnel
