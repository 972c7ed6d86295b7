#include <runnel/shader.hpp>

#include "runtime/python/native/bindings.hpp"

namespace runnel::python {
namespace {

constexpr std::string_view kParameterKindNames[] = {
    "constant", "constant array", "input", "iterator", "gather", "output", "scatter", "reduce", "vout"};
static_assert(std::size(kParameterKindNames) == static_cast<std::size_t>(ParameterKind::kVout) + 1);

constexpr std::string_view kShaderParameterKindNames[] = {"uniform", "sampler", "image", "buffer", "output"};
constexpr std::string_view kStageNames[] = {"fragment", "compute"};

/// Calls `compile(options)` without the GIL. `given` has a key for each field of the options but `warn`.
template <typename Compile>
auto compiled_with(const nb::dict& given, const Compile& compile) {
  CompileOptions options{.name = nb::cast<std::string>(given["name"]),
                         .dialect = parse_option<Dialect>(nb::cast<std::string>(given["dialect"])),
                         .defines = nb::cast<std::vector<std::string>>(given["defines"]),
                         .include_dirs = nb::cast<std::vector<std::string>>(given["include_dirs"]),
                         .preamble = nb::cast<std::string>(given["preamble"]),
                         .checked = nb::cast<bool>(given["checked"]),
                         .warn = [](const std::string&) {},
                         .brook_rules = nb::cast<bool>(given["brook_rules"])};
  const nb::object resolver = given["resolver"];
  if (!resolver.is_none()) {
    options.resolver = [function = nb::handle(resolver)](const std::string& path) {
      const nb::gil_scoped_acquire gil;
      return nb::cast<std::optional<std::string>>(function(path));
    };
  }
  std::optional<decltype(compile(options))> result;
  without_gil([&] {
    const LibraryUse use;
    result = compile(options);
  });
  return *std::move(result);
}

nb::list parameters_of(const Kernel& kernel) {
  nb::list described;
  for (const Parameter& parameter : kernel.signature().parameters) {
    described.append(nb::make_tuple(parameter.name, kParameterKindNames[static_cast<int>(parameter.kind)],
                                    ElementType(parameter.type), parameter.type_name, parameter.rank,
                                    tuple_of(parameter.extents), parameter.image));
  }
  return described;
}

nb::list shader_parameters_of(const Shader& shader) {
  nb::list described;
  for (const ShaderParameter& parameter : shader.parameters()) {
    described.append(
        nb::make_tuple(parameter.name, kShaderParameterKindNames[static_cast<int>(parameter.kind)],
                       ElementType(parameter.type), parameter.type_name, parameter.rank, parameter.written));
  }
  return described;
}

Kernel with_options(const Kernel& kernel, std::string_view backend,
                    const std::optional<std::pair<Numbers, Numbers>>& region, bool resize, bool overwrites,
                    bool brook_rules) {
  LaunchOptions options{.backend = parse_option<Backend>(backend),
                        .brook_rules = brook_rules,
                        .overwrites = overwrites,
                        .resize = resize};
  if (region) {
    options.region = {axes_of(region->first), axes_of(region->second)};
  }
  return kernel.with(options);
}

void give_extern(Specialisation& values, std::string_view name, nb::handle value) {
  std::int64_t whole = 0;
  std::uint64_t large = 0;
  if (nb::isinstance<ElementType>(value)) {
    values.type(name, nb::cast<const ElementType&>(value));
  } else if (nb::isinstance<Kernel>(value)) {
    values.kernel(name, nb::cast<const Kernel&>(value));
  } else if (nb::isinstance<nb::float_>(value)) {
    values.constant(name, nb::cast<double>(value));
  } else if (nb::try_cast(value, whole)) {
    values.constant(name, whole);
  } else if (nb::try_cast(value, large)) {
    values.constant(name, large);
  } else {
    throw ArgumentError("the value of '" + std::string(name) + "' does not fit in 64 bits");
  }
}

Module specialise_module(const Module& self, const nb::dict& given) {
  Specialisation values;
  for (const auto [name, value] : given) {
    give_extern(values, nb::cast<std::string>(name), value);
  }
  Module result;
  without_gil([&] {
    const LibraryUse use;
    result = self.specialise(values);
  });
  return result;
}

void bind_modules(nb::module_& module) {
  nb::class_<Kernel>(module, "Kernel")
      .def_prop_ro("name", [](const Kernel& self) { return self.name(); })
      .def_prop_ro("declaration", [](const Kernel& self) { return to_string(self.signature()); })
      .def_prop_ro("parameters", parameters_of)
      .def("with_options", with_options);

  nb::class_<Module>(module, "Module")
      .def("kernel", [](const Module& self, std::string_view name) { return self[name]; })
      .def_prop_ro("kernels", [](const Module& self) { return self.kernels(); })
      .def_prop_ro("warnings", [](const Module& self) { return text_of(self.warnings()); })
      .def("specialise", specialise_module)
      .def("save", &Module::save)
      .def("to_bytes", [](const Module& self) {
        const std::string bytes = self.to_bytes();
        return nb::bytes(bytes.data(), bytes.size());
      });

  module.def("compile", [](std::string_view source, const nb::dict& given) {
    return compiled_with(given, [&](const CompileOptions& options) { return compile(source, options); });
  });
  module.def("compile_files", [](const std::vector<std::string>& paths, const nb::dict& given) {
    return compiled_with(given, [&](const CompileOptions& options) { return compile_files(paths, options); });
  });
  module.def("module_from_bytes", [](const nb::bytes& bytes) { return module_from_bytes(bytes_of(bytes)); });
  module.def("load_module", load_module);
}

void bind_shaders(nb::module_& module) {
  nb::class_<Shader>(module, "Shader")
      .def_prop_ro("name", [](const Shader& self) { return self.name(); })
      .def_prop_ro("stage", [](const Shader& self) { return kStageNames[static_cast<int>(self.stage())]; })
      .def_prop_ro("warnings", [](const Shader& self) { return text_of(self.warnings()); })
      .def_prop_ro("parameters", shader_parameters_of)
      .def("over", [](const Shader& self, const Numbers& shape) { return self.over(axes_of(shape)); });

  module.def("compile_shader", [](std::string_view stage, std::string_view source, const nb::dict& given) {
    return compiled_with(given, [&](const CompileOptions& options) {
      return compile_shader(named<ShaderStage>("stage", kStageNames, stage), source, options);
    });
  });
  module.def("compile_shader_file", [](const std::string& path, const nb::dict& given) {
    return compiled_with(given,
                         [&](const CompileOptions& options) { return compile_shader_file(path, options); });
  });
}

}  // namespace

void bind_programs(nb::module_& module) {
  bind_modules(module);
  bind_shaders(module);
}

}  // namespace runnel::python
