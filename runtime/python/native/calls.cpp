// Calls of kernels and shaders. QuickCall takes streams and Python numbers as they are. For all else, Python
// first converts each argument to one of the forms that OwnedArgument takes.

#include <cmath>
#include <deque>
#include <limits>
#include <memory_resource>
#include <runnel/image.hpp>
#include <runnel/shader.hpp>
#include <runnel/sort.hpp>

#include "runtime/python/native/bindings.hpp"

namespace runnel::python {
namespace {

constexpr std::string_view kEdgeNames[] = {"clamp", "repeat", "mirror"};
constexpr std::size_t kQuickArgumentBytes = 2048;
constexpr std::int64_t kLargestExactFloat = std::int64_t{1} << std::numeric_limits<float>::digits;

bool is_in_range_of_float(double real) {
  using Limits = std::numeric_limits<float>;
  return real == 0 || (std::abs(real) >= Limits::min() && std::abs(real) <= Limits::max());
}

/// An argument that owns what it points to, and so must not move.
class OwnedArgument {
 public:
  /// `given` is a Handle, (Handle, ImageFormat), (ElementType, bytes), or None for a `vout`.
  OwnedArgument(nb::handle given, Operation& operation) {
    if (given.is_none()) {
      argument_ = {.stream = &stream_, .rebindable = &stream_};
    } else if (nb::isinstance<Handle>(given)) {
      stream_ = operation.use(nb::cast<const Handle&>(given));
      argument_ = {.stream = &stream_};
    } else if (nb::isinstance<Handle>(given[0])) {
      stream_ = operation.use(nb::cast<const Handle&>(given[0]));
      format_ = nb::cast<ImageFormat>(given[1]);
      argument_ = {.stream = &stream_, .format = &format_};
    } else {
      type_ = nb::cast<ElementType>(given[0]);
      bytes_ = bytes_of(nb::cast<nb::bytes>(given[1]));
      argument_ = Argument::values(type_, bytes_.data(), bytes_.size() / type_.size);
    }
  }
  OwnedArgument(const OwnedArgument&) = delete;
  OwnedArgument& operator=(const OwnedArgument&) = delete;

  [[nodiscard]] const Argument& argument() const { return argument_; }

 private:
  AnyStream stream_;
  ImageFormat format_;
  ElementType type_;
  std::string bytes_;
  Argument argument_;
};

struct OwnedArguments {
  OwnedArguments(const nb::list& given, Operation& operation) {
    for (const nb::handle value : given) {
      arguments.push_back(owned.emplace_back(value, operation).argument());
    }
  }

  std::deque<OwnedArgument> owned;
  std::vector<Argument> arguments;
};

/// Returns the streams that its `vout`s made.
std::vector<Handle> call_kernel(const Kernel& kernel, bool has_loops, const nb::list& given,
                                const std::optional<Handle>& mask, const std::optional<Handle>& written) {
  Operation operation;
  const auto call = std::make_shared<OwnedArguments>(given, operation);
  const Kernel masked = kernel.with({.mask = mask ? operation.use(*mask) : AnyStream(),
                                     .written = written ? operation.use(*written) : AnyStream()});
  if (has_loops) {
    operation.note_loops();
  }
  const auto work = [call, masked] { masked.call(call->arguments); };
  std::ranges::any_of(call->arguments, &Argument::rebindable) ? operation.run(work) : operation.record(work);

  std::vector<Handle> pushed;
  for (const Argument& argument : call->arguments) {
    if (argument.rebindable != nullptr) {
      pushed.push_back(operation.result(*argument.rebindable));
    }
  }
  return pushed;
}

void sort_by_kernel(const Handle& elements, const Kernel& key, const nb::list& given, bool descending) {
  Operation operation;
  const AnyStream& stream = operation.use(elements);
  const auto call = std::make_shared<OwnedArguments>(given, operation);
  operation.note_loops();
  operation.run([=] { sort_by_call(stream, key, call->arguments, {.descending = descending}); });
}

/// Each argument has a name, whether it is filtered, and its edge rule.
void call_shader(const Shader& shader, const std::vector<std::tuple<std::string, bool, std::string>>& names,
                 const nb::list& given) {
  Operation operation;
  const auto call = std::make_shared<OwnedArguments>(given, operation);
  std::vector<ShaderArgument> arguments;
  arguments.reserve(names.size());
  for (const auto& [name, is_linear, edge] : names) {
    arguments.emplace_back(name, call->arguments.at(arguments.size()),
                           ShaderSampling{is_linear, named<ShaderSampling::Edge>("edge", kEdgeNames, edge)});
  }
  operation.note_loops();
  operation.record([call, shader, arguments] { shader.call(arguments); });
}

/// The base of Python's kernels. It makes the usual call with no Python code, and passes any other to the
/// subclass's `_call(arguments, named)`.
class QuickCall {
 public:
  QuickCall(Kernel kernel, bool has_loops, bool is_masked, nb::handle stream_class, nb::handle float32_class)
      : kernel_(std::move(kernel)),
        has_loops_(has_loops),
        is_masked_(is_masked),
        stream_class_(stream_class),
        float32_class_(float32_class) {}

  /// Returns false, and does nothing, if an argument needs converting or the call may wait.
  [[nodiscard]] bool try_call(const nb::tuple& given) const {
    const std::vector<Parameter>& parameters = kernel_.signature().parameters;
    if (is_masked_ || given.size() != parameters.size()) {
      return false;
    }
    std::array<std::byte, kQuickArgumentBytes> room;
    std::pmr::monotonic_buffer_resource on_stack(room.data(), room.size());
    std::pmr::vector<Argument> arguments(parameters.size(), &on_stack);
    std::pmr::vector<Word> words(parameters.size(), &on_stack);
    Gate* gate = nullptr;
    Cost cost{.has_loops = has_loops_};
    for (std::size_t slot = 0; slot < parameters.size(); ++slot) {
      const nb::handle value = PyTuple_GET_ITEM(given.ptr(), slot);
      if (!value.type().is(stream_class_)) {
        if (!take_number(parameters[slot], value, words[slot], arguments[slot])) {
          return false;
        }
        continue;
      }
      const Handle& handle = *nb::inst_ptr<Handle>(nb::getattr(value, handle_name_));
      if (!binds_as_it_is(parameters[slot], handle)) {
        return false;
      }
      arguments[slot].stream = &handle.stream;
      gate = gate != nullptr ? gate : &handle.gate();
      cost.elements = std::max(cost.elements, static_cast<std::int64_t>(handle.stream.size()));
    }
    if (gate == nullptr || gate->calls_wait()) {
      return false;
    }
    gate->record(cost, [&] { kernel_.call(arguments); });
    return true;
  }

 private:
  union Word {
    float single;
    double real;
    std::int64_t whole;
  };

  static bool binds_as_it_is(const Parameter& parameter, const Handle& handle) {
    return !parameter.image && parameter.kind != ParameterKind::kVout && !handle.elements->is_shared() &&
           handle.stream.type() == parameter.type;
  }

  bool take_number(const Parameter& parameter, nb::handle value, Word& word, Argument& argument) const {
    const std::vector<Component>& wanted = parameter.type.components;
    if (parameter.kind != ParameterKind::kConstant || wanted.size() != 1) {
      return false;
    }
    if (PyLong_Check(value.ptr())) {
      int overflow = 0;
      word.whole = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
      argument = Argument::values(element_type<std::int64_t>(), &word.whole);
      const bool is_checked = wanted[0].scalar == Scalar::kInt32 || wanted[0].scalar == Scalar::kUint32;
      const bool is_exact = (wanted[0].scalar == Scalar::kFloat || wanted[0].scalar == Scalar::kDouble) &&
                            word.whole >= -kLargestExactFloat && word.whole <= kLargestExactFloat;
      return overflow == 0 && (is_checked || is_exact);
    }
    if (!PyFloat_Check(value.ptr()) && !value.type().is(float32_class_)) {
      return false;
    }
    const double real = PyFloat_AsDouble(value.ptr());
    if (wanted[0].scalar == Scalar::kDouble) {
      word.real = real;
    } else if (wanted[0].scalar == Scalar::kFloat && is_in_range_of_float(real)) {
      word.single = static_cast<float>(real);
    } else {
      return false;
    }
    argument = Argument::values(parameter.type, &word);
    return true;
  }

  Kernel kernel_;
  bool has_loops_;
  bool is_masked_;           ///< The masks are streams, which only Python holds.
  nb::handle stream_class_;  ///< These two last as long as their modules.
  nb::handle float32_class_;
  nb::object handle_name_ = nb::steal(PyUnicode_InternFromString("_handle"));
};

PyObject* call_from_python(PyObject* self, PyObject* arguments, PyObject* named) {
  try {
    const bool has_names = named != nullptr && PyDict_GET_SIZE(named) > 0;
    const auto given = nb::borrow<nb::tuple>(arguments);
    if (!has_names && nb::inst_ready(self) && nb::inst_ptr<QuickCall>(self)->try_call(given)) {
      Py_RETURN_NONE;
    }
    return nb::handle(self).attr("_call")(given, has_names ? nb::borrow(named) : nb::dict()).release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const Error& error) {
    raise_in_python(error);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

}  // namespace

void bind_calls(nb::module_& module) {
  // A slot, because a `__call__` method is looked up and dispatched at each call.
  static const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_from_python)}, {0, nullptr}};
  nb::class_<QuickCall>(module, "QuickCall", nb::type_slots(slots))
      .def(nb::init<Kernel, bool, bool, nb::handle, nb::handle>())
      .def("_try_call", &QuickCall::try_call);
  module.def("call_kernel", call_kernel);
  module.def("call_shader", call_shader);
  module.def("sort_by", sort_by_kernel);
}

}  // namespace runnel::python
