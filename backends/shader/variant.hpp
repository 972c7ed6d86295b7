#pragma once

// What a shader is specialised for. Sizes and origins are not part of it: they arrive as uniform
// words, so one shader serves every launch of the same structure.

#include <cstdint>
#include <runnel/options.hpp>
#include <vector>

#include "runtime/stream/layout.hpp"

namespace runnel::shader {

enum class Stage : std::uint8_t { kVertex, kFragment, kCompute };

/// How a shader gets at a slab.
enum class Route : std::uint8_t { kSampler, kImage, kStorageBlock, kDrawBuffer };

/// How one stream parameter lies, relative to the launch.
struct StreamForm {
  Storage storage = Storage::kAuto;
  Route route = Route::kSampler;
  std::uint8_t lanes = 1;
  std::uint8_t rank = 1;      ///< Of the allocation; axes past it have extent 1.
  std::uint8_t segments = 1;  ///< Slabs, or ranges of them, that are bound for each plane.
  bool segmented = false;     ///< The segments do not simply start at the first texel.
  bool partial = false;  ///< They hold only part of the view. Beyond it reads are clamped and writes dropped.
  bool layered = false;  ///< They are array textures; see plan/layered_shape.hpp.
  std::uint8_t layer_bits = 0;  ///< See LayeredShape.
  bool folded = false;
  bool shifted = false;        ///< The view does not start at the allocation's origin.
  bool start_aligned = false;  ///< Its rows start on a texel's first lane.
  bool end_aligned = false;    ///< They end on a texel's last lane, or, if scattered to, at padding.
  std::uint8_t covers = 0;     ///< They are at least this many times as long as the domain's.
  bool same_texels = false;    ///< Each element is in the same texel, by number, as in the grid.
  std::uint8_t updated = 0;    ///< If not 0, one more than the slot of the output that replaces it in place.
};

/// How a shader notices that the driver has cut its loops short.
enum class LoopGuard : std::uint8_t {
  kNone,
  kFlag,   ///< It sets a word in a storage block.
  kProbe,  ///< While Word::Kind::kProbing is set, only such fragments survive.
};

/// The grid is the outputs' layout: one invocation computes one of its texels at a time.
struct GridForm {
  Stage stage = Stage::kFragment;
  std::uint8_t lanes = 1;
  std::uint8_t rank = 1;  ///< Of the domain.
  bool folded = false;
  bool ragged = false;  ///< The last texel of a row has lanes to spare.
  bool tiled = false;   ///< The launch covers only some rows of the grid.
  bool linear = false;  ///< Compute: groups cover runs of texel numbers, and not rectangles.
  bool walks = false;   ///< Compute: an invocation goes through several texels.
  LoopGuard guard = LoopGuard::kNone;
  std::uint8_t masked_unroll = 1;
  std::uint8_t shared_unroll = 1;
  std::uint8_t min_texel_bytes = 4;
  std::uint16_t group_width = 1;
  std::uint16_t group_height = 1;
  std::uint16_t first_target = 0;  ///< Targets are the planes of all outputs, in order.
  std::uint16_t target_count = 0;
};

struct Variant {
  GridForm grid;
  std::vector<StreamForm> streams;  ///< One per parameter.
};

/// A 32-bit uniform.
struct Word {
  enum class Kind : std::uint8_t {
    kConstant,  ///< Half `index` of Pass::constants[slot].
    // Of the layout of stream `slot`, or of the grid if that is ir::kDomain:
    kExtent,      ///< Along axis `index`.
    kReciprocal,  ///< Word `index % 4` of 1 / kRowTexels, or of 1 / kExtent along axis `index / 4`.
    kRowTexels,
    kWidth,
    kWidthLog2,
    // Of the view of stream `slot`, along axis `index`:
    kOrigin,
    kLast,          ///< Its extent less one.
    kSegmentStart,  ///< Of segment `index`: its first texel in a buffer, its first row in a texture.
    kSegmentsEnd,   ///< Likewise, where the last segment ends; 0 if the subset is shut.
    // Of the tile:
    kFirstRow,
    kEndRow,
    kSlabRow,  ///< The grid row at which its slab starts.
    kFirstTexel,
    kEndTexel,
    kGroupsPerRow,  ///< Of the dispatch.
    kGroupSpan,     ///< Texels that one group covers along x.
    kGroupRows,     ///< Rows that one group covers, unless the grid is linear.
    kProbing,
    kZero,  ///< These two are constants that the driver's optimiser cannot see.
    kTwo,
  };

  Kind kind = Kind::kConstant;
  std::int32_t slot = 0;
  std::int32_t index = 0;

  friend bool operator==(const Word&, const Word&) = default;
};

}  // namespace runnel::shader
