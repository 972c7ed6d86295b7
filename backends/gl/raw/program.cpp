#include "backends/gl/raw/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/gl/objects/slab.hpp"
#include "runtime/backend/memory_retry.hpp"
#include "runtime/execute/device_state.hpp"
#include "runtime/ir/recipes/number_formats.hpp"
#include "runtime/support/cache.hpp"

namespace runnel::gl {
namespace {

const StageLimits& stage_limits(const Capabilities& caps, Stage stage) {
  return stage == Stage::kFragment ? caps.limits.fragment : caps.limits.compute;
}

void require_within_limits(const Capabilities& caps, const RawShader& shader) {
  const RawInterface& interface = shader.interface;
  const bool computes = shader.source.stage == Stage::kCompute;
  if (computes && !caps.features.compute) {
    throw DeviceError("compute shaders need OpenGL 4.3 or OpenGL ES 3.1");
  }
  const auto require = [](std::int64_t needed, std::int64_t most, std::string_view what) {
    if (needed > most) {
      throw DeviceError(
          fmt::format("it needs {} {}, and the device has {} in this stage", needed, what, most));
    }
  };
  const StageLimits& limits = stage_limits(caps, shader.source.stage);
  require(interface.samplers, limits.samplers, "samplers");
  require(interface.images, limits.images, "images");
  require(interface.storage_blocks, limits.storage_blocks, "storage blocks");
  require(interface.outputs, caps.limits.draw_buffers, "outputs");
  if (computes) {
    const auto [x, y, z] = interface.group_size;
    require(std::int64_t{x} * y * z, caps.limits.group_invocations, "invocations in a work group");
  }
}

shader::LoopGuard choose_guard(GlDriver& driver, const RawShader& shader) {
  const RawInterface& interface = shader.interface;
  require_within_limits(driver.caps(), shader);
  if (!interface.has_loops || !driver.loop_cap()) {
    return shader::LoopGuard::kNone;
  }
  if (interface.storage_blocks < stage_limits(driver.caps(), shader.source.stage).storage_blocks) {
    return shader::LoopGuard::kFlag;
  }
  if (interface.stores()) {
    throw DeviceError(
        "this driver cuts long loops short, and no storage block is left over to detect that; use one fewer");
  }
  return shader::LoopGuard::kProbe;
}

/// For a handler of `error`. A lost or full device is not the shader's fault, and callers go by its type.
void rethrow_device_fault(const DeviceError& error) {
  if (dynamic_cast<const DeviceLostError*>(&error) != nullptr ||
      dynamic_cast<const OutOfMemoryError*>(&error) != nullptr) {
    throw;
  }
}

template <typename Number>
std::vector<Number> as_numbers(std::span<const std::uint64_t> bits) {
  using Bits = std::conditional_t<sizeof(Number) == sizeof(std::uint64_t), std::uint64_t, std::uint32_t>;
  std::vector<Number> numbers(bits.size());
  std::ranges::transform(bits, numbers.begin(),
                         [](std::uint64_t each) { return std::bit_cast<Number>(static_cast<Bits>(each)); });
  return numbers;
}

void set_uniform(const Functions& gl, GLint location, const RawParameter& uniform,
                 std::span<const std::uint64_t> bits) {
  const Scalar scalar = uniform.type.components[0].scalar;
  const auto count = static_cast<GLsizei>(uniform.length);
  const std::size_t rows = uniform.type.components.size() / uniform.columns;
  const std::size_t matrix = (uniform.columns - 2) * std::size_t{3} + rows - 2;
  if (uniform.columns > 1 && scalar == Scalar::kDouble) {
    std::array{gl.UniformMatrix2dv,   gl.UniformMatrix2x3dv, gl.UniformMatrix2x4dv,
               gl.UniformMatrix3x2dv, gl.UniformMatrix3dv,   gl.UniformMatrix3x4dv,
               gl.UniformMatrix4x2dv, gl.UniformMatrix4x3dv, gl.UniformMatrix4dv}[matrix](
        location, count, GL_FALSE, as_numbers<double>(bits).data());
  } else if (uniform.columns > 1) {
    std::array{gl.UniformMatrix2fv,   gl.UniformMatrix2x3fv, gl.UniformMatrix2x4fv,
               gl.UniformMatrix3x2fv, gl.UniformMatrix3fv,   gl.UniformMatrix3x4fv,
               gl.UniformMatrix4x2fv, gl.UniformMatrix4x3fv, gl.UniformMatrix4fv}[matrix](
        location, count, GL_FALSE, as_numbers<float>(bits).data());
  } else if (scalar == Scalar::kDouble) {
    std::array{gl.Uniform1dv, gl.Uniform2dv, gl.Uniform3dv, gl.Uniform4dv}[rows - 1](
        location, count, as_numbers<double>(bits).data());
  } else if (scalar == Scalar::kFloat) {
    std::array{gl.Uniform1fv, gl.Uniform2fv, gl.Uniform3fv, gl.Uniform4fv}[rows - 1](
        location, count, as_numbers<float>(bits).data());
  } else if (scalar == Scalar::kUint32) {
    std::array{gl.Uniform1uiv, gl.Uniform2uiv, gl.Uniform3uiv, gl.Uniform4uiv}[rows - 1](
        location, count, as_numbers<GLuint>(bits).data());
  } else {
    std::array{gl.Uniform1iv, gl.Uniform2iv, gl.Uniform3iv, gl.Uniform4iv}[rows - 1](
        location, count, as_numbers<GLint>(bits).data());
  }
}

}  // namespace

RawShader::RawShader(RawSource read)
    : source(std::move(read)),
      interface(reflect(source)),
      parameters(interface.parameters.begin(), interface.parameters.end()) {
  for (const char digit : content_key({source.extensions, source.body})) {
    key.add(digit);
  }
  key.add(source.stage);
  auto kernel = std::make_shared<PassKernel>(ir::Kernel{.signature = {.name = source.name}});
  kernel->has_side_effects = true;
  for (std::size_t at = 0; at < parameters.size(); ++at) {
    if (const RawParameter& parameter = interface.parameters[at]; parameter.is_stream() && parameter.used) {
      const bool overwritten = parameter.kind == ShaderParameter::Kind::kOutput && !interface.discards;
      streams.push_back(at);
      declare(kernel->code, parameter.name,
              overwritten         ? ParameterKind::kOutput
              : parameter.written ? ParameterKind::kScatter
                                  : ParameterKind::kGather,
              parameter.type);
    }
  }
  stand_in = std::move(kernel);
}

GlDriver& RawShader::ready_on(const std::shared_ptr<detail::DeviceState>& device) const {
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(devices_, [](const auto& known) { return known.first.expired(); });
    for (const auto& [known, driver] : devices_) {
      if (!known.owner_before(device) && !device.owner_before(known)) {
        return *driver;
      }
    }
  }
  GlDriver* ready = device->with_driver_only([&](Driver& any) {
    auto* driver = dynamic_cast<GlDriver*>(&any);
    if (driver == nullptr) {
      throw DeviceError(
          fmt::format("shader '{}' needs a GL device, and its streams are on {}; open one with the fragment "
                      "or compute backend",
                      source.name, device->info().name));
    }
    observed(
        device->observers(),
        {.kind = Activity::Kind::kCompile,
         .name = source.name,
         .backend = source.stage == Stage::kFragment ? Backend::kFragment : Backend::kCompute},
        [&] { with_memory_retry(device->runner().pool(), [&] { return RawProgram::of(*driver, *this); }); });
    return driver;
  });
  const std::lock_guard lock(mutex_);
  devices_.emplace_back(device, ready);
  return *ready;
}

std::shared_ptr<RawProgram> RawProgram::of(GlDriver& driver, const RawShader& shader) {
  try {
    return driver.raw_programs().get(shader.key,
                                     [&] { return std::make_shared<RawProgram>(driver, shader); });
  } catch (const DeviceError& error) {
    rethrow_device_fault(error);
    throw DeviceError(
        fmt::format("shader '{}' cannot run on {}: {}", shader.source.name, driver.info().api, error.what()));
  }
}

RawProgram::RawProgram(GlDriver& driver, const RawShader& shader)
    : driver_(driver), guard_(choose_guard(driver, shader)) {
  const RawInterface& interface = shader.interface;
  const Functions& gl = driver.state().gl();
  const Shaders form = driver.settings().shaders;
  const DeviceText text = write_for_device(shader.source, interface, driver.caps(), form, guard_);
  try {
    program_ = std::make_unique<LinkedProgram>(driver.state(), shader.source.stage, text.head + text.body,
                                               form, text.vertex);
  } catch (const DeviceError& error) {
    rethrow_device_fault(error);
    throw DeviceError(shader.source.locate(error.what(), text.head));
  }

  const bool binds_here = !driver.caps().features.explicit_layouts;
  const auto location = [&](const std::string& name, int in_spirv) {
    return form == Shaders::kSpirv ? program_->surviving_location(in_spirv)
                                   : program_->uniform_location(device_name(interface, name).c_str());
  };
  program_->use();
  for (const RawParameter& parameter : interface.parameters) {
    const bool plain = parameter.used && !parameter.is_stream() && parameter.block < 0;
    locations_.push_back(plain ? location(parameter.name, parameter.binding) : -1);
    if (binds_here && parameter.used && parameter.kind == ShaderParameter::Kind::kSampler) {
      gl.Uniform1i(location(parameter.name, -1), parameter.binding);
    }
  }
  guard_location_ =
      guard_ != shader::LoopGuard::kNone ? location(kGuardUniform, interface.uniform_locations) : -1;
  for (const RawBlock& block : interface.blocks) {
    const bool filled = block.used && !block.storage;
    const auto texels = static_cast<std::int32_t>(ceil_div(block.bytes, kMaxTexelBytes));
    uniform_blocks_.push_back(filled ? driver.allocate({Storage::kBuffer, kMaxTexelBytes, texels, 1})
                                     : nullptr);
    if (const GLuint index =
            filled && binds_here
                ? gl.GetUniformBlockIndex(program_->name(), device_name(interface, block.name).c_str())
                : GL_INVALID_INDEX;
        index != GL_INVALID_INDEX) {
      gl.UniformBlockBinding(program_->name(), index, block.binding);
    }
  }
  driver.state().errors.check("set up a shader");
}

void RawProgram::fill_uniform_block(const RawInterface& interface, std::size_t index,
                                    std::span<const std::vector<std::uint64_t>> numbers) {
  GlSlab& buffer = GlSlab::of(*uniform_blocks_[index]);
  std::vector<std::byte> bytes(buffer.shape().bytes());
  for (const std::size_t member : interface.blocks[index].members) {
    const RawParameter& uniform = interface.parameters[member];
    const std::size_t width = uniform.type.components.size();
    for (std::size_t at = 0; at < numbers[member].size(); ++at) {
      const Component& component = uniform.type.components[at % width];
      ir::store_raw(component, numbers[member][at], &bytes[uniform.offset + at / width * uniform.type.size]);
    }
  }
  buffer.upload({0, 0, buffer.shape().width, 1}, bytes.data(), bytes.size());
  driver_.state().bindings.bind_uniform_block(interface.blocks[index].binding, buffer.name());
}

void RawProgram::use(const RawInterface& interface, std::span<const std::vector<std::uint64_t>> numbers) {
  program_->use();
  for (std::size_t at = 0; at < locations_.size(); ++at) {
    if (locations_[at] >= 0) {
      set_uniform(driver_.state().gl(), locations_[at], interface.parameters[at], numbers[at]);
    }
  }
  for (std::size_t index = 0; index < uniform_blocks_.size(); ++index) {
    if (uniform_blocks_[index]) {
      fill_uniform_block(interface, index, numbers);
    }
  }
  set_probing(false);
}

void RawProgram::set_probing(bool probing) const {
  if (guard_location_ >= 0) {
    driver_.state().gl().Uniform2ui(guard_location_, 2, probing ? 1 : 0);
  }
}

}  // namespace runnel::gl
