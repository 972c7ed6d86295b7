#include "backends/shader/glsl/writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <runnel/error.hpp>

#include "backends/shader/glsl/blocks.hpp"
#include "backends/shader/glsl/library.hpp"
#include "backends/shader/glsl/resources.hpp"
#include "backends/shader/glsl/shared_vectors.hpp"
#include "backends/shader/glsl/strict_floats.hpp"
#include "runtime/ir/evaluate.hpp"
#include "runtime/ir/passes/proven_bounds.hpp"
#include "runtime/ir/passes/subgroups.hpp"

namespace runnel::shader {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Type;
using ir::Value;

std::string literal(Type type, std::uint64_t bits) {
  const auto word = static_cast<std::uint32_t>(bits);
  const double number = ir::to_number(type, bits);
  switch (type) {
    case Type::kBool:
      return bits != 0 ? "true" : "false";
    case Type::kUint:
      return fmt::format("{}u", word);
    case Type::kInt:
      return number < 0 ? fmt::format("(-{} - 1)", ~word) : fmt::format("{}", word);
    case Type::kDouble:
      return fmt::format("packDouble2x32(uvec2({}u, {}u))", word, bits >> 32);
    default:
      if (bits != 0 && !std::isnormal(static_cast<float>(number))) {
        return fmt::format("uintBitsToFloat({:#x}u)", word);
      }
      // Nine digits read back as the same float.
      const std::string digits = fmt::format("{:.9g}", number);
      const std::string real = digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
      return number < 0 ? "(" + real + ")" : real;
  }
}

std::string constant(Type type, std::uint64_t bits) {
  return ir::is_real(type) && ir::to_number(type, bits) == 0 ? opaque(type, literal(type, bits))
                                                             : literal(type, bits);
}

class Writer {
 public:
  Writer(const ShaderKernel& shader, const Target& target, const StageTraits& stage)
      : shader_(shader),
        code_(shader.code),
        target_(target),
        stage_(stage),
        body_(target.compiler.deepest_branch) {}

  std::string run() {
    const std::string shared = declare_storage();
    for (Value at = 0; at < static_cast<Value>(code_.code.size()); ++at) {
      write(at);
    }
    std::string text = target_.glsl.header;
    if (ir::uses_subgroups(code_)) {
      text +=
          "#extension GL_KHR_shader_subgroup_ballot : require\n"
          "#extension GL_KHR_shader_subgroup_shuffle : require\n";
    }
    if (target_.glsl.es) {
      text += "precision highp float;\nprecision highp int;\n";
    }
    text += stage_.declarations(shader_.variant.grid);
    return text + shared + declare_resources(shader_, target_, stage_) + library_.text() +
           "\nvoid main() {\n" + body_.text() + "}\n";
  }

 private:
  void line(std::string_view text) { body_.line(text); }

  /// Declares the words, variables and private arrays in `main`, and returns the shared arrays.
  std::string declare_storage() {
    // Read once here, since llvmpipe leaves a uniform's load inside any loop that uses it.
    for (std::int32_t i = 0; i < std::ssize(shader_.words); ++i) {
      line(fmt::format("uint w{} = {};", i, word_expression(i)));
    }
    if (!shader_.words.empty() && shader_.words[shader_.zero_word].kind == Word::Kind::kZero) {
      line(fmt::format("uint {} = w{};", kUnknownZero, shader_.zero_word));
    }
    for (std::size_t i = 0; i < code_.variables.size(); ++i) {
      line(fmt::format("{} v{} = {};", name_of(code_.variables[i]), i, constant(code_.variables[i], 0)));
    }
    std::string shared;
    for (std::size_t i = 0; i < code_.arrays.size(); ++i) {
      const ir::Array& array = code_.arrays[i];
      if (array.shared) {
        if (homes_[i].component == 0) {
          shared += fmt::format("shared {} a{}[{}];\n", item_type(i), i, array.length);
        }
        continue;
      }
      if (const std::int32_t passes = zeroing_passes(array); passes > 0) {
        line(fmt::format("{} a{}[{}];", name_of(array.type), i, array.length));
        line(fmt::format(
            "for (int i = 0; i < {0}; ++i) a{1}[i] = a{1}[i + {0}] = a{1}[i + {2}] = a{1}[i + {3}] = {4};",
            passes, i, 2 * passes, array.length - passes, constant(array.type, 0)));
        continue;
      }
      std::string zeros = constant(array.type, 0);
      for (std::int32_t item = 1; item < array.length; ++item) {
        zeros += ", " + constant(array.type, 0);
      }
      line(fmt::format("{0} a{1}[{2}] = {0}[{2}]({3});", name_of(array.type), i, array.length, zeros));
    }
    return shared;
  }

  [[nodiscard]] std::string name(Value value) const {
    return code_[value].op == Op::kConstant ? constant(code_[value].type, code_[value].bits)
                                            : fmt::format("t{}", value);
  }

  [[nodiscard]] std::string list(std::span<const Value> values) const {
    std::string text;
    for (const Value value : values) {
      text += (text.empty() ? "" : ", ") + name(value);
    }
    return text;
  }

  [[nodiscard]] std::string call(std::string_view function, const Instruction& instruction) const {
    return fmt::format("{}({})", function, list(instruction.operands()));
  }

  std::string conversion(const Instruction& instruction, Type from) {
    const Type to = instruction.type;
    if (instruction.op == Op::kBitcast && from == Type::kFloat) {
      return call(to == Type::kInt ? "floatBitsToInt" : "floatBitsToUint", instruction);
    }
    if (instruction.op == Op::kBitcast && to == Type::kFloat) {
      return call(from == Type::kInt ? "intBitsToFloat" : "uintBitsToFloat", instruction);
    }
    if (ir::is_real(from) && ir::is_integer(to)) {
      return call(library_.use(fmt::format("{}_of_{}", name_of(to), name_of(from))), instruction);
    }
    return call(name_of(to), instruction);
  }

  std::string extreme(const Instruction& instruction) {
    std::string plain = call(name_of(instruction.op), instruction);
    if (!ir::is_real(instruction.type) || target_.compiler.min_max_skip_nan) {
      return plain;
    }
    return fmt::format("{0}({1}) ? {2} : {0}({2}) ? {1} : {3}",
                       instruction.type == Type::kDouble ? "isnan" : library_.use("is_nan"),
                       name(instruction.args[0]), name(instruction.args[1]), plain);
  }

  std::string arithmetic(const Instruction& instruction) {
    const Op op = instruction.op;
    const Type operand = code_[instruction.args[0]].type;
    if (ir::has(op, ir::kFunction)) {
      return call(name_of(op), instruction);
    }
    // Without `precise`, x - x would be 0 and x == x true.
    const bool repeats = instruction.args[0] == instruction.args[1] && ir::is_real(operand) && op != Op::kMul;
    const std::string a = repeats ? opaque(operand, name(instruction.args[0])) : name(instruction.args[0]);
    const bool logical = operand == Type::kBool;
    const auto infix = [&](std::string_view symbol) {
      return fmt::format("{} {} {}", a, symbol, name(instruction.args[1]));
    };
    const auto shift = [&](std::string_view symbol) {
      return fmt::format("{} {} ({} & {})", a, symbol, name(instruction.args[1]), literal(operand, 31));
    };
    const auto library = [&](std::string_view function) { return call(library_.use(function), instruction); };
    const auto own_version = [&] { return library(fmt::format("{}_{}", name_of(op), name_of(operand))); };
    switch (static_cast<ir::ArithmeticOp>(op)) {
      using enum ir::ArithmeticOp;
      // clang-format off
      case kAdd: return infix("+");
      case kSub: return infix("-");
      case kMul: return infix("*");
      case kDiv: return ir::is_real(operand) ? infix("/") : own_version();
      case kMulHigh: return library("mul_high");
      case kMulAdd: case kFma: return call("fma", instruction);
      case kNeg: return "-" + a;
      case kAbs: return operand == Type::kUint ? a : call("abs", instruction);
      case kMin: case kMax: return extreme(instruction);
      case kAnd: return infix(logical ? "&&" : "&");
      case kOr: return infix(logical ? "||" : "|");
      case kXor: return infix(logical ? "!=" : "^");
      case kNot: return (logical ? "!" : "~") + a;
      case kShl: return shift("<<");
      case kShr: return shift(">>");
      case kPopCount: return target_.glsl.bit_count ? fmt::format("uint(bitCount({}))", a) : library("popcount");
      case kClz: return target_.glsl.bit_count ? fmt::format("uint(31 - findMSB({}))", a) : library("clz");
      case kReverse: return target_.glsl.bit_count ? call("bitfieldReverse", instruction) : library("reverse");
      case kJoin: return fmt::format("packDouble2x32({})", call("uvec2", instruction));
      case kLowWord: return call("unpackDouble2x32", instruction) + ".x";
      case kHighWord: return call("unpackDouble2x32", instruction) + ".y";
      case kOpaque: return opaque(operand, a);
      case kEq: return infix("==");
      case kNe: return infix("!=");
      case kLt: return infix("<");
      case kLe: return infix("<=");
      case kSelect: return fmt::format("{} : {}", infix("?"), name(instruction.args[2]));
      case kConvert: case kBitcast: return conversion(instruction, operand);
      case kIndex: return fmt::format("{}(floor({} + 0.25))", library_.use("int_of_float"), a);
      case kRsqrt: return call("inversesqrt", instruction);
      case kIsNan: return operand == Type::kDouble ? call("isnan", instruction) : library("is_nan");
      case kIsInf: return operand == Type::kDouble ? call("isinf", instruction) : library("is_inf");
      case kRem: return own_version();
      case kFloor: case kCeil: case kTrunc: case kSqrt: break;
        // clang-format on
    }
    return call(name_of(op), instruction);
  }

  [[nodiscard]] std::string shader_operation(const Instruction& instruction) const {
    const char axis = "xyzw"[instruction.component % 4];
    const auto operands = instruction.operands();
    switch (static_cast<ShaderOp>(instruction.bits)) {
      case ShaderOp::kWord:
        return fmt::format("w{}", instruction.slot);
      case ShaderOp::kFragmentCoord:
        return fmt::format("int(gl_FragCoord.{})", axis);
      case ShaderOp::kGroupId:
        return fmt::format("int(gl_WorkGroupID.{})", axis);
      case ShaderOp::kLocalId:
        return fmt::format("int(gl_LocalInvocationID.{})", axis);
      case ShaderOp::kFetch:
        return call(fmt::format("fetch{}", instruction.slot), instruction);
      case ShaderOp::kFetchWords:
        return call(fmt::format("fetch_words{}", instruction.slot), instruction);
      case ShaderOp::kTexelWord:
        return fmt::format("{}.{}", name(operands[0]), axis);
      case ShaderOp::kPositiveIndex:
        return fmt::format("{0} > 0.0 ? uint(int(min({0} + 0.25, 2147483520.0))) : 0u", name(operands[0]));
      case ShaderOp::kStoreTexel:
        return fmt::format("store{}({}, uvec4({}))", instruction.slot, list(operands.first(2)),
                           list(operands.subspan(2)));
      case ShaderOp::kStoreWord:
        return call(fmt::format("store_word{}", instruction.slot), instruction);
      case ShaderOp::kAtomicWord:
        return call(fmt::format("atomic{}_{}", instruction.slot, instruction.component), instruction);
      case ShaderOp::kCheckLoops:
        break;
    }
    return "check_loops()";
  }

  [[nodiscard]] std::string item_type(std::size_t array) const {
    const std::string_view scalar = name_of(code_.arrays[array].type);
    if (homes_[array].width == 1) {
      return std::string(scalar);
    }
    return fmt::format("{}vec{}", scalar == "float" ? "" : scalar.substr(0, 1), homes_[array].width);
  }

  /// The item at the instruction's last operand, clamped.
  [[nodiscard]] std::string array_item(const Instruction& access) const {
    const std::string index = name(access.operands().back());
    const std::int32_t array = homes_[access.slot].array;
    if (access.component == ir::kInRange) {
      return fmt::format("a{}[{}]", array, index);
    }
    return fmt::format("a{}[clamp({}, 0, {})]", array, index, code_.arrays[array].length - 1);
  }

  /// What goes before a statement that changes the item.
  [[nodiscard]] std::string if_in_range(const Instruction& access) const {
    if (access.component == ir::kInRange) {
      return "";
    }
    return fmt::format("if (uint({}) < {}u) ", name(access.operands().back()),
                       code_.arrays[access.slot].length);
  }

  void define(Value at, std::string_view expression) {
    const Instruction& instruction = code_[at];
    const bool is_texel =
        instruction.op == Op::kTargetValue && gives_texel(static_cast<ShaderOp>(instruction.bits));
    const Shield shield = shield_for(code_, instruction, target_.glsl.precise);
    line(fmt::format("{}{} t{} = {};", shield == Shield::kPrecise ? "precise " : "",
                     is_texel ? "uvec4" : name_of(instruction.type), at,
                     shield == Shield::kOpaque ? opaque(instruction.type, expression) : expression));
  }

  void write_array_load(Value at) {
    const ArrayHome& home = homes_[code_[at].slot];
    if (home.width == 1) {
      return define(at, array_item(code_[at]));
    }
    if (home.component == 0) {
      line(fmt::format("{} item{} = {};", item_type(home.array), at, array_item(code_[at])));
    }
    define(at, fmt::format("item{}.{}", at - home.component, "xyzw"[home.component]));
  }

  void write_array_store(Value at) {
    const Instruction& store = code_[at];
    const ir::Array& array = code_.arrays[store.slot];
    const Value index = store.operands().back();
    if (const ArrayHome& home = homes_[store.slot]; home.width > 1) {
      std::vector<Value> components;
      for (Value each = at - home.component; each <= at; ++each) {
        components.push_back(code_[each].args[0]);
      }
      if (std::ssize(components) == home.width) {
        body_.effect(fmt::format("{}{} = {}({});", if_in_range(store), array_item(store),
                                 item_type(home.array), list(components)));
      }
      return;
    }
    if (array.shared || code_[index].op == Op::kConstant || target_.compiler.indexes_array_stores) {
      return body_.effect(
          fmt::format("{}{} = {};", if_in_range(store), array_item(store), name(store.args[0])));
    }
    for (std::int32_t item = 0; item < array.length; ++item) {
      body_.effect(fmt::format("a{0}[{1}] = {2} == {1} ? {3} : a{0}[{1}];", store.slot, item, name(index),
                               name(store.args[0])));
    }
  }

  void write_array_atomic(Value at) {
    const Instruction& instruction = code_[at];
    const auto operation = static_cast<ir::Atomic>(instruction.bits);
    define(at, literal(instruction.type, 0));
    body_.effect(fmt::format("{}t{} = {}({}, {}{});", if_in_range(instruction), at,
                             atomic_function(operation), array_item(instruction),
                             operation == ir::Atomic::kCompareSwap ? name(instruction.args[1]) + ", " : "",
                             name(instruction.args[0])));
  }

  void write_shader_effect(Value at) {
    const Instruction& instruction = code_[at];
    if (instruction.type == Type::kVoid) {
      body_.effect(shader_operation(instruction) + ";");
    } else if (body_.is_flat()) {
      define(at, literal(instruction.type, 0));
      body_.effect(fmt::format("t{} = {};", at, shader_operation(instruction)));
    } else {
      define(at, shader_operation(instruction));
    }
  }

  void write(Value at) {
    const Instruction& instruction = code_[at];
    if (ir::is_arithmetic(instruction.op)) {
      return define(at, arithmetic(instruction));
    }
    switch (static_cast<ir::NonArithmeticOp>(instruction.op)) {
      using enum ir::NonArithmeticOp;
      case kConstant:
        return;
      case kLoad:
        return define(at, fmt::format("v{}", instruction.slot));
      case kStore:
        return body_.effect(fmt::format("v{} = {};", instruction.slot, name(instruction.args[0])));
      case kArrayLoad:
        return write_array_load(at);
      case kArrayStore:
        return write_array_store(at);
      case kArrayAtomic:
        return write_array_atomic(at);
      case kBarrier:
        return body_.effect("memoryBarrierShared(); barrier();");
      case kSubgroupBarrier:
        return body_.effect("subgroupMemoryBarrierShared(); subgroupBarrier();");
      case kShuffle:  // A wide subgroup of the driver's holds several of the language's.
        return define(at, fmt::format("subgroupShuffle({}, uint({}) | (gl_SubgroupInvocationID & ~31u))",
                                      name(instruction.args[0]), name(instruction.args[1])));
      case kBallot:
        return define(at, call("subgroupBallot", instruction) + "[gl_SubgroupInvocationID >> 5]");
      case kIf:
        return body_.begin_if(name(instruction.args[0]));
      case kElse:
        return body_.begin_else();
      case kLoop:
        return body_.begin_loop();
      case kWhile:
        return body_.loop_while(name(instruction.args[0]));
      case kEndIf:
        return body_.end_if();
      case kEndLoop:
        return body_.end_loop();
      case kTargetValue:
        return define(at, shader_operation(instruction));
      case kTargetEffect:
        return write_shader_effect(at);
      // clang-format off
      case kUniform: case kInput: case kGather: case kScatterRead: case kPosition: case kExtent: case kLocalId:
      case kOutput: case kScatter: case kScatterAtomic: case kPush: case kDiscard:
        // clang-format on
        throw Error(fmt::format("'{}' was not lowered for a shader", name_of(instruction.op)));
    }
  }

  const ShaderKernel& shader_;
  const ir::Kernel& code_;
  const Target& target_;
  const StageTraits& stage_;
  std::vector<ArrayHome> homes_ = find_array_homes(code_);
  GlslLibrary library_;
  GlslBlocks body_;
};

}  // namespace

std::int32_t zeroing_passes(const ir::Array& array) {
  constexpr std::int32_t kLongestInitialiser = 128;
  return array.shared || array.length <= kLongestInitialiser ? 0 : ceil_div(array.length, 4);
}

std::string write_glsl(const ShaderKernel& shader, const Target& target, const StageTraits& stage) {
  return Writer(shader, target, stage).run();
}

}  // namespace runnel::shader
