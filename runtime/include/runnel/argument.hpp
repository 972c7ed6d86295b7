#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <runnel/stream.hpp>
#include <type_traits>
#include <utility>

namespace runnel {

class Image;
class Kernel;
struct ImageFormat;

/// What an accumulator of type T can leave its result in: a variable or a stream.
template <typename Given, typename T>
concept ResultOf = std::same_as<Given, T&> || std::same_as<std::remove_cvref_t<Given>, Stream<T>>;

/// One argument of a kernel call: a stream, or host values.
struct Argument {
  const AnyStream* stream = nullptr;
  AnyStream* rebindable = nullptr;  ///< The same handle, if a `vout` may rebind it.
  std::int64_t* pushed =
      nullptr;  ///< If set, gets the number of values in a `vout`, without Brook's padding.
  const ImageFormat* format = nullptr;  ///< If the stream holds the pixels of an image.

  const ElementType* type = nullptr;  ///< Of the host values or of a typed handle.
  const void* data = nullptr;
  void* result = nullptr;  ///< The same memory, if a reduction may write it.
  std::size_t count = 1;   ///< Above 1 for a constant array.

  std::shared_ptr<const void> kept{};  ///< What the pointers lead into, if it was made from a temporary.

  /// `count` host values of a type known at run time. It borrows them and the type.
  [[nodiscard]] static Argument values(const ElementType& type, const void* data, std::size_t count = 1) {
    return {.type = &type, .data = data, .count = count};
  }

  /// A host variable that receives a reduction or an accumulator.
  [[nodiscard]] static Argument variable(const ElementType& type, void* data) {
    return {.type = &type, .data = data, .result = data};
  }

  /// Describes a stream, an image, a number, a vector, a struct, or a contiguous container of those.
  /// It keeps a temporary, and borrows a variable.
  template <typename T>
  [[nodiscard]] static Argument of(T&& value) {
    if constexpr (std::is_lvalue_reference_v<T> || std::is_array_v<T>) {
      return borrowing(std::forward<T>(value));
    } else {
      const auto own = std::make_shared<const T>(std::forward<T>(value));
      Argument argument = borrowing(*own);
      argument.kept = own;
      return argument;
    }
  }

 private:
  friend class Kernel;

  template <typename T>
  static Argument borrowing(T&& value) {
    using Plain = std::remove_cvref_t<T>;
    constexpr bool kWritable = std::is_lvalue_reference_v<T> && !std::is_const_v<std::remove_reference_t<T>>;
    Argument argument;
    if constexpr (std::derived_from<Plain, AnyStream>) {
      argument.stream = &value;
      if constexpr (kWritable) {
        argument.rebindable = &value;
        if constexpr (requires { typename Plain::value_type; }) {
          argument.type = &element_type<typename Plain::value_type>();
        }
      }
    } else if constexpr (std::same_as<Plain, Image>) {
      argument.stream = &value.stream();
      argument.format = &value.format();
    } else {
      if constexpr (requires { std::data(value), std::size(value); }) {
        using Item = std::remove_cvref_t<decltype(*std::data(value))>;
        argument = values(element_type<Item>(), std::data(value), std::size(value));
      } else {
        argument = values(element_type<Plain>(), &value);
      }
      if constexpr (kWritable && Element<Plain> && !requires { value.subspan(0); }) {
        argument.result = &value;
      }
    }
    return argument;
  }
};

}  // namespace runnel
