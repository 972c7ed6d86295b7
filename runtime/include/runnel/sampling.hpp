#pragma once

/// The flags of the built-in `sample`, for a kernel that takes them as an `int` parameter.
/// Join at most one filter, one wrap and kPixels with `|`.
namespace runnel::sampling {

inline constexpr int kNearest = 1;  ///< The default filter.
inline constexpr int kLinear = 2;

inline constexpr int kClamp = 4;  ///< The default wrap.
inline constexpr int kRepeat = 8;
inline constexpr int kMirror = 16;
inline constexpr int kBorder = 32;  ///< Zeros lie outside.

inline constexpr int kPixels = 64;  ///< Positions run from 0 to the extent, and not from 0 to 1.

}  // namespace runnel::sampling
