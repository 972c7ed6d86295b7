#include <runnel/bits.hpp>
#include <runnel/image.hpp>
#include <runnel/library_support.hpp>
#include <runnel/mapping.hpp>
#include <runnel/overlap.hpp>

#include "runtime/python/native/bindings.hpp"
#include "runtime/python/native/host_array.hpp"

namespace runnel::python {
namespace {

/// While one lives, Python can see the memory of a stream.
class Lease {
 public:
  explicit Lease(const Handle& handle) : elements_(handle.elements) {
    Elements& elements = *elements_;
    Gate& gate = *elements.gate;
    gate.transfer([&] {
      const DeviceLock lock(gate.device());  // A mapping would make other threads' calls fail.
      if (elements.memory.data == nullptr) {
        elements.memory = pin_to_host(elements.whole);
      } else {
        (void)map_read(elements.whole);
      }
    });
    elements.publish();
    ++elements.leases;
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { --elements_->leases; }

  /// NumPy's description of the whole stream's bytes.
  [[nodiscard]] nb::dict array_interface() const {
    const AnyStream& whole = elements_->whole;
    nb::dict described;
    described["version"] = 3;
    described["typestr"] = "|u1";
    described["shape"] = nb::make_tuple(whole.size() * whole.type().size);
    described["data"] = nb::make_tuple(reinterpret_cast<std::uintptr_t>(elements_->memory.data),
                                       whole.access() == AccessMode::kRead);
    return described;
  }

 private:
  std::shared_ptr<Elements> elements_;
};

/// The position of a view's first element in its whole stream, in C order.
std::int64_t first_position(const Handle& self) {
  const Shape& extents = self.elements->whole.shape();
  std::int64_t position = 0;
  for (int axis = 0; axis < extents.rank(); ++axis) {
    position = position * extents[axis] + self.stream.origin()[axis];
  }
  return position;
}

/// A stream that no launch uses yet need not wait for any, so fusion can go on across its upload.
void upload_array(const Handle& self, nb::handle array, bool is_new) {
  const HostArray source(array, self.stream.type(), self.stream.shape(), false);
  const auto upload = [&] { self.stream.upload_bytes(source.data(), source.strides()); };
  is_new ? self.gate().enter(upload) : self.gate().transfer(upload);
  if (self.elements->is_shared()) {
    self.gate().finish();
  }
}

EventHandle start_upload(const Handle& self, nb::handle array) {
  const HostArray source(array, self.stream.type(), self.stream.shape(), false);
  Event event;
  self.gate().flush();
  self.gate().enter([&] { event = self.stream.upload_bytes_async(source.data(), source.strides()); });
  if (self.elements->is_shared()) {
    self.gate().finish();
  }
  return {self.elements->gate, event};
}

void download_array(const Handle& self, nb::handle array) {
  const HostArray target(array, self.stream.type(), self.stream.shape(), true);
  self.gate().transfer([&] { self.stream.download_bytes(target.data(), target.strides()); });
  self.gate().forget_backlog();
}

/// The element of a stream that holds one float or one double, and otherwise nothing.
std::optional<double> download_float(const Handle& self) {
  const ElementType& type = self.stream.type();
  const bool is_single = type == element_type<float>();
  if (self.stream.size() != 1 || !(is_single || type == element_type<double>())) {
    return std::nullopt;
  }
  float single = 0;
  double real = 0;
  self.gate().transfer([&] { self.stream.download_bytes(is_single ? static_cast<void*>(&single) : &real); });
  self.gate().forget_backlog();
  return is_single ? single : real;
}

EventHandle start_download(const Handle& self, const nb::object& array) {
  const HostArray target(array, self.stream.type(), self.stream.shape(), true);
  Event event;
  self.gate().flush();
  self.gate().enter([&] {
    event = self.stream.download_bytes_async(target.data(), target.strides());
    if (self.elements->is_shared()) {
      event.wait();
    }
  });
  return {self.elements->gate, event, array};
}

void fill_stream(const Handle& self, const nb::bytes& element) {
  if (element.size() != self.stream.type().size) {
    throw ArgumentError("the value is not one element of " + to_string(self.stream.type()));
  }
  Operation operation;
  operation.record(
      [stream = operation.use(self), bytes = bytes_of(element)] { stream.fill_bytes(bytes.data()); });
}

/// Between two devices the copy waits for the source.
template <typename Copy>
void copy_between(const Handle& target, const Handle& source, const Copy& copy) {
  Operation operation;
  operation.use(target);
  operation.use(source);
  const auto work = [copy, to = target.stream, from = source.stream] { copy(to, from); };
  if (&target.gate() == &source.gate()) {
    return operation.record(work);
  }
  source.gate().drain_if_long();
  operation.run(work);
}

template <typename Colour>
void fill_image(const Handle& self, const ImageFormat& format,
                const std::array<decltype(Colour::x), 4>& colour) {
  Operation operation;
  operation.record([image = Image(operation.use(self), format), colour] {
    image.fill(Colour{colour[0], colour[1], colour[2], colour[3]});
  });
}

void bind_views(nb::class_<Handle>& handle) {
  handle
      .def("view",
           [](const Handle& self, const Numbers& begin, const Numbers& end, const Numbers& steps) {
             return Handle{self.elements, self.stream.view(axes_of(begin), axes_of(end), axes_of(steps))};
           })
      .def("permuted",
           [](const Handle& self, const Numbers& order) {
             return Handle{self.elements, self.stream.permuted(axes_of(order))};
           })
      .def("reshaped",
           [](const Handle& self, const Numbers& shape) {
             return Handle{self.elements, self.stream.reshaped(axes_of(shape))};
           })
      .def("read_only",
           [](const Handle& self) {
             return Handle{self.elements, self.stream.read_only()};
           })
      .def("overlaps",
           [](const Handle& self, const Handle& other) { return overlap(self.stream, other.stream); })
      .def_prop_ro("first_position", first_position);
}

void bind_pixels(nb::class_<Handle>& handle) {
  handle
      .def("require_pixels",
           [](const Handle& self, const ImageFormat& format) { (void)Image(self.stream, format); })
      .def("fill_floats", fill_image<float4>)
      .def("fill_ints", fill_image<int4>)
      .def("fill_uints", fill_image<uint4>)
      .def("copy_pixels", [](const Handle& self, const ImageFormat& format, const Handle& source,
                             const ImageFormat& source_format) {
        copy_between(self, source, [format, source_format](const AnyStream& to, const AnyStream& from) {
          Image(to, format).copy_from(Image(from, source_format));
        });
      });
}

}  // namespace

void bind_streams(nb::module_& module) {
  nb::class_<Handle> handle(module, "Handle");
  handle.def_prop_ro("shape", [](const Handle& self) { return tuple_of(self.stream.shape()); })
      .def_prop_ro("is_writable",
                   [](const Handle& self) { return self.stream.access() != AccessMode::kRead; })
      .def_prop_ro("is_shared", [](const Handle& self) { return self.elements->is_shared(); })
      .def("upload", upload_array)
      .def("upload_async", start_upload)
      .def("download", download_array)
      .def("download_float", download_float)
      .def("download_async", start_download)
      .def("fill", fill_stream)
      .def("copy_from",
           [](const Handle& self, const Handle& source) {
             copy_between(self, source,
                          [](const AnyStream& to, const AnyStream& from) { to.copy_from(from); });
           })
      .def("copy_bits_from",
           [](const Handle& self, const Handle& source) {
             copy_between(self, source,
                          [](const AnyStream& to, const AnyStream& from) { copy_bits(from, to); });
           })
      .def("recover", [](const Handle& self) {
        bool is_whole = false;
        self.gate().transfer([&] { is_whole = self.stream.recover(); });
        return is_whole;
      });
  bind_views(handle);
  bind_pixels(handle);

  nb::class_<Lease>(module, "Lease")
      .def(nb::init<const Handle&>())
      .def_prop_ro("__array_interface__", &Lease::array_interface);
}

}  // namespace runnel::python
