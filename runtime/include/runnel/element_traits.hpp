#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <runnel/element_type.hpp>
#include <runnel/types.hpp>
#include <type_traits>

namespace runnel {

/// What a stream can hold: a number, a vector, a std::complex, or a plain struct of up to 16 such
/// members, nested structs or arrays. Other classes join by specialising ElementTraits.
template <typename T>
concept Element = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

/// Specialise with `static ElementType type()` to describe a class that is not a plain struct.
template <typename T>
struct ElementTraits {};

namespace detail {

template <typename T>
constexpr Scalar scalar_of() {
  if constexpr (std::is_same_v<T, float>) {
    return Scalar::kFloat;
  } else if constexpr (std::is_same_v<T, double>) {
    return Scalar::kDouble;
  } else if constexpr (std::is_same_v<T, bool>) {
    return Scalar::kBool;
  } else {
    static_assert(std::is_integral_v<T> && sizeof(T) <= 4, "elements hold integers of up to 64 bits");
    // Plain char is signed on every platform, as it is in kernels.
    constexpr bool kSigned = std::is_signed_v<T> || std::is_same_v<T, char>;
    constexpr Scalar kBySize[][2] = {{Scalar::kUint8, Scalar::kInt8},
                                     {Scalar::kUint16, Scalar::kInt16},
                                     {Scalar::kUint32, Scalar::kInt32}};
    return kBySize[sizeof(T) / 2][kSigned ? 1 : 0];
  }
}

template <Scalar kScalar>
struct StoredAs {
  static ElementType type() { return ElementType::vector(kScalar); }
};

/// std::complex, which kernels see as a vector of two. Known by its members, since <complex> is large.
template <typename T>
concept ComplexNumber = std::is_floating_point_v<typename T::value_type> &&
                            sizeof(T) == 2 * sizeof(typename T::value_type) &&
                        requires(const T& number) {
  number.real();
  number.imag();
};

/// Calls `visit` with all members of an aggregate, counted by the initialisers that it accepts.
template <typename T, typename Visit>
void visit_members(const T& value, Visit visit) {
  // clang-format off
#define RUNNEL_NAMES(...) __VA_ARGS__
#define RUNNEL_TRY_MEMBERS(names, ...)            \
  if constexpr (requires { T{__VA_ARGS__}; }) {   \
    const auto& [RUNNEL_NAMES names] = value;     \
    visit(RUNNEL_NAMES names);                    \
  } else
  RUNNEL_TRY_MEMBERS((m1, m2, m3, m4, m5, m6, m7, m8, m9, m10, m11, m12, m13, m14, m15, m16), {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {})
  RUNNEL_TRY_MEMBERS((m1, m2, m3, m4, m5, m6, m7, m8, m9, m10, m11, m12, m13, m14, m15), {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {})
  RUNNEL_TRY_MEMBERS((m1, m2, m3, m4, m5, m6, m7, m8, m9, m10, m11, m12, m13, m14), {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {})
  RUNNEL_TRY_MEMBERS((m1, m2, m3, m4, m5, m6, m7, m8, m9, m10, m11, m12, m13), {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {})
  RUNNEL_TRY_MEMBERS((m1, m2, m3, m4, m5, m6, m7, m8, m9, m10, m11, m12), {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {})
  RUNNEL_TRY_MEMBERS((m1, m2, m3, m4, m5, m6, m7, m8, m9, m10, m11), {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {})
  RUNNEL_TRY_MEMBERS((m1, m2, m3, m4, m5, m6, m7, m8, m9, m10), {}, {}, {}, {}, {}, {}, {}, {}, {}, {})
  RUNNEL_TRY_MEMBERS((m1, m2, m3, m4, m5, m6, m7, m8, m9), {}, {}, {}, {}, {}, {}, {}, {}, {})
  RUNNEL_TRY_MEMBERS((m1, m2, m3, m4, m5, m6, m7, m8), {}, {}, {}, {}, {}, {}, {}, {})
  RUNNEL_TRY_MEMBERS((m1, m2, m3, m4, m5, m6, m7), {}, {}, {}, {}, {}, {}, {})
  RUNNEL_TRY_MEMBERS((m1, m2, m3, m4, m5, m6), {}, {}, {}, {}, {}, {})
  RUNNEL_TRY_MEMBERS((m1, m2, m3, m4, m5), {}, {}, {}, {}, {})
  RUNNEL_TRY_MEMBERS((m1, m2, m3, m4), {}, {}, {}, {})
  RUNNEL_TRY_MEMBERS((m1, m2, m3), {}, {}, {})
  RUNNEL_TRY_MEMBERS((m1, m2), {}, {})
  RUNNEL_TRY_MEMBERS((m1), {})
  { static_assert(sizeof(T) == 0, "an element needs at least one member"); }
#undef RUNNEL_TRY_MEMBERS
#undef RUNNEL_NAMES
  // clang-format on
}

template <typename T>
inline constexpr bool kIsNumber = std::is_arithmetic_v<T> || std::is_same_v<T, Half>;
template <typename Bits>
inline constexpr bool kIsNumber<Normalised<Bits>> = true;

/// Appends the components of `part`, which lies inside the element that starts at `base`.
template <typename T>
void append_components(const T& part, const void* base, ElementType& type, bool is_member = false) {
  const std::size_t first = type.components.size();
  bool holds_only_numbers = true;
  [[maybe_unused]] const auto append_inner = [&]<typename Inner>(const Inner& inner) {
    holds_only_numbers = holds_only_numbers && kIsNumber<Inner>;
    append_components(inner, base, type, true);
  };
  const auto offset = static_cast<std::uint32_t>(reinterpret_cast<const std::byte*>(&part) -
                                                 static_cast<const std::byte*>(base));
  if constexpr (requires { ElementTraits<T>::type(); }) {
    holds_only_numbers = false;
    for (const Component& component : ElementTraits<T>::type().components) {
      type.components.push_back({component.scalar, offset + component.offset, component.upper});
    }
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    type.components.push_back({Scalar::kUint32, offset});
    type.components.push_back(
        {Scalar::kUint32, offset + 4, std::is_signed_v<T> ? UpperWord::kOfInt64 : UpperWord::kOfUint64});
  } else if constexpr (std::is_arithmetic_v<T>) {
    type.components.push_back({scalar_of<T>(), offset});
  } else if constexpr (ComplexNumber<T>) {
    append_components(*reinterpret_cast<const typename T::value_type(*)[2]>(&part), base, type);
  } else if constexpr (std::is_array_v<T> || requires { std::tuple_size<T>::value, part.begin(); }) {
    for (const auto& item : part) {
      append_inner(item);
    }
  } else {
    static_assert(std::is_aggregate_v<T>, "specialise runnel::ElementTraits for this class");
    visit_members(part, [&](const auto&... members) { (append_inner(members), ...); });
  }
  for (std::size_t i = first + 1; is_member && holds_only_numbers && i < type.components.size(); ++i) {
    type.components[i].continues_member = true;
  }
}

}  // namespace detail

template <>
struct ElementTraits<half> : detail::StoredAs<Scalar::kHalf> {};
template <>
struct ElementTraits<unorm8> : detail::StoredAs<Scalar::kUnorm8> {};
template <>
struct ElementTraits<snorm8> : detail::StoredAs<Scalar::kSnorm8> {};
template <>
struct ElementTraits<unorm16> : detail::StoredAs<Scalar::kUnorm16> {};
template <>
struct ElementTraits<snorm16> : detail::StoredAs<Scalar::kSnorm16> {};

/// The layout of T, as the host's compiler chose it.
template <Element T>
[[nodiscard]] const ElementType& element_type() {
  static const ElementType* const type = [] {  // Never freed, so static destructors may use it.
    const T sample{};
    auto* described = new ElementType{{}, sizeof(T)};
    detail::append_components(sample, &sample, *described);
    return described;
  }();
  return *type;
}

}  // namespace runnel
