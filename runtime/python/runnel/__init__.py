"""Array kernels as fragment shaders, compute shaders or native code, on any OpenGL device or the CPU.

`compile` turns source into kernels, and a `Device` holds streams for them. Kernels take NumPy arrays too.
Streams and the functions here follow NumPy in their names, axes, dtypes and defaults.
"""

# ruff: noqa: A004

# The stream's module comes first, because it imports those that need its class.
from runnel._stream import Download, Stream

# isort: split

from runnel import _native, fft, gl, random
from runnel._algebra import CsrMatrix, axpy, dot, matmul, vdot
from runnel._cells import CELL_LIST_SOURCE, CellList, sort_by_cell
from runnel._compare import Comparison, Trial, compare
from runnel._creation import arange, concatenate, full, ones, zeros, zeros_like
from runnel._device import Device, DeviceInfo, DeviceOptions, Event, default_device, devices
from runnel._elements import snorm8, snorm16, unorm8, unorm16
from runnel._elementwise import add, subtract, multiply, divide, floor_divide, remainder, fmod, power, square, negative, positive, conjugate, absolute, sign, minimum, maximum, fmin, fmax, bitwise_and, bitwise_or, bitwise_xor, invert, left_shift, right_shift, equal, not_equal, less, less_equal, greater, greater_equal, logical_and, logical_or, logical_xor, logical_not, isnan, isinf, isfinite, signbit, rint, sqrt, exp, log, arctan2, floor, ceil, trunc, hypot, copysign, arcsin, arccos, arctan, sin, cos, tan, sinh, cosh, tanh, cbrt, exp2, expm1, log2, log10, log1p, erf, erfc, rsqrt, abs, conj, mod
from runnel._errors import ArgumentError, CompileError, CompileWarning, DeviceError, DeviceLostError, Error, FileError, LaunchError, PrecisionWarning, RunnelWarning, ShapeError
from runnel._exchange import asarray, from_dlpack
from runnel._expressions import clip, where
from runnel._histograms import bincount, histogram
from runnel._image import Image
from runnel._indexing import put_along_axis, scatter, take, take_along_axis
from runnel._kernel import Kernel, Parameter
from runnel._measure import Timing, Tuning, measure, tune
from runnel._module import CompileOptions, Module, compile, compile_file, load_module, save_module
from runnel._reductions import all, any, argmax, argmin, count_nonzero, max, mean, min, prod, reduce, std, sum, var
from runnel._scans import cumprod, cumsum, reduce_by_key, run_heads, scan
from runnel._selection import compact, flatnonzero, stable_partition
from runnel._shader import Sampled, Shader, ShaderParameter, compile_shader, compile_shader_file
from runnel._sorting import argsort, searchsorted, sort, sort_by, sort_by_key, unique
from runnel._vectors import half2, half3, half4, float2, float3, float4, double2, double3, double4, int2, int3, int4, uint2, uint3, uint4, uchar2, uchar3, uchar4
from runnel._views import flip, reshape, shares_memory, swapaxes, transpose

__version__: str = _native.VERSION

__all__ = ['ArgumentError', 'CELL_LIST_SOURCE', 'CellList', 'Comparison', 'CompileError', 'CompileOptions', 'CompileWarning', 'CsrMatrix', 'Device', 'DeviceError', 'DeviceInfo', 'DeviceLostError', 'DeviceOptions', 'Download', 'Error', 'Event', 'FileError', 'Image', 'Kernel', 'LaunchError', 'Module', 'Parameter', 'PrecisionWarning', 'RunnelWarning', 'Sampled', 'Shader', 'ShaderParameter', 'ShapeError', 'Stream', 'Timing', 'Trial', 'Tuning', 'abs', 'absolute', 'add', 'all', 'any', 'arange', 'arccos', 'arcsin', 'arctan', 'arctan2', 'argmax', 'argmin', 'argsort', 'asarray', 'axpy', 'bincount', 'bitwise_and', 'bitwise_or', 'bitwise_xor', 'cbrt', 'ceil', 'clip', 'compact', 'compare', 'compile', 'compile_file', 'compile_shader', 'compile_shader_file', 'concatenate', 'conj', 'conjugate', 'copysign', 'cos', 'cosh', 'count_nonzero', 'cumprod', 'cumsum', 'default_device', 'devices', 'divide', 'dot', 'double2', 'double3', 'double4', 'equal', 'erf', 'erfc', 'exp', 'exp2', 'expm1', 'fft', 'flatnonzero', 'flip', 'float2', 'float3', 'float4', 'floor', 'floor_divide', 'fmax', 'fmin', 'fmod', 'from_dlpack', 'full', 'gl', 'greater', 'greater_equal', 'half2', 'half3', 'half4', 'histogram', 'hypot', 'int2', 'int3', 'int4', 'invert', 'isfinite', 'isinf', 'isnan', 'left_shift', 'less', 'less_equal', 'load_module', 'log', 'log10', 'log1p', 'log2', 'logical_and', 'logical_not', 'logical_or', 'logical_xor', 'matmul', 'max', 'maximum', 'mean', 'measure', 'min', 'minimum', 'mod', 'multiply', 'negative', 'not_equal', 'ones', 'positive', 'power', 'prod', 'put_along_axis', 'random', 'reduce', 'reduce_by_key', 'remainder', 'reshape', 'right_shift', 'rint', 'rsqrt', 'run_heads', 'save_module', 'scan', 'scatter', 'searchsorted', 'shares_memory', 'sign', 'signbit', 'sin', 'sinh', 'snorm16', 'snorm8', 'sort', 'sort_by', 'sort_by_cell', 'sort_by_key', 'sqrt', 'square', 'stable_partition', 'std', 'subtract', 'sum', 'swapaxes', 'take', 'take_along_axis', 'tan', 'tanh', 'transpose', 'trunc', 'tune', 'uchar2', 'uchar3', 'uchar4', 'uint2', 'uint3', 'uint4', 'unique', 'unorm16', 'unorm8', 'var', 'vdot', 'where', 'zeros', 'zeros_like']
