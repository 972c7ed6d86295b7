#pragma once

#include <cstdint>
#include <runnel/element_type.hpp>
#include <runnel/shape.hpp>
#include <string>
#include <vector>

namespace runnel {

enum class ParameterKind : std::uint8_t {
  kConstant,       ///< `float k`
  kConstantArray,  ///< `const float w[3][2]`: takes a host array
  kInput,          ///< `float x<>`
  kIterator,       ///< `iter float t<>`: an input in all but its Brook stub
  kGather,         ///< `float g[][]`
  kOutput,         ///< `out float r<>`
  kScatter,        ///< `out float r[][]`
  kReduce,         ///< `reduce float total<>`, or with a `combiner`, `reduce(+) float total<>`
  kVout,           ///< `vout[n] float v<>`
};

struct Parameter {
  std::string name;
  ParameterKind kind = ParameterKind::kConstant;
  ElementType type;
  std::string type_name{};  ///< As the source spells it, such as "unsigned int" or a typedef.
  int rank = 0;             ///< Of a gather, scatter or constant array.
  Shape extents{};          ///< Of a constant array.
  bool image = false;       ///< `image2d src`: a gather or scatter array that takes pixels of any format.
  std::string combiner{};   ///< "+" or "max" of an accumulator, or the name of the kernel that combines it.
};

struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
  bool reduction = false;  ///< Its body combines two operands. A kernel with accumulators is no reduction.
};

/// As it would be declared: "kernel void scale(float k, float x<>, out float r<>)".
[[nodiscard]] RUNNEL_EXPORT std::string to_string(const Signature& signature);

}  // namespace runnel
