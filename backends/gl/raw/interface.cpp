#include "backends/gl/raw/interface.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <runnel/error.hpp>

#include "backends/gl/raw/spirv.hpp"

namespace runnel::gl {
namespace {

using Id = SpirvModule::Id;
using Kind = ShaderParameter::Kind;

constexpr std::size_t kMaxUniformNumbers = 1 << 16;
constexpr std::size_t kMaxElementNumbers = 256;

struct StatedFormat {
  Scalar scalar;
  spv::ImageFormat one, two, four;
};

constexpr StatedFormat kStatedFormats[] = {
    {Scalar::kFloat, spv::ImageFormatR32f, spv::ImageFormatRg32f, spv::ImageFormatRgba32f},
    {Scalar::kHalf, spv::ImageFormatR16f, spv::ImageFormatRg16f, spv::ImageFormatRgba16f},
    {Scalar::kUnorm8, spv::ImageFormatR8, spv::ImageFormatRg8, spv::ImageFormatRgba8},
    {Scalar::kSnorm8, spv::ImageFormatR8Snorm, spv::ImageFormatRg8Snorm, spv::ImageFormatRgba8Snorm},
    {Scalar::kUnorm16, spv::ImageFormatR16, spv::ImageFormatRg16, spv::ImageFormatRgba16},
    {Scalar::kSnorm16, spv::ImageFormatR16Snorm, spv::ImageFormatRg16Snorm, spv::ImageFormatRgba16Snorm},
    {Scalar::kInt8, spv::ImageFormatR8i, spv::ImageFormatRg8i, spv::ImageFormatRgba8i},
    {Scalar::kUint8, spv::ImageFormatR8ui, spv::ImageFormatRg8ui, spv::ImageFormatRgba8ui},
    {Scalar::kInt16, spv::ImageFormatR16i, spv::ImageFormatRg16i, spv::ImageFormatRgba16i},
    {Scalar::kUint16, spv::ImageFormatR16ui, spv::ImageFormatRg16ui, spv::ImageFormatRgba16ui},
    {Scalar::kInt32, spv::ImageFormatR32i, spv::ImageFormatRg32i, spv::ImageFormatRgba32i},
    {Scalar::kUint32, spv::ImageFormatR32ui, spv::ImageFormatRg32ui, spv::ImageFormatRgba32ui},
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

/// The scalar's name in GLSL, and what starts the names of its vectors and textures.
std::pair<std::string_view, std::string_view> glsl_names(Scalar scalar) {
  switch (scalar) {
    case Scalar::kDouble:
      return {"double", "d"};
    case Scalar::kInt32:
      return {"int", "i"};
    case Scalar::kUint32:
      return {"uint", "u"};
    case Scalar::kBool:
      return {"bool", "b"};
    default:
      return {"float", ""};
  }
}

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
    result_.group_size = module_.group_size;
    result_.has_loops = module_.has_loops;
    result_.discards = module_.discards;
    for (const auto& [place, name] : module_.names) {
      result_.identifiers.insert(name.substr(0, name.find('(')));
    }
    for (const Id variable : module_.globals) {
      add_global(variable);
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

  [[nodiscard]] spv::Op op(Id type) const { return module_[type].op; }
  [[nodiscard]] Id inner(Id type) const { return module_[type].operands[0]; }
  [[nodiscard]] bool is_array(Id type) const {
    return op(type) == spv::OpTypeArray || op(type) == spv::OpTypeRuntimeArray;
  }
  [[nodiscard]] Id without_arrays(Id type) const {
    return is_array(type) ? without_arrays(inner(type)) : type;
  }

  /// Of an array, a matrix or a vector; 0 if it is open.
  [[nodiscard]] std::uint32_t length(Id type) const {
    if (op(type) == spv::OpTypeRuntimeArray) {
      return 0;
    }
    const std::uint32_t operand = module_[type].operands[1];
    return op(type) == spv::OpTypeArray ? module_.numbers(operand)[0] : operand;
  }

  [[nodiscard]] std::uint32_t stride(Id array) const {
    return module_.decoration(array, spv::DecorationArrayStride).value_or(0);
  }

  [[nodiscard]] Placing member_placing(Id structure, std::uint32_t member, std::uint32_t base) const {
    return {base + module_.decoration(structure, spv::DecorationOffset, member).value_or(0),
            module_.decoration(structure, spv::DecorationMatrixStride, member).value_or(0),
            module_.decoration(structure, spv::DecorationRowMajor, member).has_value()};
  }

  [[nodiscard]] Scalar scalar(Id type) const {
    const auto& operands = module_[type].operands;
    if (op(type) == spv::OpTypeVector || op(type) == spv::OpTypeMatrix) {
      return scalar(inner(type));
    }
    if (op(type) == spv::OpTypeBool) {
      return Scalar::kBool;
    }
    if (op(type) == spv::OpTypeInt && operands[0] == 32) {
      return operands[1] != 0 ? Scalar::kInt32 : Scalar::kUint32;
    }
    if (op(type) == spv::OpTypeFloat && operands[0] >= 32) {
      return operands[0] == 32 ? Scalar::kFloat : Scalar::kDouble;
    }
    refuse("holds something other than float, double, int, uint and bool");
  }

  [[nodiscard]] std::string type_name(Id type) const {
    if (is_array(type)) {
      return type_name(inner(type)) + (length(type) > 0 ? fmt::format("[{}]", length(type)) : "[]");
    }
    if (op(type) == spv::OpTypeStruct) {
      return module_.name(type);
    }
    const auto [name, prefix] = glsl_names(scalar(type));
    if (op(type) == spv::OpTypeMatrix) {
      return fmt::format("{}mat{}x{}", prefix, length(type), length(inner(type)));
    }
    return op(type) == spv::OpTypeVector ? fmt::format("{}vec{}", prefix, length(type)) : std::string(name);
  }

  /// Adds a value's numbers, a matrix column by column.
  void flatten(Id type, Placing at, std::size_t most, ElementType& into) const {
    const auto add = [&](std::uint32_t offset) {
      if (into.components.size() == most) {
        refuse(fmt::format("has more than {} numbers in one element", most));
      }
      into.components.push_back({scalar(type), offset});
      into.size = std::max(into.size, offset + size_of(scalar(type)));
    };
    if (op(type) == spv::OpTypeStruct) {
      for (std::uint32_t member = 0; member < module_[type].operands.size(); ++member) {
        flatten(module_[type].operands[member], member_placing(type, member, at.offset), most, into);
      }
    } else if (is_array(type)) {
      for (std::uint32_t i = 0; i < length(type); ++i, at.offset += stride(type)) {
        flatten(inner(type), at, most, into);
      }
    } else if (const std::uint32_t size = size_of(scalar(type)); op(type) == spv::OpTypeMatrix) {
      for (std::uint32_t column = 0; column < length(type); ++column) {
        for (std::uint32_t row = 0; row < length(inner(type)); ++row) {
          add(at.offset + (at.row_major ? row * at.matrix_stride + column * size
                                        : column * at.matrix_stride + row * size));
        }
      }
    } else {
      for (std::uint32_t i = 0; i < (op(type) == spv::OpTypeVector ? length(type) : 1); ++i) {
        add(at.offset + i * size);
      }
    }
  }

  /// Describes a value, or an array by its element.
  void describe(Id type, Placing at, RawParameter& parameter) const {
    parameter.type_name = type_name(type);
    parameter.offset = std::exchange(at.offset, 0);
    parameter.length = is_array(type) ? length(type) : 1;
    flatten(is_array(type) ? inner(type) : type, at, kMaxElementNumbers, parameter.type);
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
    if (op(type) == spv::OpTypeStruct) {
      for (std::uint32_t member = 0; member < module_[type].operands.size(); ++member) {
        add_uniforms(fmt::format("{}.{}", name, module_.name(type, member)), module_[type].operands[member],
                     member_placing(type, member, at.offset), use);
      }
    } else if (is_array(type) && (is_array(inner(type)) || op(inner(type)) == spv::OpTypeStruct)) {
      for (std::uint32_t i = 0; i < length(type); ++i, at.offset += stride(type)) {
        add_uniforms(fmt::format("{}[{}]", name, i), inner(type), at, use);
      }
    } else {
      RawParameter& uniform = add_parameter(name, Kind::kUniform, use);
      describe(type, at, uniform);
      uniform.columns =
          op(without_arrays(type)) == spv::OpTypeMatrix ? static_cast<int>(length(without_arrays(type))) : 1;
      uniform_numbers_ += uniform.length * uniform.type.components.size();
      if (uniform_numbers_ > kMaxUniformNumbers) {
        refuse(fmt::format("takes the uniforms beyond {} numbers; use a buffer", kMaxUniformNumbers));
      }
    }
  }

  void add_plain_uniform(Id variable, Id type) {
    result_.declarations[global_] = {RawDeclaration::Kind::kUniform, 0, result_.uniform_locations};
    const std::size_t first = result_.parameters.size();
    add_uniforms(global_, type, {}, module_.use(variable));
    const bool has_initial = module_[variable].operands.size() > 1;
    const std::vector<std::uint64_t> initial =
        has_initial ? module_.numbers(module_[variable].operands[1]) : std::vector<std::uint64_t>();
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
    global_ = module_.name(without_arrays(type));
    if (is_array(type)) {
      refuse("is an array of blocks; declare the blocks one by one");
    }
    const bool storage = module_.decoration(type, spv::DecorationBufferBlock).has_value();
    RawBlock block{.name = global_, .storage = storage, .used = module_.use(variable).used};
    block.binding = block.used ? (storage ? result_.storage_blocks : result_.uniform_blocks)++ : 0;
    const std::string instance = module_.name(variable);
    const std::string prefix = instance.empty() ? "" : instance + '.';
    const std::size_t first = result_.parameters.size();
    for (std::uint32_t member = 0; member < module_[type].operands.size(); ++member) {
      const std::string name = prefix + module_.name(type, member);
      const Id member_type = module_[type].operands[member];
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

  [[nodiscard]] ElementType stated_format(std::uint32_t format) const {
    for (const auto& [number, one, two, four] : kStatedFormats) {
      if (format == one || format == two || format == four) {
        return ElementType::vector(number, format == one ? 1 : format == two ? 2 : 4);
      }
    }
    refuse("has a format whose channels differ in size, which no stream holds");
  }

  void add_textures(Id variable, Id type) {
    const bool sampled = op(without_arrays(type)) == spv::OpTypeSampledImage;
    const auto image = module_[sampled ? inner(without_arrays(type)) : without_arrays(type)].operands;
    enum { kNumber, kDimension, kShadow, kLayered, kMultisampled, kSampled, kFormat };
    const auto* kind = std::ranges::find_if(kTextureKinds, [&](const TextureKind& each) {
      return each.dimension == image[kDimension] && each.layered == (image[kLayered] != 0);
    });
    if (kind == std::end(kTextureKinds) || image[kShadow] == 1 || image[kMultisampled] != 0) {
      refuse(
          "is a cube, shadow, multisampled or 1D array texture; a stream can be a 1D, 2D, 2DRect, 2DArray, "
          "3D or Buffer one");
    }
    const SpirvModule::Use use = module_.use(variable);
    int& units = sampled ? result_.samplers : result_.images;
    result_.declarations[global_] = {RawDeclaration::Kind::kTexture, use.used ? units : 0,
                                     result_.uniform_locations};
    const Scalar number = scalar(image[kNumber]);
    for (const std::string& name : element_names(global_, type)) {
      RawParameter& texture = add_parameter(name, sampled ? Kind::kSampler : Kind::kImage, use);
      texture.type_name =
          fmt::format("{}{}{}", glsl_names(number).second, sampled ? "sampler" : "image", kind->name);
      texture.any_format = image[kFormat] == spv::ImageFormatUnknown;
      texture.type = texture.any_format ? ElementType::vector(number, 4) : stated_format(image[kFormat]);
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

  void add_global(Id variable) {
    const Id type = module_[module_[variable].type].operands[1];
    const spv::Op base = op(without_arrays(type));
    global_ = module_.name(variable);
    if (module_.decoration(variable, spv::DecorationBuiltIn)) {
      return;
    }
    switch (module_[variable].operands[0]) {
      case spv::StorageClassUniformConstant:
        return base == spv::OpTypeImage || base == spv::OpTypeSampledImage
                   ? add_textures(variable, type)
                   : add_plain_uniform(variable, type);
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
