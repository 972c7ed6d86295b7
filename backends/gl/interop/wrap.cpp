// Streams over the application's buffers, textures and renderbuffers.

#include <fmt/format.h>

#include <limits>

#include "backends/gl/interop/shared_objects.hpp"
#include "backends/gl/interop/surface.hpp"

namespace runnel::gl {
namespace {

class BufferMirror final : public Mirror {
 public:
  BufferMirror(GlDriver& driver, Packing packing, const ByteRange& range)
      : driver_(driver), packing_(std::move(packing)), range_(range) {}

  void load(Runner& runner, const View& stream) override {
    unpack_range(driver_, runner, packing_, stream, live_range());
  }
  void store(Runner& runner, const View& stream) override {
    pack_range(driver_, runner, packing_, stream, live_range());
  }

 private:
  [[nodiscard]] const ByteRange& live_range() const {
    if (driver_.state().gl().IsBuffer(range_.buffer) == GL_FALSE) {
      throw DeviceError(fmt::format("buffer {} was deleted while a stream had it", range_.buffer));
    }
    return range_;
  }

  GlDriver& driver_;
  Packing packing_;
  ByteRange range_;
};

class SurfaceMirror final : public Mirror {
 public:
  SurfaceMirror(GlDriver& driver, const Surface& surface) : driver_(driver), surface_(surface) {}

  void load(Runner& runner, const View& stream) override { load_surface(driver_, runner, surface_, stream); }
  void store(Runner& runner, const View& stream) override {
    store_surface(driver_, runner, surface_, stream, stream.contents->type.components);
  }

 private:
  GlDriver& driver_;
  Surface surface_;
};

void require_buffer_holds(const State& state, const ByteRange& range) {
  const Functions& gl = state.gl();
  const auto refuse = [&](std::string_view why) {
    throw ArgumentError(fmt::format("buffer {} cannot hold the stream: {}", range.buffer, why));
  };
  if (gl.IsBuffer(range.buffer) == GL_FALSE) {
    refuse("the context has no buffer of that name");
  }
  gl.BindBuffer(GL_COPY_READ_BUFFER, range.buffer);
  const auto query = [&](GLenum name) {
    GLint64 value = 0;
    gl.GetBufferParameteri64v(GL_COPY_READ_BUFFER, name, &value);
    return value;
  };
  if (const GLint64 size = query(GL_BUFFER_SIZE); range.bytes > size - range.offset) {
    refuse(fmt::format("its elements span {} bytes from offset {}, and the buffer has {}", range.bytes,
                       range.offset, size));
  }
  if (query(GL_BUFFER_MAPPED) != GL_FALSE && (query(GL_BUFFER_ACCESS_FLAGS) & GL_MAP_PERSISTENT_BIT) == 0) {
    refuse("it is mapped; call glUnmapBuffer first");
  }
}

/// Lets passes work in `storage` if there is any, and otherwise on a copy that `mirror` keeps in step.
void attach_object(Runner& runner, Contents& contents, std::optional<Allocation> storage,
                   std::shared_ptr<Mirror> mirror) {
  if (storage) {
    contents.allocation = runner.pool().adopt(std::move(*storage));
    contents.sharing.pinned = true;
  } else {
    contents.sharing.mirror = std::move(mirror);
  }
}

/// As C++ spells it, which for unsigned normalised numbers is not as kernels do.
std::string host_name(const PixelFormat& format) {
  if (format.scalar != Scalar::kUnorm8 && format.scalar != Scalar::kUnorm16) {
    return to_string(format.element());
  }
  return fmt::format("unorm{}{}", 8 * size_of(format.scalar),
                     format.channels > 1 ? fmt::format("x{}", format.channels) : "");
}

AnyStream wrap_surface(const Device& device, std::string_view function, const ElementType& type,
                       const std::function<Surface(State&)>& describe) {
  return with_borrowed(device, function, Queue::kRun, [&](GlDriver& driver, Runner& runner) {
    const Surface surface = describe(driver.state());
    if (type != surface.format.element()) {
      throw ArgumentError(fmt::format("{} cannot be a stream of {}: its pixels are {}", surface.label(),
                                      to_string(type), host_name(surface.format)));
    }
    AnyStream stream = device.stream(type, surface.shape);
    Contents& contents = *detail::Access::state(stream).contents;
    std::optional<Allocation> storage = view_surface(driver, surface);
    if (!storage) {
      require_loadable(driver.state(), surface);
    }
    attach_object(runner, contents, std::move(storage), std::make_shared<SurfaceMirror>(driver, surface));
    SharedObjects& shared = SharedObjects::of(contents);
    if (surface.target != GL_RENDERBUFFER) {
      shared.wrapped_name = driver.state().names.avoid_name(GL_TEXTURE, surface.name);
    }
    shared.find_wrapped = [&driver, surface, describe] {
      if (describe(driver.state()) != surface) {
        throw ArgumentError(surface.label() +
                            " has changed its size or format since it was wrapped; wrap it again");
      }
      return view_surface(driver, surface);
    };
    order_shader_writes(driver.state());
    return stream;
  });
}

}  // namespace

AnyStream wrap_buffer(const Device& device, const ElementType& type, unsigned int buffer, const Shape& shape,
                      std::size_t offset, std::size_t stride) {
  AnyStream stream = device.stream(type, shape);
  Contents& contents = *detail::Access::state(stream).contents;
  stride = stride != 0 ? stride : type.size;
  if (stride < type.size || stride > std::numeric_limits<int>::max() ||
      offset > std::numeric_limits<std::int64_t>::max()) {
    throw ArgumentError(fmt::format("elements of {} bytes cannot lie {} bytes apart from offset {}",
                                    type.size, stride, offset));
  }
  const Packing packing = Packing::strided(type, static_cast<std::int64_t>(stride));
  const ByteRange range{buffer, static_cast<std::int64_t>(offset),
                        stream.size() > 0 ? packing.bytes(contents.extents) : 0};
  with_borrowed(device, "wrap_buffer", Queue::kRun, [&](GlDriver& driver, Runner& runner) {
    const std::optional<Layout> layout = stream.size() > 0 && stride == type.size
                                             ? linear_layout(driver, contents, packing.stride, false)
                                             : std::nullopt;
    const auto find = [&driver, layout, range] {
      require_buffer_holds(driver.state(), range);
      return layout ? view_buffer(driver, *layout, range) : std::nullopt;
    };
    std::optional<Allocation> storage = find();
    if (stream.size() > 0) {
      attach_object(runner, contents, std::move(storage),
                    std::make_shared<BufferMirror>(driver, packing, range));
    }
    if (contents.sharing.mirror && range.bytes / packing.unit > kMaxElements) {
      throw ShapeError(fmt::format(
          "with this offset, stride and element, a stream can span at most {} bytes of a buffer, not {}",
          kMaxElements * packing.unit, range.bytes));
    }
    SharedObjects& shared = SharedObjects::of(contents);
    shared.wrapped_name = driver.state().names.avoid_name(GL_BUFFER, buffer);
    shared.find_wrapped = find;
    shared.home = {buffer, offset, static_cast<int>(stride)};
    order_shader_writes(driver.state());
  });
  return stream;
}

AnyStream wrap_texture(const Device& device, const ElementType& type, unsigned int texture,
                       const TexturePart& part) {
  return wrap_surface(device, "wrap_texture", type,
                      [texture, part](State& state) { return describe_texture(state, texture, part); });
}

AnyStream wrap_renderbuffer(const Device& device, const ElementType& type, unsigned int renderbuffer) {
  return wrap_surface(device, "wrap_renderbuffer", type,
                      [renderbuffer](State& state) { return describe_renderbuffer(state, renderbuffer); });
}

}  // namespace runnel::gl
