// Matches a call's names to a raw shader's parameters, checks it and records it.

#include "runtime/calls/call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <runnel/image.hpp>
#include <runnel/overlap.hpp>
#include <runnel/shader.hpp>

#include "backends/gl/raw/launch.hpp"
#include "backends/gl/raw/texture.hpp"
#include "runtime/calls/boxes.hpp"
#include "runtime/language/source/diagnostics.hpp"

namespace runnel {
namespace gl {
namespace {

using detail::Access;
using RawKind = ShaderParameter::Kind;

/// Whether a texture of the stream's own format gives and takes the numbers that the shader declares.
bool suits_texture(const RawParameter& parameter, const ElementType& stream) {
  const Scalar scalar = stream.components[0].scalar;
  const std::size_t count = stream.components.size();
  const Scalar declared = parameter.type.components[0].scalar;
  if (count > 4 || scalar == Scalar::kBool ||
      std::ranges::count(stream.components, scalar, &Component::scalar) != std::ssize(stream.components)) {
    return false;
  }
  return (parameter.any_format || count == parameter.type.components.size()) &&
         (parameter.any_format || parameter.kind == RawKind::kOutput
              ? ir::value_type(scalar) == ir::value_type(declared)
              : scalar == declared);
}

/// The format in which a shader sees an image, with its channels in GL's order and its colours linear.
ImageFormat as_shaders_see(const ImageFormat& format) {
  const bool in_order = format.order <= ChannelOrder::kRgba;
  return {in_order                             ? format.order
          : format.order == ChannelOrder::kBgr ? ChannelOrder::kRgb
                                               : ChannelOrder::kRgba,
          format.srgb ? Scalar::kFloat : format.type};
}

class RawCall {
 public:
  RawCall(const std::shared_ptr<const RawShader>& shader, std::span<const ShaderArgument> arguments)
      : shader_(*shader),
        parameters_(shader->interface.parameters),
        arguments_(arguments),
        given_(parameters_.size()),
        views_(parameters_.size()) {
    work_->shader = shader;
    work_->sampling.resize(parameters_.size());
    for (const RawParameter& parameter : parameters_) {
      work_->numbers.push_back(parameter.initial);
    }
  }

  void record(const std::optional<Shape>& invocations) {
    match_names();
    const Device device = check_arguments();
    detail::DeviceState& state = Access::state(device);
    const auto lock = state.lock();
    work_->driver = &shader_.ready_on(Access::state(*given_[shader_.streams[0]]->value.stream).device);
    const Coordinates domain = choose_domain(invocations);
    if (volume(domain) == 0) {
      return;
    }
    set_size(domain);
    Launch launch{.kernel = shader_.stand_in,
                  .backend = computes() ? Backend::kCompute : Backend::kFragment,
                  .domain = domain,
                  .foreign = work_};
    for (const std::size_t index : shader_.streams) {
      check_stream(index);
      launch.views.push_back(views_[index]);
    }
    for (const ConvertedImage& image : images_) {
      if (image.read) {
        image.seen.copy_from(image.given);
      }
    }
    state.record(std::move(launch));
    for (const ConvertedImage& image : images_) {
      if (image.written) {
        image.given.copy_from(image.seen);
      }
    }
    boxes_.write_back();
  }

 private:
  struct ConvertedImage {
    Image given;
    Image seen;
    bool read;
    bool written;
  };

  [[nodiscard]] bool computes() const { return shader_.source.stage == Stage::kCompute; }
  [[nodiscard]] const Shape& shape(std::size_t index) const { return given_[index]->value.stream->shape(); }
  [[nodiscard]] const Limits& limits() const { return work_->driver->caps().limits; }

  template <typename Problem = ArgumentError>
  [[noreturn]] void fail(std::string_view problem) const {
    throw Problem(fmt::format("shader '{}' {}", shader_.source.name, problem));
  }

  template <typename Problem = ArgumentError>
  [[noreturn]] void fail(std::size_t index, std::string_view problem) const {
    throw Problem(fmt::format("shader '{}', {} '{}': {}", shader_.source.name, parameters_[index].type_name,
                              parameters_[index].name, problem));
  }

  [[nodiscard]] std::string listing(bool only_missing) const {
    std::string text;
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
      if (!only_missing || (parameters_[index].required && given_[index] == nullptr)) {
        text += fmt::format("{}{} '{}'", text.empty() ? "" : ", ", parameters_[index].type_name,
                            parameters_[index].name);
      }
    }
    return text;
  }

  [[nodiscard]] std::size_t find(std::string_view name) const {
    if (const auto exact = std::ranges::find(parameters_, name, &RawParameter::name);
        exact != parameters_.end()) {
      return exact - parameters_.begin();
    }
    const auto has_alias = [&](const RawParameter& parameter) {
      return std::ranges::count(parameter.aliases, name) > 0;
    };
    if (std::ranges::count_if(parameters_, has_alias) == 1) {
      return std::ranges::find_if(parameters_, has_alias) - parameters_.begin();
    }
    std::vector<std::string_view> names(parameters_.size());
    std::ranges::transform(parameters_, names.begin(), &RawParameter::name);
    const std::string advice = language::suggest(name, names);
    fail(fmt::format("has no parameter '{}'; {}{}it takes {}", name, advice,
                     advice.empty() ? "" : " In all, ", listing(false)));
  }

  void match_names() {
    for (const ShaderArgument& argument : arguments_) {
      const std::size_t index = indices_.emplace_back(find(argument.name));
      if (std::exchange(given_[index], &argument) != nullptr) {
        fail(index, "it is given twice");
      }
    }
    if (const std::string missing = listing(true); !missing.empty()) {
      fail("was not given " + missing);
    }
  }

  void check_type(std::size_t index, const ElementType& type) const {
    const RawParameter& parameter = parameters_[index];
    if (parameter.target != 0 ? suits_texture(parameter, type)
                              : std::ranges::equal(type.components, parameter.type.components, {},
                                                   &Component::scalar, &Component::scalar)) {
      return;
    }
    const std::string number = to_string(ElementType::vector(parameter.type.components[0].scalar));
    fail(index, fmt::format("it takes {}, but the stream holds {}",
                            parameter.any_format ? "one to four of " + number : to_string(parameter.type),
                            to_string(type)));
  }

  void check_sampling(std::size_t index) const {
    const RawParameter& parameter = parameters_[index];
    const ShaderSampling sampling = given_[index]->sampling;
    if (sampling != ShaderSampling() &&
        (parameter.kind != RawKind::kSampler || parameter.target == GL_TEXTURE_BUFFER)) {
      fail(index, "it is not sampled, so it takes no filter or edge");
    }
    if (sampling.linear && parameter.type.components[0].scalar != Scalar::kFloat) {
      fail(index, "integers cannot be filtered");
    }
    if (sampling.edge != ShaderSampling::Edge::kClamp && parameter.target == GL_TEXTURE_RECTANGLE) {
      fail(index, "a rectangle texture only clamps");
    }
  }

  /// The argument itself, or a stream that stands in for an image in a format that GL's textures lack.
  [[nodiscard]] Argument value_of(std::size_t index) {
    const RawParameter& parameter = parameters_[index];
    Argument value = given_[index]->value;
    const ImageFormat* format = std::exchange(value.format, nullptr);
    if (value.stream == nullptr || !*value.stream || !parameter.is_stream()) {
      return value;
    }
    const bool converts = format != nullptr && as_shaders_see(*format) != *format;
    const bool overwrites = parameter.kind == RawKind::kOutput && !shader_.interface.discards;
    const bool reads = parameter.read || !parameter.written || (converts && !overwrites);
    const AccessMode use = !parameter.written ? AccessMode::kRead
                           : reads            ? AccessMode::kReadWrite
                                              : AccessMode::kWrite;
    if (const std::string_view reason = Access::refusal(*value.stream, use); !reason.empty()) {
      fail(index, reason);
    }
    if (converts) {
      images_.push_back({Image(*value.stream, *format),
                         Image(value.stream->device(), as_shaders_see(*format), shape(index)), reads,
                         parameter.written});
      value.stream = &images_.back().seen.stream();
    } else {
      value.stream =
          &boxes_.box_for(*value.stream, parameter.written && !overwrites ? AccessMode::kReadWrite : use);
    }
    return value;
  }

  /// The parameter of a kernel that would take the same argument.
  [[nodiscard]] Parameter as_kernel_parameter(std::size_t index, const AnyStream* stream) const {
    const RawParameter& parameter = parameters_[index];
    Parameter declared{.name = parameter.name};
    if (!parameter.is_stream()) {
      for (std::size_t at = 0; at < parameter.length * parameter.type.components.size(); ++at) {
        const Scalar scalar = parameter.type.components[0].scalar;
        declared.type.components.push_back(
            {scalar, std::exchange(declared.type.size, declared.type.size + size_of(scalar))});
      }
      return declared;
    }
    declared.kind = parameter.written ? ParameterKind::kScatter : ParameterKind::kInput;
    if (stream != nullptr && *stream) {
      check_type(index, stream->type());
      declared.type = stream->type();
    }
    return declared;
  }

  /// Host values and devices follow the rules of kernel calls.
  Device check_arguments() {
    ir::Kernel like{.signature = {.name = shader_.source.name}};
    std::vector<Argument> values;
    for (const std::size_t index : indices_) {
      check_sampling(index);
      values.push_back(value_of(index));
      like.signature.parameters.push_back(as_kernel_parameter(index, values.back().stream));
    }
    const Kernel kernel = Access::kernel(std::move(like));
    const Call call = check_call(kernel, values);
    auto next = call.constants.begin();
    for (std::size_t slot = 0; slot < indices_.size(); ++slot) {
      const std::size_t index = indices_[slot];
      views_[index] = call.views[slot];
      work_->sampling[index] = given_[index]->sampling;
      if (!parameters_[index].is_stream()) {
        const auto count = std::ssize(call.parameters()[slot].type.components);
        work_->numbers[index].assign(next, next + count);
        next += count;
      }
    }
    return call.device;
  }

  [[nodiscard]] std::optional<Coordinates> outputs_extents() const {
    std::optional<std::size_t> first;
    for (const std::size_t index : shader_.streams) {
      if (parameters_[index].kind != RawKind::kOutput) {
        continue;
      }
      if (first && views_[index].box.extents != views_[*first].box.extents) {
        fail<ShapeError>(index, fmt::format("its shape {} differs from the first output's {}",
                                            to_string(shape(index)), to_string(shape(*first))));
      }
      first = first.value_or(index);
    }
    return first ? std::optional(views_[*first].box.extents) : std::nullopt;
  }

  [[nodiscard]] Coordinates choose_domain(const std::optional<Shape>& invocations) const {
    if (const std::optional<Coordinates> extents = outputs_extents()) {
      if (invocations && x_first(*invocations, 1) != *extents) {
        fail<ShapeError>(fmt::format("runs over its outputs, and not over {}; pass views of them",
                                     to_string(*invocations)));
      }
      return *extents;
    }
    if (invocations) {
      return x_first(*invocations, 1);
    }
    const auto weight = [&](std::size_t index) {
      return std::pair(volume(views_[index].box.extents), parameters_[index].written);
    };
    const std::size_t largest = std::ranges::max(shader_.streams, {}, weight);
    const RawParameter& parameter = parameters_[largest];
    if (!parameter.written) {
      fail<ShapeError>(
          fmt::format("reads '{}', which is larger than all that it writes; say how many invocations it "
                      "needs with over()",
                      parameter.name));
    }
    const auto [x, y, z] = shader_.interface.group_size;
    const bool in_one_row =
        computes() && y * z == 1 && (parameter.target == 0 || parameter.target == GL_TEXTURE_BUFFER);
    return in_one_row ? Coordinates{static_cast<std::int32_t>(weight(largest).first), 1, 1, 1}
                      : views_[largest].box.extents;
  }

  void set_size(const Coordinates& domain) {
    if (used_rank(domain) > (computes() ? 3 : 2)) {
      fail<ShapeError>(fmt::format("can run over at most {} axes", computes() ? 3 : 2));
    }
    for (std::size_t axis = 0; axis < work_->size.size(); ++axis) {
      const std::int64_t count = ceil_div<std::int64_t>(domain[axis], shader_.interface.group_size[axis]);
      if (const std::int64_t most = computes() ? limits().group_count[axis] : limits().texture_side;
          count > most) {
        fail<DeviceError>(
            fmt::format("needs {} {} along one axis, and the device allows {}; spread them over more axes",
                        count, computes() ? "work groups" : "fragments", most));
      }
      work_->size[axis] = static_cast<std::int32_t>(count);
    }
  }

  void check_stream(std::size_t index) const {
    const RawParameter& parameter = parameters_[index];
    const View& view = views_[index];
    const std::int64_t count = volume(view.box.extents);
    if (count == 0) {
      fail<ShapeError>(index, "the stream is empty, and GL has no empty textures or buffers");
    }
    if (parameter.length > 0 && count != static_cast<std::int64_t>(parameter.length)) {
      fail<ShapeError>(index, fmt::format("it takes {}, but the stream has {}",
                                          language::counted(parameter.length, "element"), count));
    }
    if (parameter.target != 0 && parameter.target != GL_TEXTURE_BUFFER &&
        used_rank(view.box.extents) > parameter.rank) {
      fail<ShapeError>(index, fmt::format("it has rank {}, but the stream has shape {}", parameter.rank,
                                          to_string(shape(index))));
    }
    if (parameter.target != 0) {
      if (const std::string obstacle = texture_obstacle(work_->driver->caps(), view.contents->type,
                                                        parameter.target, view.box.extents);
          !obstacle.empty()) {
        fail<DeviceError>(index, obstacle);
      }
    } else if (const std::int64_t bytes = parameter.offset + count * parameter.type.size;
               bytes > limits().storage_block_bytes) {
      fail<DeviceError>(
          index,
          fmt::format(
              "it takes {} bytes, and a storage block of this device holds {}; pass views of the stream",
              bytes, limits().storage_block_bytes));
    }
    for (const std::size_t other : shader_.streams) {
      if (other < index && parameter.written && parameters_[other].written &&
          overlap(*given_[other]->value.stream, *given_[index]->value.stream)) {
        fail(index,
             fmt::format("it is written as '{}' too; give each its own stream", parameters_[other].name));
      }
    }
  }

  const RawShader& shader_;
  const std::vector<RawParameter>& parameters_;
  std::span<const ShaderArgument> arguments_;
  std::vector<std::size_t> indices_;  ///< The parameter of each argument.
  // These two go by parameter.
  std::vector<const ShaderArgument*> given_;
  std::vector<View> views_;
  std::deque<ConvertedImage> images_;
  Boxes boxes_;
  std::shared_ptr<RawLaunch> work_ = std::make_shared<RawLaunch>();
};

}  // namespace
}  // namespace gl

void Shader::call(std::span<const ShaderArgument> arguments) const {
  gl::RawCall(state_, arguments).record(invocations_);
}

}  // namespace runnel
