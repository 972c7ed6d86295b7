#include "runtime/calls/image_call.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "runtime/calls/derived_kernel.hpp"
#include "runtime/calls/domain.hpp"
#include "runtime/ir/passes/inliner.hpp"
#include "runtime/ir/recipes/srgb.hpp"

namespace runnel {
namespace {

using detail::Access;
using detail::KernelState;

struct BoundImage {
  std::int32_t slot = 0;
  ImageFormat format;
  /// Whether a scatter array has the launch's extents, so that it could be an ordinary output.
  bool may_be_output = false;
};

/// Whether each element reads and writes the array only at its own position.
bool stays_at_own_place(const ir::Kernel& kernel, std::int32_t slot) {
  return std::ranges::all_of(kernel.code, [&](const ir::Instruction& access) {
    const bool is_plain = access.op == ir::Op::kScatterRead || access.op == ir::Op::kScatter;
    if (access.slot != slot || !is_plain) {
      return access.slot != slot || access.op != ir::Op::kScatterAtomic;
    }
    return ir::is_at_own_position(kernel, access);
  });
}

/// Gives each image parameter the type of its stored pixels. A scatter array that stays at its own place
/// becomes an output, which every device can write, and which is quicker and can be fused.
class ImageBinder {
 public:
  ImageBinder(const ir::Kernel& source, const std::vector<BoundImage>& images)
      : source_(source), kernel_(source.without_code()), b_(kernel_) {
    for (const BoundImage& image : images) {
      formats_[image.slot] = image.format;
      Parameter& parameter = kernel_.signature.parameters[image.slot];
      parameter.type = image.format.element_type();
      parameter.image = false;
      if (image.may_be_output && stays_at_own_place(source, image.slot)) {
        parameter.kind = ParameterKind::kOutput;
        parameter.rank = 0;
        for (std::int32_t component = 0; component < std::ssize(parameter.type.components); ++component) {
          const ir::Value old = read_input(b_, image.slot, component);
          b_.store(results_[{image.slot, component}] = b_.variable(b_.type_of(old)), old);
        }
      }
    }
  }

  ir::Kernel run() {
    ir::inline_code(b_, source_, [this](const ir::Instruction& instruction) { return rewrite(instruction); });
    for (const auto& [component, variable] : results_) {
      write_output(b_, component.first, component.second, b_.load(variable));
    }
    return std::move(kernel_);
  }

 private:
  std::optional<ir::Value> rewrite(ir::Instruction access) {
    using enum ir::Op;
    const bool reads = access.op == kInput || access.op == kGather || access.op == kScatterRead;
    const bool writes = access.op == kOutput || access.op == kScatter;
    if (!(reads || writes || access.op == kScatterAtomic) || !formats_.contains(access.slot)) {
      return std::nullopt;
    }
    const ImageFormat& format = formats_[access.slot];
    const bool is_alpha = access.component == kAlphaChannel;
    access.component = stored_component(format.order, access.component);
    if (access.component < 0) {
      return writes ? ir::kNone : b_.number(access.type, reads && is_alpha ? 1 : 0);
    }
    const bool curved = format.srgb && !is_alpha;
    const auto result = results_.find({access.slot, access.component});
    if (!writes) {
      const ir::Value stored = result != results_.end() ? b_.load(result->second) : b_.emit(access);
      return curved ? ir::srgb_to_linear(b_, stored) : stored;
    }
    access.args[0] = curved ? ir::linear_to_srgb(b_, access.args[0]) : access.args[0];
    if (result == results_.end()) {
      return b_.emit(access);
    }
    b_.store(result->second, access.args[0]);
    return ir::kNone;
  }

  const ir::Kernel& source_;
  ir::Kernel kernel_;
  ir::Builder b_;
  std::map<std::int32_t, ImageFormat> formats_;
  /// The variable for each slot and stored part of the arrays that have become outputs.
  std::map<std::pair<std::int32_t, std::int32_t>, std::int32_t> results_;
};

/// Whether the call would run over the same elements, and store the same, with this array as an output.
bool may_be_output(const Call& call, std::size_t slot) {
  if (call.parameters()[slot].kind != ParameterKind::kScatter || call.options.mask ||
      call.find(ParameterKind::kVout) >= 0 || call.kernel.code.contains(ir::Op::kDiscard) ||
      used_rank(call.views[slot].box.extents) > call.parameters()[slot].rank) {
    return false;
  }
  const Shape& shape = call.shape(slot);
  const Shape domain = map_domain(call);
  // Without inputs or outputs, nothing can tell the array's extents from the far corner of a region in it.
  if (call.options.region && call.find(ParameterKind::kOutput) < 0 && !broadcast_shape(call)) {
    return shape == call.shape(call.find(ParameterKind::kScatter)) &&
           std::ranges::equal(domain, shape, std::less_equal());
  }
  return domain == shape;
}

/// The images that the kernel's own code converts. `parameters` are those that it was written with.
std::vector<BoundImage> images_in_code(const Call& call, const std::vector<Parameter>& parameters) {
  std::vector<BoundImage> images;
  for (std::size_t slot = 0; slot < call.arguments.size(); ++slot) {
    const std::optional<ImageFormat> format = format_of(call.arguments[slot], parameters[slot]);
    if (format &&
        (!call.kernel.code.signature.reduction || parameters[slot].kind == ParameterKind::kGather)) {
      images.push_back({static_cast<std::int32_t>(slot), *format});
    }
  }
  return images;
}

/// A reduction's code reads its partial results too, which are no pixels.
void convert_reduced_image(Call& call) {
  const std::int32_t slot = std::max(call.find(ParameterKind::kInput), call.find(ParameterKind::kIterator));
  const Argument& argument = call.arguments[slot];
  if (argument.format == nullptr) {
    return;
  }
  const std::vector<Component>& wanted = call.parameters()[slot].type.components;
  const ElementType colours = ElementType::vector(
      ir::value_type(argument.format->type) == ir::Type::kFloat ? Scalar::kFloat : wanted[0].scalar,
      static_cast<int>(wanted.size()));
  const AnyStream& converted = call.temporaries.emplace_back(call.device.stream(colours, call.shape(slot)));
  const Kernel convert = assigning_kernel(colours, ParameterKind::kInput).on(call.options.backend);
  convert.call(std::array{argument, Argument::of(converted)});
  call.views[slot] = Access::view(converted);
}

void add_images(Key& key, const std::vector<BoundImage>& images) {
  for (const BoundImage& image : images) {
    key.add(image.slot, image.format.order, image.format.type, image.format.srgb, image.may_be_output);
  }
}

}  // namespace

std::optional<ImageFormat> format_of(const Argument& argument, const Parameter& parameter) {
  if (argument.format != nullptr) {
    return *argument.format;
  }
  return parameter.image ? plain_format(argument.stream->type()) : std::nullopt;
}

Kernel assigning_kernel(const ElementType& type, ParameterKind source) {
  return Access::kernel(derived_kernel(Key("assign", type, source), [&] {
    const bool fills = source == ParameterKind::kConstant;
    ir::Kernel kernel{.signature = {.name = fills ? "fill" : "convert"}};
    const std::int32_t from = declare(kernel, fills ? "colour" : "source", source, type);
    const std::int32_t to = declare(kernel, "target", ParameterKind::kOutput, type);
    ir::Builder b(kernel);
    for (std::int32_t component = 0; component < std::ssize(type.components); ++component) {
      write_output(b, to, component,
                   fills ? read_constant(b, from, component) : read_input(b, from, component));
    }
    return kernel;
  }));
}

std::shared_ptr<const KernelState> bind_images(Call& call) {
  if (call.kernel.code.signature.reduction) {
    convert_reduced_image(call);
  }
  std::vector<BoundImage> images = images_in_code(call, call.parameters());
  if (images.empty()) {
    return nullptr;
  }
  for (BoundImage& image : images) {
    image.may_be_output = may_be_output(call, image.slot);
  }
  // The derived kernel keeps the definition alive, so no other takes its address.
  const language::Definition& definition = call.kernel.definition;
  Key key("images", call.kernel.identity, definition.function);
  add_images(key, images);
  return derived_kernel(
      key, [&] { return ImageBinder(call.kernel.code, images).run(); }, definition);
}

void add_image_formats(Key& key, const Call& call, const ir::Kernel& written) {
  add_images(key, images_in_code(call, written.parameters()));
}

ir::Kernel with_stored_pixels(const Call& call, const ir::Kernel& written) {
  const std::vector<BoundImage> images = images_in_code(call, written.parameters());
  return images.empty() ? written : ImageBinder(written, images).run();
}

}  // namespace runnel
