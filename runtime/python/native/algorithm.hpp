#pragma once

// Binds a function of streams, so that Python calls it with handles, as one Operation.

#include <runnel/operator.hpp>
#include <type_traits>

#include "runtime/python/native/bindings.hpp"

namespace runnel::python {

using Streams = std::vector<AnyStream>;
using OptionalStream = std::optional<AnyStream>;
using OptionalKernel = std::optional<Kernel>;

/// What Python gives for a parameter of type T, and how that becomes a value which a job can own.
template <typename T>
struct Operand {
  using Given = T;
  static T take(const T& given, Operation& operation) {
    if constexpr (std::is_same_v<T, Operator>) {
      given.kernel() ? operation.note_loops() : void();
    } else if constexpr (std::is_same_v<T, OptionalKernel>) {
      given ? operation.note_loops() : void();
    }
    return given;
  }
};

template <>
struct Operand<AnyStream> {
  using Given = Handle;
  static AnyStream take(const Handle& given, Operation& operation) { return operation.use(given); }
};

template <>
struct Operand<OptionalStream> {
  using Given = std::optional<Handle>;
  static OptionalStream take(const Given& given, Operation& operation) {
    return given ? OptionalStream(operation.use(*given)) : std::nullopt;
  }
};

template <>
struct Operand<Streams> {
  using Given = std::vector<Handle>;
  static Streams take(const Given& given, Operation& operation) {
    Streams streams;
    for (const Handle& handle : given) {
      streams.push_back(operation.use(handle));
    }
    return streams;
  }
};

/// Bytes of a host value.
struct Bytes {
  std::string data;
};

template <>
struct Operand<Bytes> {
  using Given = nb::bytes;
  static Bytes take(const Given& given, Operation& /*operation*/) { return {bytes_of(given)}; }
};

/// `algorithm` returns nothing, a new stream, or two. `weight` is as for Operation::weigh.
template <typename Result, typename... Parameters>
void def_algorithm(nb::module_& module, const char* name, int weight, Result (*algorithm)(Parameters...)) {
  module.def(name, [=](const typename Operand<std::remove_cvref_t<Parameters>>::Given&... given) {
    Operation operation;
    std::tuple operands{Operand<std::remove_cvref_t<Parameters>>::take(given, operation)...};
    operation.weigh(weight);
    if constexpr (std::is_void_v<Result>) {
      operation.run([algorithm, operands = std::move(operands)] { std::apply(algorithm, operands); });
    } else {
      const auto result = std::make_shared<Result>();
      operation.run(
          [algorithm, result, operands = std::move(operands)] { *result = std::apply(algorithm, operands); });
      if constexpr (std::is_base_of_v<AnyStream, Result>) {
        return operation.result(*result);
      } else {
        return std::pair(operation.result(result->first), operation.result(result->second));
      }
    }
  });
}

}  // namespace runnel::python
