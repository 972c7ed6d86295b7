#include "backends/fragment/traits.hpp"

namespace runnel::fragment {
namespace {

using namespace shader;

using ir::Type;
using ir::Value;
using enum Word::Kind;

void frame_fragment(ShaderBuilder& b, bool body_is_harmless,
                    const std::function<void(const GridTexel&)>& body) {
  const Value x = b.target(ShaderOp::kFragmentCoord, Type::kInt, 0, 0);
  const Value y = b.target(ShaderOp::kFragmentCoord, Type::kInt, 0, 1);
  const GridTexel texel = texel_at(b, x, b.add(y, tile_offset(b, kSlabRow)));
  if (body_is_harmless && !b.grid().folded) {
    return body(texel);
  }
  // Rasterisers also run the shader for pixels just outside the viewport.
  const Value in_row = b.less(x, b.uniform(kWidth));
  b.begin_if(b.both(in_row, b.less(texel.number, b.uniform(kEndTexel))));
  body(texel);
  b.end_if();
}

class FragmentTraits final : public StageTraits {
 public:
  [[nodiscard]] Backend backend() const override { return Backend::kFragment; }
  [[nodiscard]] const StageLimits& limits(const Target& target) const override {
    return target.limits.fragment;
  }

  [[nodiscard]] Capabilities capabilities(const Target& target) const override {
    return {.scatter = target.fragment_scatter, .prefers_gathers = true};
  }
  [[nodiscard]] Preferences preferences(const Target& target) const override {
    return {.storage = Storage::k2d, .reduction_walks = target.tuning.reduction_walks};
  }

  [[nodiscard]] std::string refusal(const Target& target, const ir::Kernel& kernel) const override {
    if (kernel.group_size > 0) {
      return "it has work groups, and fragments can neither share memory nor wait for each other; use the "
             "compute or cpu backend";
    }
    if (kernel.scatters() && !target.fragment_scatter) {
      return "it scatters, and this driver's fragment shaders cannot store to buffers; use the compute or "
             "cpu backend";
    }
    return "";
  }

  [[nodiscard]] bool can_write(Storage storage) const override { return storage != Storage::kBuffer; }
  [[nodiscard]] Route output_route(Storage /*storage*/) const override { return Route::kDrawBuffer; }
  [[nodiscard]] std::int64_t max_rows(const Target& /*target*/, const Layout& grid) const override {
    return grid.slab_height;
  }

  void arrange(const Target& /*target*/, const ir::Kernel& /*kernel*/, const Schedule& /*schedule*/,
               TileView& /*view*/, GridForm& grid) const override {
    grid.stage = Stage::kFragment;
  }

  void for_each_own_texel(ShaderBuilder& builder, bool body_is_harmless,
                          const std::function<void(const GridTexel&)>& body) const override {
    frame_fragment(builder, body_is_harmless, body);
  }

  [[nodiscard]] std::string_view helper_test(const Glsl& glsl) const override {
    return glsl.helper_invocation ? "gl_HelperInvocation" : "gl_SampleMaskIn[0] == 0";
  }
};

}  // namespace

const shader::StageTraits& traits() {
  static const auto* const only = new FragmentTraits;  // Never freed, so static destructors may use it.
  return *only;
}

}  // namespace runnel::fragment
