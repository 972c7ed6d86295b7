#include "backends/gl/codegen/glsl_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/gl/codegen/glsl_blocks.hpp"
#include "backends/gl/codegen/glsl_library.hpp"
#include "backends/gl/codegen/glsl_resources.hpp"
#include "backends/gl/codegen/shared_vectors.hpp"
#include "backends/gl/quirks.hpp"
#include "runtime/ir/evaluate.hpp"
#include "runtime/ir/proven_bounds.hpp"
#include "runtime/ir/subgroups.hpp"

namespace runnel::gl {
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

std::string_view infix(Op op, Type operand) {
  const bool logical = operand == Type::kBool;
  switch (op) {
    // clang-format off
    case Op::kAdd: return "+";
    case Op::kSub: return "-";
    case Op::kMul: return "*";
    case Op::kDiv: return ir::is_real(operand) ? "/" : "";
    case Op::kAnd: return logical ? "&&" : "&";
    case Op::kOr: return logical ? "||" : "|";
    case Op::kXor: return logical ? "!=" : "^";
    case Op::kEq: return "==";
    case Op::kNe: return "!=";
    case Op::kLt: return "<";
    case Op::kLe: return "<=";
    default: return "";
      // clang-format on
  }
}

/// Whether a sum is subtracted from or to another. A compiler that regroups floats would break
/// compensated sums, which do that.
bool subtracts_sums(const ir::Kernel& kernel) {
  const auto is_sum = [&](Value value) {
    return kernel[value].op == Op::kAdd || kernel[value].op == Op::kSub;
  };
  return std::any_of(kernel.code.begin(), kernel.code.end(), [&](const Instruction& i) {
    return i.op == Op::kSub && ir::is_real(i.type) && (is_sum(i.args[0]) || is_sum(i.args[1]));
  });
}

/// Leaves room for the conditions in the functions that a shader calls, and for those of its loops.
constexpr int kShallowBranches = 16;

class Writer {
 public:
  // `precise` forbids fused multiply-adds, which only hardware would miss.
  Writer(const ShaderKernel& shader, const Capabilities& caps)
      : shader_(shader),
        code_(shader.code),
        caps_(caps),
        precise_(caps.features.precise && (caps.software_schedules || subtracts_sums(code_))),
        body_(caps.has(Quirk::kShallowBranches) ? kShallowBranches : std::numeric_limits<int>::max()) {}

  std::string run() {
    const std::string shared = declare_storage();
    for (Value at = 0; at < static_cast<Value>(code_.code.size()); ++at) {
      write(at);
    }
    std::string text = caps_.glsl_header;
    if (ir::uses_subgroups(code_)) {
      text +=
          "#extension GL_KHR_shader_subgroup_ballot : require\n"
          "#extension GL_KHR_shader_subgroup_shuffle : require\n";
    }
    if (caps_.gles()) {
      text += "precision highp float;\nprecision highp int;\n";
    }
    const GridForm& grid = shader_.variant.grid;
    if (grid.stage == Stage::kCompute) {
      text += fmt::format("layout(local_size_x = {}, local_size_y = {}) in;\n", grid.group_width,
                          grid.group_height);
    }
    return text + shared + declare_resources(shader_, caps_) + library_.text() + "\nvoid main() {\n" +
           body_.text() + "}\n";
  }

 private:
  void line(std::string_view text) { body_.line(text); }

  /// Declares the words, variables and private arrays in `main`, and returns the shared arrays.
  std::string declare_storage() {
    // Read once here, since llvmpipe leaves a uniform's load inside any loop that uses it.
    for (std::int32_t i = 0; i < std::ssize(shader_.words); ++i) {
      line(fmt::format("uint w{} = {};", i, word_expression(i)));
    }
    for (std::size_t i = 0; i < code_.variables.size(); ++i) {
      line(fmt::format("{} v{} = {};", name_of(code_.variables[i]), i, literal(code_.variables[i], 0)));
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
            passes, i, 2 * passes, array.length - passes, literal(array.type, 0)));
        continue;
      }
      std::string zeros = literal(array.type, 0);
      for (std::int32_t item = 1; item < array.length; ++item) {
        zeros += ", " + literal(array.type, 0);
      }
      line(fmt::format("{0} a{1}[{2}] = {0}[{2}]({3});", name_of(array.type), i, array.length, zeros));
    }
    return shared;
  }

  [[nodiscard]] std::string name(Value value) const {
    return code_[value].op == Op::kConstant ? literal(code_[value].type, code_[value].bits)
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

  /// GLSL leaves open what min and max make of NaN. Mesa's software drivers take the other operand.
  std::string extreme(const Instruction& instruction) {
    std::string plain = call(name_of(instruction.op), instruction);
    if (!ir::is_real(instruction.type) || caps_.software_schedules) {
      return plain;
    }
    return fmt::format("{0}({1}) ? {2} : {0}({2}) ? {1} : {3}",
                       instruction.type == Type::kDouble ? "isnan" : library_.use("is_nan"),
                       name(instruction.args[0]), name(instruction.args[1]), plain);
  }

  std::string arithmetic(const Instruction& instruction) {
    const Op op = instruction.op;
    const Type operand = code_[instruction.args[0]].type;
    const std::string a = name(instruction.args[0]);
    if (const std::string_view symbol = infix(op, operand); !symbol.empty()) {
      return fmt::format("{} {} {}", a, symbol, name(instruction.args[1]));
    }
    switch (op) {
      case Op::kNeg:
        return "-" + a;
      case Op::kAbs:
        return operand == Type::kUint ? a : call("abs", instruction);
      case Op::kNot:
        return (operand == Type::kBool ? "!" : "~") + a;
      case Op::kShl:
      case Op::kShr:
        return fmt::format("{} {} ({} & {})", a, op == Op::kShl ? "<<" : ">>", name(instruction.args[1]),
                           literal(operand, 31));
      case Op::kSelect:
        return fmt::format("{} ? {} : {}", a, name(instruction.args[1]), name(instruction.args[2]));
      case Op::kConvert:
      case Op::kBitcast:
        return conversion(instruction, operand);
      case Op::kIndex:
        return fmt::format("{}(floor({} + 0.25))", library_.use("int_of_float"), a);
      case Op::kMulHigh:
        return call(library_.use("mul_high"), instruction);
      case Op::kPopCount:
        return caps_.since(40, 31) ? fmt::format("uint(bitCount({}))", a)
                                   : call(library_.use("popcount"), instruction);
      case Op::kMin:
      case Op::kMax:
        return extreme(instruction);
      case Op::kRsqrt:
        return call("inversesqrt", instruction);
      case Op::kIsNan:
      case Op::kIsInf:
        return call(
            operand == Type::kDouble ? name_of(op) : library_.use(op == Op::kIsNan ? "is_nan" : "is_inf"),
            instruction);
      case Op::kDiv:
      case Op::kRem:
      case Op::kPow:
      case Op::kAsin:
      case Op::kAcos:
      case Op::kAtan:
      case Op::kAtan2:
      case Op::kSinh:
      case Op::kCosh:
      case Op::kTanh:
        return call(library_.use(fmt::format("{}_{}", name_of(op), name_of(operand))), instruction);
      default:
        return call(name_of(op), instruction);
    }
  }

  [[nodiscard]] std::string shader_operation(const Instruction& instruction) const {
    const char axis = "xyzw"[instruction.part % 4];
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
      case ShaderOp::kMakeDouble:
        return fmt::format("packDouble2x32(uvec2({}))", list(operands));
      case ShaderOp::kDoubleWord:
        return fmt::format("unpackDouble2x32({}).{}", name(operands[0]), axis);
      case ShaderOp::kPositiveIndex:
        return fmt::format("{0} > 0.0 ? uint(int(min({0} + 0.25, 2147483520.0))) : 0u", name(operands[0]));
      case ShaderOp::kStoreTexel:
        return fmt::format("store{}({}, uvec4({}))", instruction.slot, list(operands.first(2)),
                           list(operands.subspan(2)));
      case ShaderOp::kStoreWord:
        return call(fmt::format("store_word{}", instruction.slot), instruction);
      case ShaderOp::kAtomicWord:
        return call(fmt::format("atomic{}_{}", instruction.slot, instruction.part), instruction);
      default:
        return "check_loops()";
    }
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
    if (access.part == ir::kInRange) {
      return fmt::format("a{}[{}]", array, index);
    }
    return fmt::format("a{}[clamp({}, 0, {})]", array, index, code_.arrays[array].length - 1);
  }

  /// What goes before a statement that changes the item.
  [[nodiscard]] std::string if_in_range(const Instruction& access) const {
    if (access.part == ir::kInRange) {
      return "";
    }
    return fmt::format("if (uint({}) < {}u) ", name(access.operands().back()),
                       code_.arrays[access.slot].length);
  }

  void define(Value at, std::string_view expression) {
    const Instruction& instruction = code_[at];
    const auto shader_op = static_cast<ShaderOp>(instruction.bits);
    const bool is_texel = instruction.op == Op::kTargetValue &&
                          (shader_op == ShaderOp::kFetch || shader_op == ShaderOp::kFetchWords);
    const bool exact =
        precise_ && ir::is_arithmetic(instruction.op) && ir::is_real(code_[instruction.args[0]].type);
    line(fmt::format("{}{} t{} = {};", exact ? "precise " : "",
                     is_texel ? "uvec4" : name_of(instruction.type), at, expression));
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
    if (array.shared || code_[index].op == Op::kConstant || !caps_.has(Quirk::kFirstLaneIndexesStores)) {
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
    switch (instruction.op) {
      case Op::kConstant:
        break;
      case Op::kLoad:
        define(at, fmt::format("v{}", instruction.slot));
        break;
      case Op::kStore:
        body_.effect(fmt::format("v{} = {};", instruction.slot, name(instruction.args[0])));
        break;
      case Op::kArrayLoad:
        write_array_load(at);
        break;
      case Op::kArrayStore:
        write_array_store(at);
        break;
      case Op::kArrayAtomic:
        write_array_atomic(at);
        break;
      case Op::kBarrier:
        body_.effect("memoryBarrierShared(); barrier();");
        break;
      case Op::kSubgroupBarrier:
        body_.effect("subgroupMemoryBarrierShared(); subgroupBarrier();");
        break;
      case Op::kShuffle:
        define(at, fmt::format("subgroupShuffle({}, uint({}))", name(instruction.args[0]),
                               name(instruction.args[1])));
        break;
      case Op::kBallot:
        define(at, call("subgroupBallot", instruction) + ".x");
        break;
      case Op::kIf:
        body_.begin_if(name(instruction.args[0]));
        break;
      case Op::kElse:
        body_.begin_else();
        break;
      case Op::kLoop:
        body_.begin_loop();
        break;
      case Op::kWhile:
        body_.loop_while(name(instruction.args[0]));
        break;
      case Op::kEndIf:
        body_.end_if();
        break;
      case Op::kEndLoop:
        body_.end_loop();
        break;
      case Op::kTargetValue:
        define(at, shader_operation(instruction));
        break;
      case Op::kTargetEffect:
        write_shader_effect(at);
        break;
      default:
        define(at, arithmetic(instruction));
    }
  }

  const ShaderKernel& shader_;
  const ir::Kernel& code_;
  const Capabilities& caps_;
  bool precise_;
  std::vector<ArrayHome> homes_ = find_array_homes(code_);
  GlslLibrary library_;
  GlslBlocks body_;
};

}  // namespace

std::int32_t zeroing_passes(const ir::Array& array) {
  constexpr std::int32_t kLongestInitialiser = 128;
  return array.shared || array.length <= kLongestInitialiser ? 0 : ceil_div(array.length, 4);
}

std::string write_glsl(const ShaderKernel& shader, const Capabilities& caps) {
  return Writer(shader, caps).run();
}

}  // namespace runnel::gl
