#pragma once

// Decides where each stream lies, and so what a launch has to allocate or copy.
//
//   scale(a, b)                     b is recycled
//   blur(a, a)                      a temporary, which then is a
//   scale(a, b.view({2}, {5}))      a temporary, copied into b

#include <array>
#include <optional>

#include "runtime/backend/driver.hpp"
#include "runtime/plan/launch.hpp"

namespace runnel {

/// How a device lays streams out.
struct LayoutRules {
  std::array<SlabLimits, 4> slabs{};     ///< By Storage.
  Storage forced = Storage::kAuto;       ///< By the settings.
  Storage preferred = Storage::kBuffer;  ///< For streams that no kernel has written yet.
  bool packing = true;

  [[nodiscard]] const SlabLimits& limits(Storage storage) const {
    return slabs[static_cast<std::size_t>(storage)];
  }
  [[nodiscard]] Layout layout_for(Storage storage, const Coordinates& extents, const ElementType& type,
                                  std::int32_t lanes) const {
    return make_layout(storage, limits(storage), extents, type.size, lanes);
  }
  [[nodiscard]] Layout default_layout(const Contents& contents) const;
};

/// How a launch becomes a pass.
struct PassForm {
  std::int32_t lanes = 1;
  std::int32_t ways = 1;  ///< See spread.hpp.
};

[[nodiscard]] PassForm choose_form(const Launch& launch, const Placement& placement,
                                   const LayoutRules& rules);

/// Where a pass writes one of its parameters.
struct Destination {
  enum class Kind : std::uint8_t {
    kScatterInPlace,  ///< To the stream's own elements, which have to be in a buffer.
    kUpdated,         ///< Over the stream's allocation, as Placement::in_place allows.
    kInPlace,         ///< Over a pinned allocation that the pass does not read.
    kRecycled,        ///< To the stream's allocation if that has the layout; its value is not needed.
    kTemporary,       ///< To new storage, which then becomes the stream's or is copied into it.
  };

  Kind kind = Kind::kTemporary;
  Layout layout{};  ///< For kRecycled and kTemporary.
};

[[nodiscard]] Destination choose_destination(const Launch& launch, std::size_t slot,
                                             const Placement& placement, std::int32_t lanes,
                                             const LayoutRules& rules);

/// If a launch reads only a small share of a stream that it scatters to: the slots that read it, each with
/// the texels to copy for it. Otherwise nothing.
[[nodiscard]] std::vector<std::pair<std::size_t, Box>> small_reads(const Launch& launch,
                                                                   const Contents& contents);

/// The box, widened along x to the edges of texels or of the stream.
[[nodiscard]] Box whole_texels(const Layout& layout, Box box);

}  // namespace runnel
