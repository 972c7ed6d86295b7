#include <runnel/measure.hpp>

#include "runtime/python/native/bindings.hpp"

namespace runnel::python {
namespace {

/// Calls a Python function from code that has released the GIL.
std::function<void()> calling_back(Gate& gate, nb::handle function) {
  return [&gate, function] {
    const nb::gil_scoped_acquire gil;
    function();
    gate.forget_backlog();
  };
}

/// Runs `work` with each of the gates conducting, and the GIL released once.
void conduct_all(std::span<Gate* const> gates, const std::function<void()>& work) {
  gates.front()->conduct([&] {
    if (gates.size() == 1) {
      return work();
    }
    const nb::gil_scoped_acquire gil;
    conduct_all(gates.subspan(1), work);
  });
}

std::vector<Timing> measure_functions(const std::vector<Gate*>& gates, const nb::list& functions,
                                      double max_seconds, int min_rounds, int max_rounds) {
  std::vector<Contender> contenders;
  contenders.reserve(gates.size());
  for (Gate* gate : gates) {
    contenders.push_back({calling_back(*gate, functions[contenders.size()]), gate->device()});
  }
  std::vector<Timing> timings;
  if (!gates.empty()) {
    conduct_all(gates, [&] { timings = measure(contenders, {max_seconds, min_rounds, max_rounds}); });
  }
  return timings;
}

nb::dict tune_function(Gate& gate, nb::handle function, double max_seconds, bool save) {
  Tuning tuning;
  gate.conduct([&] { tuning = tune(gate.device(), calling_back(gate, function), {max_seconds, save}); });
  return describe(tuning);
}

}  // namespace

nb::dict describe(const Tuning& tuning) {
  nb::list kernels;
  for (const TunedKernel& kernel : tuning.kernels) {
    kernels.append(nb::make_tuple(kernel.name, kernel.elements, kernel.schedule));
  }
  nb::dict described;
  described["kernels"] = nb::tuple(kernels);
  described["default_seconds"] = tuning.default_seconds;
  described["tuned_seconds"] = tuning.tuned_seconds;
  described["trials"] = tuning.trials;
  described["complete"] = tuning.complete;
  described["file"] = text_of(tuning.file);
  return described;
}

void bind_measure(nb::module_& module) {
  nb::class_<Timing>(module, "Timing")
      .def_ro("median", &Timing::median)
      .def_ro("best", &Timing::best)
      .def_ro("spread", &Timing::spread)
      .def_ro("first", &Timing::first)
      .def_ro("samples", &Timing::samples)
      .def("clearly_faster", clearly_faster);
  module.def("measure", measure_functions);
  module.def("tune", tune_function);
}

}  // namespace runnel::python
