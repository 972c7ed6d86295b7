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

}  // namespace

void bind_files(nb::module_& module) {
  module.def("read_file", read_elements);
  module.def("save_file", save_elements);
}

}  // namespace runnel::python
