#include <fmt/format.h>

#include <runnel/library_support.hpp>
#include <runnel/module.hpp>
#include <runnel/random.hpp>

#include "kernels/common.hpp"
#include "kernels/library.hpp"

namespace runnel {
namespace {

/// As random.br numbers them.
enum class Distribution : std::uint8_t { kBits, kUniform, kNormal };

constexpr std::int64_t kMostRandomNumbers = std::int64_t{1} << 32;

uint2 halves_of(std::uint64_t number) {
  return {static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(number >> 32)};
}

void fill_randomly(std::string_view name, Distribution distribution, const AnyStream& out,
                   const RandomSource& source) {
  const ElementType& type = out.type();
  const Scalar scalar = type.components[0].scalar;
  const bool bits = distribution == Distribution::kBits;
  if (!algorithms::is_vector(type) || (bits ? scalar != Scalar::kUint32 && scalar != Scalar::kInt32
                                            : scalar != Scalar::kFloat && scalar != Scalar::kDouble)) {
    throw ArgumentError(fmt::format("{}: it fills {} or vectors of them, not {}", name,
                                    bits ? "32-bit integers" : "floats or doubles", to_string(type)));
  }
  const auto width = static_cast<int>(type.components.size());
  if (algorithms::length_of(out) * width > kMostRandomNumbers) {
    throw ShapeError(fmt::format("{}: one call gives at most 2^32 numbers; fill views of the stream", name));
  }
  const Shape& shape = out.shape();
  const uint2 block = halves_of(source.first_block);
  const uint2 sequence = halves_of(source.sequence);
  library_module("random/random.br")
      .specialise(Specialisation()
                      .type("T", type)
                      .constant("kWidth", width)
                      .constant("kDistribution", static_cast<int>(distribution))
                      .constant("kWholeTexels",
                                shape.rank() == 1 ||
                                    shape[shape.rank() - 1] % 4 ==
                                        0))[scalar == Scalar::kDouble ? "fill_doubles" : "fill_randomly"](
          uint4{block.x, block.y, sequence.x, sequence.y}, halves_of(source.seed), out);
}

}  // namespace

void random_bits(const AnyStream& out, const RandomSource& source) {
  const NamedCall named_call("random_bits");
  fill_randomly("random_bits", Distribution::kBits, out, source);
}

void random_uniform(const AnyStream& out, const RandomSource& source) {
  const NamedCall named_call("random_uniform");
  fill_randomly("random_uniform", Distribution::kUniform, out, source);
}

void random_normal(const AnyStream& out, const RandomSource& source) {
  const NamedCall named_call("random_normal");
  fill_randomly("random_normal", Distribution::kNormal, out, source);
}

Kernel philox_kernel() { return library_module("random/random.br")["philox"]; }

}  // namespace runnel
