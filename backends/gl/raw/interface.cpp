#include "backends/gl/raw/interface.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <runnel/error.hpp>

#include "backends/gl/raw/spirv.hpp"

namespace runnel::gl {
namespace {

using Id = SpirvModule::Id;
using spirv_cross::SPIRType;
using Kind = ShaderParameter::Kind;

constexpr std::size_t kMaxUniformNumbers = 1 << 16;
constexpr std::size_t kMaxElementNumbers = 256;

struct StatedFormat {
  Scalar scalar;
  spv::ImageFormat formats[3];  ///< Of one, two and four channels.
};

constexpr StatedFormat kStatedFormats[] = {
    {Scalar::kFloat, {spv::ImageFormatR32f, spv::ImageFormatRg32f, spv::ImageFormatRgba32f}},
    {Scalar::kHalf, {spv::ImageFormatR16f, spv::ImageFormatRg16f, spv::ImageFormatRgba16f}},
    {Scalar::kUnorm8, {spv::ImageFormatR8, spv::ImageFormatRg8, spv::ImageFormatRgba8}},
    {Scalar::kSnorm8, {spv::ImageFormatR8Snorm, spv::ImageFormatRg8Snorm, spv::ImageFormatRgba8Snorm}},
    {Scalar::kUnorm16, {spv::ImageFormatR16, spv::ImageFormatRg16, spv::ImageFormatRgba16}},
    {Scalar::kSnorm16, {spv::ImageFormatR16Snorm, spv::ImageFormatRg16Snorm, spv::ImageFormatRgba16Snorm}},
    {Scalar::kInt8, {spv::ImageFormatR8i, spv::ImageFormatRg8i, spv::ImageFormatRgba8i}},
    {Scalar::kUint8, {spv::ImageFormatR8ui, spv::ImageFormatRg8ui, spv::ImageFormatRgba8ui}},
    {Scalar::kInt16, {spv::ImageFormatR16i, spv::ImageFormatRg16i, spv::ImageFormatRgba16i}},
    {Scalar::kUint16, {spv::ImageFormatR16ui, spv::ImageFormatRg16ui, spv::ImageFormatRgba16ui}},
    {Scalar::kInt32, {spv::ImageFormatR32i, spv::ImageFormatRg32i, spv::ImageFormatRgba32i}},
    {Scalar::kUint32, {spv::ImageFormatR32ui, spv::ImageFormatRg32ui, spv::ImageFormatRgba32ui}},
};

constexpr struct TextureKind {
  spv::Dim dimension;
  bool layered;
  GLenum target;
  int rank;
  std::string_view name;
} kTextureKinds[] = {
    {spv::Dim1D, false, GL_TEXTURE_1D, 1, "1D"},
    {spv::Dim2D, false, GL_TEXTURE_2D, 2, "2D"},
    {spv::DimRect, false, GL_TEXTURE_RECTANGLE, 2, "2DRect"},
    {spv::Dim3D, false, GL_TEXTURE_3D, 3, "3D"},
    {spv::Dim2D, true, GL_TEXTURE_2D_ARRAY, 3, "2DArray"},
    {spv::DimBuffer, false, GL_TEXTURE_BUFFER, 1, "Buffer"},
};

constexpr struct NumberKind {
  SPIRType::BaseType base;
  Scalar scalar;
  std::string_view name;
  std::string_view prefix;  ///< Of the names of its vectors and textures.
} kNumberKinds[] = {
    {SPIRType::Float, Scalar::kFloat, "float", ""},  {SPIRType::Double, Scalar::kDouble, "double", "d"},
    {SPIRType::Int, Scalar::kInt32, "int", "i"},     {SPIRType::UInt, Scalar::kUint32, "uint", "u"},
    {SPIRType::Boolean, Scalar::kBool, "bool", "b"},
};

/// Where a value lies in a block.
struct Placing {
  std::uint32_t offset = 0;
  std::uint32_t matrix_stride = 0;
  bool row_major = false;
};

class Reflector {
 public:
  explicit Reflector(const RawSource& source) : source_(source), module_(source.spirv) {}

  RawInterface run() {
    for (std::uint32_t axis = 0; axis < 3; ++axis) {
      result_.group_size[axis] =
          std::max(module_.get_execution_mode_argument(spv::ExecutionModeLocalSize, axis), 1U);
    }
    result_.has_loops = module_.has_loops;
    result_.discards = module_.discards;
    result_.identifiers = module_.identifiers;
    for (const spirv_cross::SPIRVariable* variable : module_.globals) {
      add_global(*variable);
    }
    if (std::ranges::none_of(result_.parameters, &RawParameter::written)) {
      throw CompileError(source_.name + ": error: the shader writes no output, image or buffer");
    }
    return std::move(result_);
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    throw CompileError(fmt::format("{}: error: '{}' {}", source_.name, global_, problem));
  }

  [[nodiscard]] const SPIRType& of(Id type) const { return module_.get_type(type); }
  [[nodiscard]] Id inner(Id type) const { return of(type).parent_type; }
  [[nodiscard]] bool is_array(Id type) const { return !of(type).array.empty(); }
  [[nodiscard]] bool is_struct(Id type) const {
    return !is_array(type) && of(type).basetype == SPIRType::Struct;
  }
  [[nodiscard]] Id without_arrays(Id type) const {
    return is_array(type) ? without_arrays(inner(type)) : type;
  }

  /// Of an array; 0 if it is open.
  [[nodiscard]] std::uint32_t length(Id type) const {
    const std::uint32_t size = of(type).array.back();
    return of(type).array_size_literal.back() ? size : module_.get_constant(size).scalar();
  }

  [[nodiscard]] std::uint32_t stride(Id array) const {
    return module_.get_decoration(array, spv::DecorationArrayStride);
  }

  [[nodiscard]] Placing member_placing(Id structure, std::uint32_t member, std::uint32_t base) const {
    const bool is_matrix = module_.has_member_decoration(structure, member, spv::DecorationMatrixStride);
    return {base + module_.get_member_decoration(structure, member, spv::DecorationOffset),
            is_matrix ? module_.type_struct_member_matrix_stride(of(structure), member) : 0,
            module_.has_member_decoration(structure, member, spv::DecorationRowMajor)};
  }

  [[nodiscard]] const NumberKind& number_kind(Id type) const {
    const auto* kind = std::ranges::find(kNumberKinds, of(type).basetype, &NumberKind::base);
    if (kind == std::end(kNumberKinds)) {
      refuse("holds something other than float, double, int, uint and bool");
    }
    return *kind;
  }

  [[nodiscard]] std::string type_name(Id type) const {
    if (is_array(type)) {
      return type_name(inner(type)) + (length(type) > 0 ? fmt::format("[{}]", length(type)) : "[]");
    }
    if (is_struct(type)) {
      return module_.get_name(type);
    }
    const NumberKind& kind = number_kind(type);
    if (of(type).columns > 1) {
      return fmt::format("{}mat{}x{}", kind.prefix, of(type).columns, of(type).vecsize);
    }
    return of(type).vecsize > 1 ? fmt::format("{}vec{}", kind.prefix, of(type).vecsize)
                                : std::string(kind.name);
  }

  /// Adds a value's numbers, a matrix column by column.
  void flatten(Id type, Placing at, ElementType& into) const {
    if (is_struct(type)) {
      for (std::uint32_t member = 0; member < of(type).member_types.size(); ++member) {
        flatten(of(type).member_types[member], member_placing(type, member, at.offset), into);
      }
    } else if (is_array(type)) {
      for (std::uint32_t i = 0; i < length(type); ++i, at.offset += stride(type)) {
        flatten(inner(type), at, into);
      }
    } else {
      const Scalar scalar = number_kind(type).scalar;
      const bool by_rows = at.row_major && of(type).columns > 1;
      for (std::uint32_t i = 0; i < of(type).columns * of(type).vecsize; ++i) {
        const std::uint32_t column = i / of(type).vecsize;
        const std::uint32_t row = i % of(type).vecsize;
        const auto [major, minor] = by_rows ? std::pair(row, column) : std::pair(column, row);
        into.components.push_back({scalar, at.offset + major * at.matrix_stride + minor * size_of(scalar)});
        into.size = std::max(into.size, into.components.back().offset + size_of(scalar));
      }
    }
    if (into.components.size() > kMaxElementNumbers) {
      refuse(fmt::format("has more than {} numbers in one element", kMaxElementNumbers));
    }
  }

  /// Describes a value, or an array by its element.
  void describe(Id type, Placing at, RawParameter& parameter) const {
    parameter.type_name = type_name(type);
    parameter.offset = std::exchange(at.offset, 0);
    parameter.length = is_array(type) ? length(type) : 1;
    flatten(is_array(type) ? inner(type) : type, at, parameter.type);
    parameter.type.size = std::max(parameter.type.size, is_array(type) ? stride(type) : 0);
  }

  RawParameter& add_parameter(std::string name, Kind kind, SpirvModule::Use use) {
    RawParameter& parameter = result_.parameters.emplace_back();
    parameter.name = std::move(name);
    parameter.kind = kind;
    parameter.used = parameter.required = use.used;
    parameter.read =
        kind == Kind::kUniform || kind == Kind::kSampler ? use.used : use.read && kind != Kind::kOutput;
    parameter.written = use.written && kind != Kind::kUniform && kind != Kind::kSampler;
    return parameter;
  }

  /// One parameter for each value, or array of values, that GL sets with one call.
  void add_uniforms(const std::string& name, Id type, Placing at, SpirvModule::Use use) {
    if (is_struct(type)) {
      for (std::uint32_t member = 0; member < of(type).member_types.size(); ++member) {
        add_uniforms(fmt::format("{}.{}", name, module_.get_member_name(type, member)),
                     of(type).member_types[member], member_placing(type, member, at.offset), use);
      }
    } else if (is_array(type) && (is_array(inner(type)) || is_struct(inner(type)))) {
      for (std::uint32_t i = 0; i < length(type); ++i, at.offset += stride(type)) {
        add_uniforms(fmt::format("{}[{}]", name, i), inner(type), at, use);
      }
    } else {
      RawParameter& uniform = add_parameter(name, Kind::kUniform, use);
      describe(type, at, uniform);
      uniform.columns = static_cast<int>(of(type).columns);
      uniform_numbers_ += uniform.length * uniform.type.components.size();
      if (uniform_numbers_ > kMaxUniformNumbers) {
        refuse(fmt::format("takes the uniforms beyond {} numbers; use a buffer", kMaxUniformNumbers));
      }
    }
  }

  void add_plain_uniform(Id variable, Id type, Id initializer) {
    result_.declarations[global_] = {RawDeclaration::Kind::kUniform, 0, result_.uniform_locations};
    const std::size_t first = result_.parameters.size();
    add_uniforms(global_, type, {}, module_.use(variable));
    const bool has_initial = initializer != 0;
    const std::vector<std::uint64_t> initial =
        has_initial ? module_.numbers(initializer) : std::vector<std::uint64_t>();
    auto next = initial.begin();
    for (RawParameter& uniform : std::span(result_.parameters).subspan(first)) {
      uniform.binding = result_.uniform_locations;
      result_.uniform_locations += static_cast<int>(uniform.length);
      if (has_initial) {
        const auto count = static_cast<std::ptrdiff_t>(uniform.length * uniform.type.components.size());
        uniform.initial.assign(next, next + count);
        uniform.required = false;
        next += count;
      }
    }
  }

  void add_block(Id variable, Id type) {
    global_ = module_.get_name(without_arrays(type));
    if (is_array(type)) {
      refuse("is an array of blocks; declare the blocks one by one");
    }
    const bool storage = module_.has_decoration(type, spv::DecorationBufferBlock);
    RawBlock block{.name = global_, .storage = storage, .used = module_.use(variable).used};
    block.binding = block.used ? (storage ? result_.storage_blocks : result_.uniform_blocks)++ : 0;
    const std::string instance = module_.get_name(variable);
    const std::string prefix = instance.empty() ? "" : instance + '.';
    const std::size_t first = result_.parameters.size();
    for (std::uint32_t member = 0; member < of(type).member_types.size(); ++member) {
      const std::string name = prefix + module_.get_member_name(type, member);
      const Id member_type = of(type).member_types[member];
      const Placing at = member_placing(type, member, 0);
      if (storage) {
        describe(member_type, at, add_parameter(name, Kind::kBuffer, module_.use(variable, member)));
      } else {
        add_uniforms(name, member_type, at, module_.use(variable, member));
      }
    }
    for (std::size_t at = first; at < result_.parameters.size(); ++at) {
      RawParameter& member = result_.parameters[at];
      member.block = static_cast<int>(result_.blocks.size());
      member.aliases = {member.name.substr(prefix.size()),
                        fmt::format("{}.{}", global_, member.name.substr(prefix.size()))};
      block.members.push_back(at);
      block.bytes = std::max<std::uint32_t>(
          block.bytes, member.offset + std::max<std::size_t>(member.length, 1) * member.type.size);
    }
    if (RawParameter& only = result_.parameters[first]; storage && block.members.size() == 1) {
      only.aliases.insert(only.aliases.end(), {global_, only.name});
      only.name = instance.empty() ? only.name : instance;
    }
    result_.declarations[global_] = {RawDeclaration::Kind::kBlock, block.binding};
    result_.blocks.push_back(std::move(block));
  }

  /// The global's name, or one for each element if it is an array.
  [[nodiscard]] std::vector<std::string> element_names(const std::string& name, Id type) const {
    if (!is_array(type)) {
      return {name};
    }
    std::vector<std::string> names;
    for (std::uint32_t i = 0; i < length(type); ++i) {
      const std::vector<std::string> more = element_names(fmt::format("{}[{}]", name, i), inner(type));
      names.insert(names.end(), more.begin(), more.end());
    }
    return names;
  }

  [[nodiscard]] ElementType stated_format(spv::ImageFormat format) const {
    for (const auto& [number, formats] : kStatedFormats) {
      if (const auto* found = std::ranges::find(formats, format); found != std::end(formats)) {
        return ElementType::vector(number, 1 << (found - formats));
      }
    }
    refuse("has a format whose channels differ in size, which no stream holds");
  }

  void add_textures(Id variable, Id type) {
    const bool sampled = of(type).basetype == SPIRType::SampledImage;
    const SPIRType::ImageType& image = of(type).image;
    const auto* kind = std::ranges::find_if(kTextureKinds, [&](const TextureKind& each) {
      return each.dimension == image.dim && each.layered == image.arrayed;
    });
    if (kind == std::end(kTextureKinds) || image.depth || image.ms) {
      refuse(
          "is a cube, shadow, multisampled or 1D array texture; a stream can be a 1D, 2D, 2DRect, 2DArray, "
          "3D or Buffer one");
    }
    const SpirvModule::Use use = module_.use(variable);
    int& units = sampled ? result_.samplers : result_.images;
    result_.declarations[global_] = {RawDeclaration::Kind::kTexture, use.used ? units : 0,
                                     result_.uniform_locations};
    const NumberKind& number = number_kind(image.type);
    for (const std::string& name : element_names(global_, type)) {
      RawParameter& texture = add_parameter(name, sampled ? Kind::kSampler : Kind::kImage, use);
      texture.type_name = fmt::format("{}{}{}", number.prefix, sampled ? "sampler" : "image", kind->name);
      texture.any_format = image.format == spv::ImageFormatUnknown;
      texture.type = texture.any_format ? ElementType::vector(number.scalar, 4) : stated_format(image.format);
      texture.rank = kind->rank;
      texture.target = kind->target;
      texture.binding = use.used ? units++ : 0;
      ++result_.uniform_locations;
    }
  }

  void add_outputs(Id variable, Id type) {
    result_.declarations[global_] = {RawDeclaration::Kind::kOutput, 0, result_.outputs};
    for (const std::string& name : element_names(global_, type)) {
      RawParameter& output = add_parameter(name, Kind::kOutput, module_.use(variable));
      describe(without_arrays(type), {}, output);
      output.length = 0;
      output.rank = 2;
      output.target = GL_TEXTURE_2D;
      output.binding = result_.outputs++;
    }
  }

  void add_global(const spirv_cross::SPIRVariable& global) {
    const Id variable = global.self;
    const Id type = inner(global.basetype);
    global_ = module_.get_name(variable);
    if (module_.has_decoration(variable, spv::DecorationBuiltIn)) {
      return;
    }
    switch (global.storage) {
      case spv::StorageClassUniformConstant:
        return of(type).basetype == SPIRType::Image || of(type).basetype == SPIRType::SampledImage
                   ? add_textures(variable, type)
                   : add_plain_uniform(variable, type, global.initializer);
      case spv::StorageClassUniform:
        return add_block(variable, type);
      case spv::StorageClassOutput:
        return add_outputs(variable, type);
      case spv::StorageClassInput:
        if (module_.use(variable).used && type_name(type) != "vec2") {
          refuse("is an input that nothing supplies; only an 'in vec2' gets a value, its place from 0 to 1");
        }
        if (type_name(type) == "vec2") {
          result_.declarations[global_] = {RawDeclaration::Kind::kInput, 0, result_.inputs++};
        }
        return;
      case spv::StorageClassAtomicCounter:
        refuse("is an atomic counter; use atomicAdd on a uint in a buffer");
      default:
        return;
    }
  }

  const RawSource& source_;
  SpirvModule module_;
  RawInterface result_;
  std::string global_;  ///< The one being read.
  std::size_t uniform_numbers_ = 0;
};

}  // namespace

bool RawInterface::stores() const {
  return std::ranges::any_of(
      parameters, [](const RawParameter& each) { return each.written && each.kind != Kind::kOutput; });
}

RawInterface reflect(const RawSource& source) { return Reflector(source).run(); }

}  // namespace runnel::gl
