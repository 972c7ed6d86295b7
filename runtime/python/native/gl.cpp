#include <runnel/gl.hpp>

#include "runtime/python/native/bindings.hpp"

namespace runnel::python {
namespace {

template <typename Work>
auto in_context(Gate& gate, const Work& work) {
  decltype(work()) result{};
  gate.transfer([&] { result = work(); });
  return result;
}

template <typename Wrap>
Handle wrapped(const std::shared_ptr<Gate>& gate, const Wrap& wrap) {
  return Handle::of(gate, in_context(*gate, [&] { return wrap(gate->device()); }));
}

void bind_wrapping(nb::module_& module) {
  using Shared = const std::shared_ptr<Gate>&;
  module.def("wrap_buffer", [](Shared gate, const ElementType& type, unsigned int buffer,
                               const Numbers& shape, std::size_t offset, std::size_t stride) {
    return wrapped(gate, [&](const Device& device) {
      return gl::wrap_buffer(device, type, buffer, axes_of(shape), offset, stride);
    });
  });
  module.def("wrap_texture", [](Shared gate, const ElementType& type, unsigned int texture,
                                unsigned int target, int level, std::optional<int> layer) {
    return wrapped(gate, [&](const Device& device) {
      return gl::wrap_texture(device, type, texture, {target, level, layer});
    });
  });
  module.def("wrap_renderbuffer", [](Shared gate, const ElementType& type, unsigned int renderbuffer) {
    return wrapped(gate,
                   [&](const Device& device) { return gl::wrap_renderbuffer(device, type, renderbuffer); });
  });
  module.def("release", [](const Handle& self) { self.gate().enter([&] { gl::release(self.stream); }); });
  module.def("acquire", [](const Handle& self) { self.gate().enter([&] { gl::acquire(self.stream); }); });
}

void bind_drawing(nb::module_& module) {
  module.def("as_vertex_buffer", [](const Handle& self) {
    const gl::VertexBuffer buffer =
        in_context(self.gate(), [&] { return gl::as_vertex_buffer(self.stream); });
    return std::tuple(buffer.name, buffer.offset, buffer.stride);
  });
  module.def("as_index_buffer", [](const Handle& self) {
    const gl::IndexBuffer buffer = in_context(self.gate(), [&] { return gl::as_index_buffer(self.stream); });
    return std::tuple(buffer.name, buffer.offset, buffer.count, buffer.type);
  });
  module.def("as_texture", [](const Handle& self, unsigned int target, int first, int count) {
    return in_context(self.gate(), [&] { return gl::as_texture(self.stream, target, {first, count}); });
  });
}

}  // namespace

void bind_gl(nb::module_& module) {
  module.def("borrow_context", [](const nb::dict& given) {
    const DeviceOptions options = device_options(given);
    return open_gate(gl::borrow_context(options), options, true);
  });
  bind_wrapping(module);
  bind_drawing(module);
}

}  // namespace runnel::python
