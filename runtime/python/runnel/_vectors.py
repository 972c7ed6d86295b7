"""The kernel language's usual vectors, as dtypes. Write any other as NumPy does: `(np.int16, 3)`."""

import numpy as np
import numpy.typing as npt

from runnel._elements import DType


def _vectors_of(number: npt.DTypeLike) -> tuple[DType, DType, DType]:
    dtype = np.dtype(number)
    return np.dtype((dtype, 2)), np.dtype((dtype, 3)), np.dtype((dtype, 4))


half2, half3, half4 = _vectors_of(np.float16)
float2, float3, float4 = _vectors_of(np.float32)
double2, double3, double4 = _vectors_of(np.float64)
int2, int3, int4 = _vectors_of(np.int32)
uint2, uint3, uint4 = _vectors_of(np.uint32)
uchar2, uchar3, uchar4 = _vectors_of(np.uint8)
