#include <cstdlib>
#include <runnel/capabilities.hpp>
#include <runnel/indexing.hpp>
#include <runnel/mapping.hpp>

#include "runtime/python/native/bindings.hpp"
#include "runtime/python/native/host_array.hpp"

namespace runnel::python {
namespace {

template <typename T>
void take_option(const nb::dict& given, const char* name, std::optional<T>& option) {
  if (!given.contains(name) || given[name].is_none()) {
    return;
  }
  if constexpr (std::is_enum_v<T>) {
    option = parse_option<T>(nb::cast<std::string>(given[name]));
  } else {
    option = nb::cast<T>(given[name]);
  }
}

template <typename Option>
nb::tuple spellings_of(const std::vector<Option>& options) {
  nb::list names;
  for (const Option option : options) {
    names.append(to_string(option));
  }
  return nb::tuple(names);
}

nb::dict describe_device(const DeviceInfo& info) {
  nb::dict features;
  for (const Feature& feature : info.features) {
    features[feature.name.c_str()] = text_of(feature.missing);
  }
  nb::dict described;
  described["index"] = info.index;
  described["name"] = text_of(info.name);
  described["driver"] = text_of(info.driver);
  described["api"] = info.api;
  described["software"] = info.software;
  described["unavailable"] = text_of(info.unavailable);
  described["backends"] = spellings_of(info.backends);
  described["storages"] = spellings_of(info.storages);
  described["features"] = features;
  described["limits"] = nb::module_::import_("builtins").attr("dict")(info.limits);
  described["quirks"] = nb::tuple(nb::cast(info.quirks));
  return described;
}

std::shared_ptr<Gate> open_device(const nb::dict& given) {
  const DeviceOptions options = device_options(given);
  std::optional<Device> device;
  without_gil([&] {
    const LibraryUse use;
    device = Device::open(options);
  });
  return open_gate(*device, options, false);
}

nb::list list_devices(const nb::dict& given) {
  const DeviceOptions options = device_options(given);
  std::vector<DeviceInfo> infos;
  without_gil([&] {
    const LibraryUse use;
    infos = Device::list(options);
  });
  nb::list described;
  for (const DeviceInfo& info : infos) {
    described.append(describe_device(info));
  }
  return described;
}

template <typename Make>
Handle made_on(const std::shared_ptr<Gate>& gate, const Make& make) {
  AnyStream stream;
  gate->enter([&] { stream = make(gate->device()); });
  return Handle::of(gate, stream);
}

Handle stream_over_array(const std::shared_ptr<Gate>& gate, const ElementType& type, const Numbers& extents,
                         const nb::object& array, bool is_writable) {
  const Shape shape = axes_of(extents);
  const HostArray memory(array, type, shape, is_writable);
  if (!memory.is_dense()) {
    throw ShapeError("a stream can only lie over a dense array");
  }
  Handle handle = made_on(gate, [&](const Device& device) {
    return is_writable ? stream_over(device, type, shape, memory.data())
                       : stream_over(device, type, shape, static_cast<const void*>(memory.data()));
  });
  handle.elements->memory.data = static_cast<std::byte*>(memory.data());
  handle.elements->array = array;
  handle.elements->publish();
  return handle;
}

/// The whole stream of such elements whose memory holds the address, and where that memory starts.
std::optional<std::pair<Handle, std::uintptr_t>> stream_at(const Gate& gate, const ElementType& type,
                                                           std::uintptr_t address) {
  const std::shared_ptr<Elements> found = Elements::at(gate, address);
  if (!found || found->whole.type() != type) {
    return std::nullopt;
  }
  return std::pair(Handle{found, found->whole}, found->address());
}

EventHandle mark_event(const std::shared_ptr<Gate>& gate, bool is_timed) {
  const auto event = std::make_shared<Event>();
  gate->wait([event, is_timed, device = gate->device()] {
    *event = is_timed ? device.timed_event() : device.event();
  });
  return {gate, *event};
}

void bind_events(nb::module_& module) {
  nb::class_<EventHandle>(module, "Event")
      .def("ready",
           [](const EventHandle& self) {
             bool is_ready = false;
             self.gate->enter([&] { is_ready = self.event->ready(); });
             return is_ready;
           })
      .def("wait", [](const EventHandle& self) { self.gate->wait([event = self.event] { event->wait(); }); })
      .def("seconds_since", [](const EventHandle& self, const EventHandle& start) {
        const auto seconds = std::make_shared<double>();
        self.gate->wait(
            [seconds, end = self.event, begin = start.event] { *seconds = end->seconds_since(*begin); });
        return *seconds;
      });
}

}  // namespace

DeviceOptions device_options(const nb::dict& given) {
  DeviceOptions options;
  take_option(given, "backend", options.backend);
  take_option(given, "device", options.device);
  take_option(given, "api", options.api);
  take_option(given, "storage", options.storage);
  take_option(given, "shaders", options.shaders);
  take_option(given, "packing", options.packing);
  take_option(given, "fusion", options.fusion);
  take_option(given, "limits", options.limits);
  take_option(given, "cache_dir", options.cache_dir);
  take_option(given, "check", options.check);
  return options;
}

std::shared_ptr<Gate> open_gate(const Device& device, const DeviceOptions& options, bool is_borrowed) {
  const char* const variable = std::getenv("RUNNEL_CHECK");
  const bool checks = options.check.value_or(variable != nullptr && std::string_view(variable) == "1");
  return std::make_shared<Gate>(device, is_borrowed, checks);
}

void bind_devices(nb::module_& module) {
  using Shared = const std::shared_ptr<Gate>&;
  bind_events(module);
  module.def("open_device", open_device);
  module.def("list_devices", list_devices);

  nb::class_<Gate>(module, "Device")
      .def_prop_ro("info", [](const Gate& self) { return describe_device(self.device().info()); })
      .def_prop_ro("backend", [](const Gate& self) { return to_string(self.device().backend()); })
      .def_prop_ro("has_host_memory",
                   [](const Gate& self) { return capabilities(self.device()).host_memory; })
      .def_prop_ro("calls", &Gate::calls)
      .def("flush", &Gate::flush)
      .def("finish", &Gate::finish)
      .def("event", mark_event)
      .def("stream_over", stream_over_array)
      .def("stream_at", stream_at)
      .def("stream",
           [](Shared self, const ElementType& type, const Numbers& shape) {
             return made_on(self, [&](const Device& device) { return device.stream(type, axes_of(shape)); });
           })
      .def("iota",
           [](Shared self, const Numbers& shape) {
             return made_on(self, [&](const Device& device) { return iota(device, axes_of(shape)); });
           })
      .def("iterator", [](Shared self, const Numbers& shape, const std::vector<float>& begin,
                          const std::vector<float>& end) {
        return made_on(self,
                       [&](const Device& device) { return device.iterator(axes_of(shape), begin, end); });
      });
}

}  // namespace runnel::python
