#include "runtime/language/check/foreign_names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/language/builtins/builtins.hpp"
#include "runtime/language/source/diagnostics.hpp"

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
    {" size_t ", "write int, or long"},
    {" inout ", "write out; such a parameter starts with its old value"},
};

constexpr Translation kVectorTypes[] = {
    {"vec", "float"}, {"ivec", "int"}, {"uvec", "uint"}, {"dvec", "double"}, {"bvec", "bool"}};

std::string translation_of(std::string_view name) {
  const std::string spaced = fmt::format(" {} ", name);
  for (const Translation& translation : kTranslations) {
    if (translation.names.find(spaced) != std::string_view::npos) {
      return std::string(translation.advice);
    }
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
