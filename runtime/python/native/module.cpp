#include <runnel/io.hpp>

#include "runtime/python/native/bindings.hpp"

namespace runnel::python {
namespace {

template <typename Kind>
bool is_a(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

/// The class of runnel/_errors.py that stands for this one.
const char* python_name_of(const Error& error) {
  const std::pair<bool, const char*> narrowest_first[] = {
      {is_a<ShapeError>(error), "ShapeError"},           {is_a<ArgumentError>(error), "ArgumentError"},
      {is_a<DeviceLostError>(error), "DeviceLostError"}, {is_a<DeviceError>(error), "DeviceError"},
      {is_a<CompileError>(error), "CompileError"},       {is_a<LaunchError>(error), "LaunchError"},
      {is_a<io::FileError>(error), "FileError"},
  };
  for (const auto& [matches, name] : narrowest_first) {
    if (matches) {
      return name;
    }
  }
  return "Error";
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise_in_python(error);
  }
}

}  // namespace

void raise_in_python(const Error& error) {
  const nb::object exception = nb::module_::import_("runnel._errors")
                                   .attr("from_native")(python_name_of(error), text_of(error.what()));
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

int index_of_name(std::string_view what, Names names, std::string_view text) {
  if (const auto found = std::ranges::find(names, text); found != names.end()) {
    return static_cast<int>(found - names.begin());
  }
  std::string message = "unknown " + std::string(what) + " '" + std::string(text) + "'; use one of ";
  for (const std::string_view& name : names) {
    message.append(&name == names.data() ? "" : ", ").append(name);
  }
  throw ArgumentError(message);
}

nb::str text_of(std::string_view bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

}  // namespace runnel::python

NB_MODULE(_native, module) {
  using namespace runnel::python;
  nb::set_leak_warnings(false);  // What is alive at the exit is left to the system on purpose.
  nb::register_exception_translator(translate_error);
  watch_process(
      nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident")));
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(begin_exit));

  module.attr("VERSION") = runnel::version();
  for (const auto bind : {bind_types, bind_devices, bind_streams, bind_programs, bind_calls, bind_algorithms,
                          bind_fft, bind_measure, bind_gl, bind_files, bind_ranks}) {
    bind(module);
  }
}
