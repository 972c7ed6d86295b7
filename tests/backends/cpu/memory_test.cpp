#include <doctest/doctest.h>

#include <limits>

#include "tests/backends/cpu/passes.hpp"
#include "tests/support/interpreter.hpp"
#include "tests/support/random.hpp"

namespace runnel::test {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

/// Random elements, of which a box in the middle is bound.
HostStream random_view(const ElementType& type, const Coordinates& extents) {
  HostStream stream{{extents[0] + 3, extents[1] + 2, extents[2], 1}, {}, Box{{1, 1, 0, 0}, extents}};
  stream.bytes = HostStream::row_of(random_values<std::uint8_t>(volume(stream.extents) * type.size, 5)).bytes;
  return stream;
}

/// Random elements, all bound, in memory that ends with them.
HostStream random_fenced(const ElementType& type, const Coordinates& extents) {
  return {.extents = extents,
          .bytes = HostStream::row_of(random_values<std::uint8_t>(volume(extents) * type.size, 6)).bytes,
          .is_fenced = true};
}

/// Copies elements to one output for each way of reading them, and scatters them too.
ir::Kernel copies(const ElementType& type) {
  ir::Kernel kernel;
  ir::Builder build(kernel);
  const std::int32_t input = add_parameter(kernel, ParameterKind::kInput, type);
  const std::int32_t table = add_parameter(kernel, ParameterKind::kGather, type, 2);
  const std::int32_t target = add_parameter(kernel, ParameterKind::kScatter, type, 3);
  const auto position = [&](int axis) { return build.emit(Op::kPosition, Type::kInt, ir::kDomain, axis); };
  const Value x = position(0);
  const Value y = position(1);
  const auto line = [&](int stride, int offset) {
    return build.add(build.mul(x, build.integer(stride)), build.integer(offset));
  };
  const std::vector<std::pair<Value, Value>> places{
      {line(1, -2), y},                                            // over the left edge
      {line(1, 3), y},                                             // in the same window, over the right edge
      {line(3, 1), build.sub(y, build.integer(1))},                // strided
      {line(1, std::numeric_limits<std::int32_t>::max() - 4), y},  // an index that wraps
      {line(-1, 20), x},                                           // no two in one row
      {build.op(Op::kMax, x, y), y},                               // consecutive, but only at run time
      {y, y}};                                                     // the same for all lanes
  const auto parts = static_cast<std::int32_t>(type.components.size());
  const auto part_type = [&](std::int32_t part) { return ir::value_type(type.components[part].scalar); };
  for (const auto& [column, row] : places) {
    const std::int32_t output = add_parameter(kernel, ParameterKind::kOutput, type);
    for (std::int32_t part = 0; part < parts; ++part) {
      build.emit(Op::kOutput, Type::kVoid, output, part,
                 {build.emit(Op::kGather, part_type(part), table, part, {column, row})});
    }
  }
  for (std::int32_t part = 0; part < parts; ++part) {
    build.emit(Op::kScatter, Type::kVoid, target, part,
               {build.emit(Op::kInput, part_type(part), input, part), line(1, -1), y, position(2)});
  }
  return kernel;
}

TEST_CASE("every layout of element is read and written whole, up to the edges of a view or of memory") {
  constexpr std::int32_t kFencedWidth = 1203;
  const ElementType mixed{{{Scalar::kUint8, 0},
                           {Scalar::kUint16, 2},
                           {Scalar::kFloat, 4},
                           {Scalar::kDouble, 8},
                           {Scalar::kInt32, 20}},
                          24};
  for (const ElementType& type :
       {ElementType::vector(Scalar::kFloat), ElementType::vector(Scalar::kFloat, 2),
        ElementType::vector(Scalar::kInt32, 3), ElementType::vector(Scalar::kFloat, 4),
        ElementType::vector(Scalar::kDouble), ElementType::vector(Scalar::kUint8),
        ElementType::vector(Scalar::kUint16), ElementType::vector(Scalar::kUint8, 3), mixed}) {
    CAPTURE(to_string(type));
    const ir::Kernel kernel = copies(type);
    for_each_machine([&](Driver& driver) {
      for (const std::int32_t width : {1, 8, 37, 101, kFencedWidth}) {
        CAPTURE(width);
        const bool is_fenced = width == kFencedWidth;
        const Coordinates domain{width, 3, is_fenced ? 1 : 2, 1};
        std::vector<HostStream> streams(3, (is_fenced ? random_fenced : random_view)(type, domain));
        streams.resize(kernel.parameters().size(), {.extents = domain, .is_fenced = true});
        const std::vector<HostStream> expected = run_pass(*make_interpreter(), kernel, domain, streams);
        const std::vector<HostStream> actual = run_pass(driver, kernel, domain, streams);
        for (std::size_t slot = 0; slot < streams.size(); ++slot) {
          CAPTURE(slot);
          CHECK(actual[slot].bytes == expected[slot].bytes);
        }
      }
    });
  }
}

}  // namespace
}  // namespace runnel::test
