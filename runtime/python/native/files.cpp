#include <limits>
#include <runnel/io.hpp>

#include "runtime/python/native/bindings.hpp"

namespace runnel::python {
namespace {

using Notes = std::vector<std::string>;

/// Returns the type, the shape and the bytes of the file's elements, and the notes of what was lost.
nb::tuple read_elements(const std::string& path) {
  Notes notes;
  io::Array array;
  without_gil(
      [&] { array = io::read(path, {.note = [&](const std::string& note) { notes.push_back(note); }}); });
  return nb::make_tuple(array.type, tuple_of(array.shape), nb::bytes(array.bytes.data(), array.bytes.size()),
                        notes);
}

Notes save_elements(const std::string& path, const Handle& handle, int bits) {
  Notes notes;
  handle.gate().transfer([&] {
    io::save(path, handle.stream,
             {.bits = bits, .note = [&](const std::string& note) { notes.push_back(note); }});
  });
  return notes;
}

/// Each rank reads its own share of a `.npy` file.
Handle load_array(const std::shared_ptr<Gate>& gate, const std::string& path, const ElementType& type) {
  AnyStream stream;
  gate->transfer([&] {
    stream =
        io::load(gate->device(), path, {.type = type, .max_bytes = std::numeric_limits<std::int64_t>::max()});
  });
  return Handle::of(gate, stream);
}

void save_array(const std::string& path, const Handle& handle, bool is_complex,
                const std::vector<std::string>& names) {
  handle.gate().transfer([&] { io::save(path, handle.stream, {.complex = is_complex, .names = names}); });
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("read_file", read_elements);
  module.def("save_file", save_elements);
  module.def("load_array", load_array);
  module.def("save_array", save_array);
}

}  // namespace runnel::python
