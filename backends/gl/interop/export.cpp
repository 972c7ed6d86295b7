// Streams as vertex buffers, index buffers and textures.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "backends/gl/interop/shared_objects.hpp"
#include "backends/gl/interop/surface.hpp"
#include "runtime/backend/memory_retry.hpp"
#include "runtime/execute/transfers.hpp"
#include "runtime/execute/view_writes.hpp"

namespace runnel::gl {
namespace {

using detail::Access;

/// A texture with a format of its own, which passes never see. It is a slab so that the pool deletes it.
class ExportedTexture final : public Slab {
 public:
  explicit ExportedTexture(State& state) : Slab({}), state_(state), name_(state.names.new_texture()) {}
  ~ExportedTexture() override { state_.names.delete_texture(name_); }

  [[nodiscard]] GLuint name() const { return name_; }

 private:
  State& state_;
  GLuint name_ = 0;
};

Pool::Loan keep_in_pool(Runner& runner, std::unique_ptr<Slab> slab) {
  Allocation allocation;
  allocation.slabs.push_back(std::move(slab));
  return runner.pool().adopt(std::move(allocation));
}

/// Runs the queue, then `work(driver, runner, view)`, and then submits all of it.
template <typename Work>
auto export_stream(const AnyStream& stream, std::string_view function, Work work) {
  return with_borrowed(stream.device(), function, Queue::kRun, [&](GlDriver& driver, Runner& runner) {
    Contents& contents = *Access::state(stream).contents;
    // Drawing is what a release is for, but the application may be writing to an object of its own.
    const bool is_drawn_released = contents.sharing.released && !SharedObjects::of(contents).find_wrapped;
    const View view = is_drawn_released ? Access::view(stream) : Access::view(stream, AccessMode::kRead);
    require_unmapped(stream);
    detail::throw_if_failed(view.failure());
    // A download that is under way must not borrow storage that is about to be pinned.
    Access::state(stream).device->transfers().before_writing(contents, false);
    const auto result = with_memory_retry(runner.pool(), [&] { return work(driver, runner, view); });
    submit_for_drawing(driver.state());
    return result;
  });
}

/// The name of the export that answers a request, which `make` adds if there is none yet.
template <typename Make>
GLuint current_export(Runner& runner, const View& view, const Export::Request& request, Make make) {
  std::vector<Export>& exports = SharedObjects::of(*view.contents).exports;
  const auto found = std::ranges::find(exports, request, &Export::request);
  Export& exported = found != exports.end() ? *found : exports.emplace_back(make());
  refresh(runner, view.contents, exported);
  return exported.name;
}

Export new_buffer(GlDriver& driver, Runner& runner, const Export::Request& request) {
  const std::int64_t texels =
      ceil_div<std::int64_t>(volume(request.box.extents) * request.stride, kMaxTexelBytes);
  if (texels > std::numeric_limits<std::int32_t>::max()) {
    throw DeviceError("the stream is too large for one buffer; draw it view by view");
  }
  auto buffer = std::make_unique<GlSlab>(
      driver.state(), SlabShape{Storage::kBuffer, kMaxTexelBytes, static_cast<std::int32_t>(texels), 1});
  const GLuint name = buffer->name();
  return {.request = request, .name = name, .owner = keep_in_pool(runner, std::move(buffer))};
}

/// Moves a stream into a buffer that can be drawn from, if passes can work there too.
void move_to_buffer(GlDriver& driver, Runner& runner, const std::shared_ptr<Contents>& contents,
                    bool may_pad) {
  const View whole{contents, {.extents = contents->extents}};
  const std::uint32_t size = contents->type.size;
  const std::int64_t stride = may_pad ? std::bit_ceil(size) : size;
  const std::optional<Layout> layout = linear_layout(driver, *contents, stride, true);
  if (!layout) {
    return;
  }
  Export exported =
      new_buffer(driver, runner, {.box = whole.box, .target = GL_ARRAY_BUFFER, .stride = stride});
  if (std::optional<Allocation> storage =
          view_buffer(driver, *layout, GlSlab::of(*exported.owner->slabs[0]).range())) {
    pin(runner, whole, runner.pool().adopt(std::move(*storage)));
    SharedObjects& shared = SharedObjects::of(*contents);
    shared.home = {exported.name, 0, static_cast<int>(stride)};
    shared.exports.push_back(std::move(exported));
  }
}

/// The place in its stream of a view's first element, if the others follow it without a gap.
std::optional<std::int64_t> start_of_run(const View& view) {
  const int rank = used_rank(view.box.extents);
  std::int64_t start = 0;
  for (int axis = kMaxRank - 1; axis >= 0; --axis) {
    if (axis < rank - 1 && view.box.extents[axis] != view.contents->extents[axis]) {
      return std::nullopt;
    }
    start = start * view.contents->extents[axis] + view.box.origin[axis];
  }
  return start;
}

/// The elements start at a multiple of `alignment`.
VertexBuffer buffer_of(GlDriver& driver, Runner& runner, View view, bool may_pad, std::size_t alignment) {
  const ElementType& type = view.contents->type;
  const auto size = static_cast<int>(type.size);
  if (volume(view.box.extents) == 0) {
    return {.stride = size};
  }
  const SharedObjects& shared = SharedObjects::of(*view.contents);
  const std::optional<std::int64_t> start = start_of_run(view);
  if (start) {
    view.box = {.extents = view.contents->extents};
    if (!view.contents->sharing.is_active() &&
        std::ranges::count(shared.exports, Export::Request{view.box, GL_ARRAY_BUFFER, size},
                           &Export::request) == 0) {
      move_to_buffer(driver, runner, view.contents, may_pad);
    }
    if (const auto& home = shared.home;
        home && (may_pad || home->stride == size) && home->offset % alignment == 0) {
      return {home->name, home->offset + *start * home->stride, home->stride};
    }
  }
  const Export::Request request{.box = view.box, .target = GL_ARRAY_BUFFER, .stride = size};
  const GLuint name = current_export(runner, view, request, [&] {
    Export exported = new_buffer(driver, runner, request);
    exported.copy = [&driver, packing = Packing::strided(type, size), buffer = exported.name](
                        Runner& with, const View& from) {
      pack(driver, with, packing, from, nullptr,
           [&](const ByteRange& bytes) { copy_bytes(driver.state(), bytes, {buffer}); });
    };
    return exported;
  });
  return {name, static_cast<std::size_t>(start.value_or(0) * size), size};
}

void require_texture_fits(State& state, const Surface& surface) {
  const auto limit = [&](GLenum name) {
    GLint value = 0;
    state.gl().GetIntegerv(name, &value);
    return value;
  };
  const GLenum target = surface.target;
  const bool exportable = target == GL_TEXTURE_1D || target == GL_TEXTURE_2D ||
                          target == GL_TEXTURE_RECTANGLE || target == GL_TEXTURE_3D ||
                          target == GL_TEXTURE_2D_ARRAY;
  if (!exportable || !has_texture_target(state.caps(), target)) {
    throw ArgumentError(fmt::format("a stream cannot be a texture of target {:#x} in this context", target));
  }
  const Coordinates size = x_first(surface.shape, 1);
  if (volume(size) == 0 || used_rank(size) > surface.dimensions()) {
    throw ShapeError(fmt::format("a texture of {} dimensions cannot hold a stream of shape {}",
                                 surface.dimensions(), to_string(surface.shape)));
  }
  const GLenum flat_limit =
      target == GL_TEXTURE_RECTANGLE ? GL_MAX_RECTANGLE_TEXTURE_SIZE : GL_MAX_TEXTURE_SIZE;
  const GLint side = limit(target == GL_TEXTURE_3D ? GL_MAX_3D_TEXTURE_SIZE : flat_limit);
  const GLint layers = target == GL_TEXTURE_2D_ARRAY ? limit(GL_MAX_ARRAY_TEXTURE_LAYERS) : side;
  if (size[0] > side || size[1] > side || size[2] > layers) {
    throw DeviceError(
        fmt::format("a stream of shape {} exceeds the context's textures, of {} a side and {} layers",
                    to_string(surface.shape), side, layers));
  }
}

void allocate_surface(State& state, const Surface& surface) {
  const Functions& gl = state.gl();
  const GLenum target = surface.target;
  const PixelFormat& format = surface.format;
  const auto internal = static_cast<GLint>(format.internal);
  const Coordinates size = x_first(surface.shape, 1);
  state.bindings.bind_texture(state.bindings.edit_unit(), target, surface.name);
  gl.TexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  gl.TexParameteri(target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  for (const GLenum axis : {GL_TEXTURE_WRAP_S, GL_TEXTURE_WRAP_T, GL_TEXTURE_WRAP_R}) {
    gl.TexParameteri(target, axis, GL_CLAMP_TO_EDGE);
  }
  if (surface.dimensions() == 1) {
    gl.TexImage1D(target, 0, internal, size[0], 0, format.format, format.type, nullptr);
  } else if (surface.dimensions() == 3) {
    gl.TexImage3D(target, 0, internal, size[0], size[1], size[2], 0, format.format, format.type, nullptr);
  } else if (surface.immutable) {
    gl.TexStorage2D(target, 1, format.internal, size[0], size[1]);
  } else {
    gl.TexImage2D(target, 0, internal, size[0], size[1], 0, format.format, format.type, nullptr);
  }
  state.errors.check(fmt::format("make a texture of {}", to_string(format.element())));
}

Export new_texture(GlDriver& driver, Runner& runner, const View& view, const Shape& shape,
                   const Export::Request& request, const std::vector<Component>& channels) {
  const PixelFormat format = pixel_format_for(channels[0].scalar, request.channels).value_or(PixelFormat{});
  Surface surface{.target = request.target, .shape = shape, .format = format, .internal = format.internal};
  surface.immutable = surface.dimensions() == 2 && driver.caps().features.texture_storage;
  require_texture_fits(driver.state(), surface);
  auto texture = std::make_unique<ExportedTexture>(driver.state());
  surface.name = texture->name();
  allocate_surface(driver.state(), surface);
  Export exported{
      .request = request, .name = surface.name, .owner = keep_in_pool(runner, std::move(texture))};

  const bool may_move = view.is_whole() && !view.contents->sharing.is_active() &&
                        view.contents->type.size == format.element().size;
  if (std::optional<Allocation> storage = may_move ? view_surface(driver, surface) : std::nullopt) {
    pin(runner, view, runner.pool().adopt(std::move(*storage)));
  } else {
    exported.copy = [&driver, surface, channels](Runner& with, const View& from) {
      store_surface(driver, with, surface, from, channels);
    };
  }
  return exported;
}

GLenum index_type(const ElementType& type) {
  const Scalar scalar = type.components[0].scalar;
  if (std::ranges::count(type.components, scalar, &Component::scalar) * size_of(scalar) == type.size) {
    switch (scalar) {
      case Scalar::kUint8:
        return GL_UNSIGNED_BYTE;
      case Scalar::kUint16:
        return GL_UNSIGNED_SHORT;
      case Scalar::kUint32:
      case Scalar::kInt32:  // What is not negative has the same bits.
        return GL_UNSIGNED_INT;
      default:
        break;
    }
  }
  throw ArgumentError(
      fmt::format("an index buffer holds uchar, ushort, uint or int, or vectors of one of them, not {}",
                  to_string(type)));
}

}  // namespace

VertexBuffer as_vertex_buffer(const AnyStream& stream) {
  return export_stream(stream, "as_vertex_buffer", [](GlDriver& driver, Runner& runner, const View& view) {
    return buffer_of(driver, runner, view, true, 1);
  });
}

IndexBuffer as_index_buffer(const AnyStream& stream) {
  const ElementType& element = stream.type();
  const GLenum type = index_type(element);
  const std::size_t count = stream.size() * element.components.size();
  if (count > std::numeric_limits<int>::max()) {
    throw ShapeError(
        fmt::format("{} indices are more than one draw can take; draw them view by view", count));
  }
  const VertexBuffer buffer =
      export_stream(stream, "as_index_buffer", [&](GlDriver& driver, Runner& runner, const View& view) {
        return buffer_of(driver, runner, view, false, size_of(element.components[0].scalar));
      });
  return {buffer.name, buffer.offset, static_cast<int>(count), type};
}

unsigned int as_texture(const AnyStream& stream, unsigned int target, Channels channels) {
  const std::vector<Component> chosen = texture_channels(stream.type(), channels);
  if (target == 0) {
    target = stream.shape().rank() > 2 ? GL_TEXTURE_3D : GL_TEXTURE_2D;
  }
  return export_stream(stream, "as_texture", [&](GlDriver& driver, Runner& runner, const View& view) {
    const Export::Request request{.box = view.box,
                                  .target = target,
                                  .first_channel = channels.first,
                                  .channels = static_cast<int>(chosen.size())};
    return current_export(runner, view, request,
                          [&] { return new_texture(driver, runner, view, stream.shape(), request, chosen); });
  });
}

}  // namespace runnel::gl
