#include "runtime/language/check/foreign_names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/language/builtins/builtins.hpp"
#include "runtime/language/source/diagnostics.hpp"
#include "runtime/language/tree/types.hpp"

namespace runnel::language {
namespace {

struct Translation {
  std::string_view names;  ///< Each between spaces.
  std::string_view advice;
};

constexpr Translation kTranslations[] = {
    {" mix ", "write lerp(a, b, t)"},
    {" mod ", "write a - b * floor(a / b); fmod differs from that for negative numbers"},
    {" fract ", "write frac(v)"},
    {" inversesqrt ", "write rsqrt(v)"},
    {" fabs fabsf ", "write abs(v)"},
    {" fmin fminf ", "write min(a, b)"},
    {" fmax fmaxf ", "write max(a, b)"},
    {" mad ", "write a * b + c"},
    {" rcp ", "write 1 / v"},
    {" select ", "write condition ? a : b"},
    {" lessThan lessThanEqual greaterThan greaterThanEqual equal notEqual ",
     "compare vectors with <, == and the like"},
    {" bitCount countbits __popc ", "write popcount(v)"},
    {" bitfieldReverse __brev ", "write reversebits(v)"},
    {" findMSB firstbithigh ", "write 31 - clz(v)"},
    {" findLSB firstbitlow ", "write ctz(v), which gives the width for 0"},
    {" floatBitsToInt __float_as_int as_int ", "write asint(v)"},
    {" floatBitsToUint __float_as_uint as_uint ", "write asuint(v)"},
    {" intBitsToFloat uintBitsToFloat __int_as_float as_float ", "write asfloat(v)"},
    {" make_float2 make_float3 make_float4 make_int2 make_int3 make_int4 ",
     "write the type alone, as in float2(x, y)"},
    {" texture texture2D textureLod tex2D read_imagef ", "write sample(array, position, flags)"},
    {" texelFetch imageLoad imageStore ", "index the array, as in g[int2(x, y)]"},
    {" textureSize imageSize get_global_size ", "write extentof(s) for a stream or an array"},
    {" get_global_id SV_DispatchThreadID ", "write instance(), whose x is the last axis"},
    {" gl_FragCoord ", "write instance().xy + 0.5"},
    {" threadIdx blockIdx blockDim gridDim ",
     "instance().x is blockIdx.x * blockDim.x + threadIdx.x, and instanceInGroup() is threadIdx"},
    {" get_local_id ", "write instanceInGroup()"},
    {" get_group_id ", "write gl_WorkGroupID"},
    {" get_local_size ", "write gl_WorkGroupSize"},
    {" barrier __syncthreads GroupMemoryBarrierWithGroupSync memoryBarrierShared ", "write syncGroup()"},
    {" groupshared __shared__ __local ", "write shared"},
    {" __global global __constant uniform buffer ",
     "declare an array as float g[], and a constant as float k"},
    {" InterlockedAdd atomic_add ", "write atomicAdd(place, value)"},
    {" atomicCAS atomicCompSwap atomic_cmpxchg InterlockedCompareExchange ",
     "write atomicCompareSwap(place, expected, value)"},
    {" atomicExch atomic_xchg InterlockedExchange ", "write atomicExchange(place, value)"},
    {" outerProduct ", "write outer(a, b)"},
    {" matrixCompMult ", "write a * b, which works on each number; mul(a, b) is the matrix product"},
    {" det ", "write determinant(m)"},
    {" complex cuComplex cuFloatComplex cuDoubleComplex ",
     "write float2 or double2, and use cmul, cdiv, conj and length"},
    {" cuCmul cuCmulf ", "write cmul(a, b)"},
    {" cuCdiv cuCdivf ", "write cdiv(a, b)"},
    {" cuConj cuConjf ", "write conj(z)"},
    {" cabs cabsf cuCabs cuCabsf ", "write length(z)"},
    {" creal crealf cimag cimagf ", "write z.x for the real part and z.y for the imaginary one"},
    {" rand random drand48 curand curand_init curand_uniform curand_normal curandState ",
     "#include <runnel/random.brh>, and write: RandomSource s = random_source(seed, instance().x); "
     "float u = random_uniform(s);"},
    {" RandomSource random_source random_bits random_uniform random_normal ", "#include <runnel/random.brh>"},
    {" philox philox_uniform philox_normal ", "#include <runnel/philox.brh>"},
    {" size_t ", "write int, or long"},
    {" inout ", "write out; such a parameter starts with its old value"},
};

constexpr Translation kVectorTypes[] = {
    {"vec", "float"}, {"ivec", "int"}, {"uvec", "uint"}, {"dvec", "double"}, {"bvec", "bool"}};

/// For GLSL's mat3 or dmat2x4, whose columns come first. Otherwise empty.
std::string matrix_translation(std::string_view name) {
  const bool has_doubles = name.starts_with("dmat");
  const std::string_view sizes = name.substr(std::min<std::size_t>(name.size(), has_doubles ? 4 : 3));
  if (!(has_doubles || name.starts_with("mat")) ||
      (sizes.size() != 1 && (sizes.size() != 3 || sizes[1] != 'x'))) {
    return "";
  }
  const std::string own =
      fmt::format("{}{}x{}", has_doubles ? "double" : "float", sizes.back(), sizes.front());
  return find_matrix_type(own) == nullptr
             ? ""
             : fmt::format(
                   "write {}; unlike in GLSL, it is given row by row, m[i] is a row, and the matrix "
                   "product is mul(a, b)",
                   own);
}

std::string translation_of(std::string_view name) {
  const std::string spaced = fmt::format(" {} ", name);
  for (const Translation& translation : kTranslations) {
    if (translation.names.find(spaced) != std::string_view::npos) {
      return std::string(translation.advice);
    }
  }
  if (std::string advice = matrix_translation(name); !advice.empty()) {
    return advice;
  }
  const std::string_view stem = name.substr(0, name.size() - 1);
  const auto* const vector = std::ranges::find(kVectorTypes, stem, &Translation::names);
  if (vector != std::end(kVectorTypes) && name.back() >= '2' && name.back() <= '4') {
    return fmt::format("write {}{}", vector->advice, name.back());
  }
  return name.ends_with('f') && find_builtin(stem) != nullptr
             ? fmt::format("write {}, which takes floats too", stem)
             : "";
}

}  // namespace

std::string advice_for_unknown(std::string_view name, std::span<const std::string_view> known) {
  std::string translation = translation_of(name);
  return translation.empty() ? suggest(name, known) : translation;
}

}  // namespace runnel::language
