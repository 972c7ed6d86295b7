#pragma once

// The parts of the module `runnel._native`. It mirrors the C++ API; runnel/_native.pyi lists it, and the
// Python code above it adds NumPy's rules.

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <runnel/error.hpp>
#include <runnel/module.hpp>
#include <runnel/options.hpp>
#include <runnel/tune.hpp>
#include <span>
#include <string>
#include <string_view>

#include "runtime/python/native/handles.hpp"

namespace runnel::python {

void bind_types(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_streams(nb::module_& module);
void bind_programs(nb::module_& module);
void bind_calls(nb::module_& module);
void bind_algorithms(nb::module_& module);
void bind_fft(nb::module_& module);
void bind_measure(nb::module_& module);
void bind_gl(nb::module_& module);
void bind_files(nb::module_& module);
void bind_ranks(nb::module_& module);

/// Sets Python's error to the class of runnel/_errors.py that matches.
void raise_in_python(const Error& error);

/// The names of an enumeration's values, in their order.
using Names = std::span<const std::string_view>;

/// Throws ArgumentError, listing the names, unless `text` is one of them.
[[nodiscard]] int index_of_name(std::string_view what, Names names, std::string_view text);

template <typename Enum>
[[nodiscard]] Enum named(std::string_view what, Names names, std::string_view text) {
  return static_cast<Enum>(index_of_name(what, names, text));
}

/// Messages may quote bytes that are not UTF-8.
[[nodiscard]] nb::str text_of(std::string_view bytes);
[[nodiscard]] inline std::string bytes_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// From a dict whose keys are the fields' names. A missing key or None leaves a field unset.
[[nodiscard]] DeviceOptions device_options(const nb::dict& given);
[[nodiscard]] std::shared_ptr<Gate> open_gate(const Device& device, const DeviceOptions& options,
                                              bool is_borrowed);
[[nodiscard]] nb::dict describe(const Tuning& tuning);

}  // namespace runnel::python
