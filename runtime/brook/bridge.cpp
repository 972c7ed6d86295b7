#include "runtime/brook/bridge.hpp"

#include <map>
#include <mutex>
#include <runnel/module.hpp>
#include <string>
#include <tuple>

#include "runtime/brook/runtime.hpp"

namespace runnel::bridge {
namespace {

static_assert(static_cast<int>(Scalar::kBool) == kBool && static_cast<int>(Scalar::kUnorm8) == kUnorm8);

/// Keyed by content, so that a plug-in that is loaded again finds its kernels.
struct CompiledModules {
  std::mutex mutex;
  std::map<std::tuple<std::string, Dialect, std::string>, runnel::Module> by_source;
};

const runnel::Kernel& compile_kernel(const Kernel& kernel) {
  const Module& source = *kernel.module;
  const auto dialect = parse_option<Dialect>(source.dialect);
  const std::tuple<std::string, Dialect, std::string> key(source.file, dialect, source.text);

  auto& modules = immortal<CompiledModules>();
  const std::lock_guard lock(modules.mutex);
  auto found = modules.by_source.find(key);
  if (found == modules.by_source.end()) {
    const auto shown_by_brcc = [](const std::string& /*warnings*/) {};
    const CompileOptions options{
        .name = source.file, .dialect = dialect, .warn = shown_by_brcc, .brook_rules = true};
    found = modules.by_source.emplace(key, compile(source.text, options)).first;
  }
  return found->second[kernel.name];
}

}  // namespace

Layout vector_layout(Number number, int width) {
  static constexpr auto kFields = [] {
    std::array<std::array<Field, 4>, kBool + 1> fields{};
    for (int kind = 0; kind <= kBool; ++kind) {
      for (int i = 0; i < 4; ++i) {
        fields[kind][i] = {static_cast<Number>(kind), i + 1, 0};
      }
    }
    return fields;
  }();
  return {&kFields.at(number).at(width - 1), 1, std::size_t{size_of(static_cast<Scalar>(number))} * width};
}

Extents extents(Int64 a) { return {1, {a}}; }
Extents extents(Int64 a, Int64 b) { return {2, {a, b}}; }
Extents extents(Int64 a, Int64 b, Int64 c) { return {3, {a, b, c}}; }
Extents extents(Int64 a, Int64 b, Int64 c, Int64 d) { return {4, {a, b, c, d}}; }

ElementType to_element_type(const Layout& layout) {
  ElementType type{.components = {}, .size = static_cast<std::uint32_t>(layout.size)};
  for (const Field& field : std::span(layout.fields, layout.field_count)) {
    const auto scalar = static_cast<Scalar>(field.number);
    for (int i = 0; i < field.width; ++i) {
      type.components.push_back({scalar, static_cast<std::uint32_t>(field.offset) + i * size_of(scalar)});
    }
  }
  return type;
}

Shape to_shape(const Extents& extents) {
  const std::int64_t sizes[] = {extents.sizes[0], extents.sizes[1], extents.sizes[2], extents.sizes[3]};
  return Shape(std::span(sizes, extents.rank));
}

const runnel::Kernel& compiled(Kernel& kernel) {
  const std::atomic_ref<const void*> slot(kernel.compiled);
  const void* known = slot.load(std::memory_order_acquire);
  if (known == nullptr) {
    known = &compile_kernel(kernel);
    slot.store(known, std::memory_order_release);
  }
  return *static_cast<const runnel::Kernel*>(known);
}

bool takes_stream(const Parameter& parameter, Target target) {
  return parameter.kind != ParameterKind::kConstant && parameter.kind != ParameterKind::kConstantArray &&
         (parameter.kind != ParameterKind::kReduce || target == kStream);
}

bool is_written(const Parameter& parameter) {
  return parameter.kind == ParameterKind::kOutput || parameter.kind == ParameterKind::kScatter ||
         parameter.kind == ParameterKind::kReduce;
}

CallArguments::CallArguments(const Signature& signature, Arguments addresses, Target target) {
  const std::size_t count = signature.parameters.size();
  many_.resize(count > few_.size() ? count : 0);
  arguments_ = {many_.empty() ? few_.data() : many_.data(), count};
  for (std::size_t i = 0; i < count; ++i) {
    const Parameter& parameter = signature.parameters[i];
    if (takes_stream(parameter, target)) {
      continue;
    }
    if (parameter.kind == ParameterKind::kReduce) {
      arguments_[i] = Argument::variable(parameter.type, const_cast<void*>(addresses[i]));
      continue;
    }
    std::size_t values = 1;
    for (const std::int64_t extent : parameter.extents) {
      values *= extent;
    }
    arguments_[i] = Argument::values(parameter.type, addresses[i], values);
  }
}

}  // namespace runnel::bridge
