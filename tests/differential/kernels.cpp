#include "tests/differential/kernels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <span>
#include <utility>

#include "tests/support/random.hpp"

namespace runnel::test {
namespace {

constexpr Kind kFloat{"float", Scalar::kFloat};
constexpr Kind kInt{"int", Scalar::kInt32};
constexpr Kind kInexact{"float", Scalar::kFloat, 1, false};
constexpr Kind kWildFloat{.name = "float", .scalar = Scalar::kFloat, .wild = true};
constexpr Kind kDouble{.name = "double", .scalar = Scalar::kDouble, .wild = true};
constexpr Kind kLongInteger{"long", Scalar::kInt64};
constexpr Kind kRarerKinds[] = {
    {"float2", Scalar::kFloat, 2}, {"float3", Scalar::kFloat, 3}, {"float4", Scalar::kFloat, 4},
    {"uint", Scalar::kUint32},     {"uint2", Scalar::kUint32, 2}, {"int3", Scalar::kInt32, 3},
    {"char", Scalar::kInt8},       {"uchar", Scalar::kUint8},     {"uchar3", Scalar::kUint8, 3},
    {"char4", Scalar::kInt8, 4},   {"short", Scalar::kInt16},     {"ushort2", Scalar::kUint16, 2},
    {"float", Scalar::kHalf},      {"float", Scalar::kUnorm8},    {"float2", Scalar::kSnorm8, 2}};

constexpr int kMapsPerModule = 5;
constexpr int kExpressionDepth = 2;

// In a pattern, `$` and a letter stand for a random expression:
//   f  a tame float        w  an exact float that is not tame      i  an int      u  a uint
//   b  a condition         d  a small constant                     n  a small int, maybe negative
//   s  a wild float        x  a wild double                        l  a long
// A capital letter is a variable, a parameter or a literal of that type.
using Patterns = std::vector<std::string_view>;

const Patterns& patterns_of(char type) {
  static const std::map<char, Patterns> kGrammar{
      {'f',
       {"min($f, $f)", "max($f, $f)", "abs($f)", "(-$f)", "floor($f)", "ceil($f)", "round($f)", "frac($f)",
        "sign($f)", "step($f, $f)", "($b ? $f : $f)", "(fmod(floor($w * 4.0f), 1021.0f) * 0.25f)",
        "clamp(floor($w), -256.0f, 256.0f)", "(frac($w * 0.0625f) < 0.5f ? $F : $F)",
        "((float)((int)($w * 4.0f) % 1021) * 0.25f)", "(float)($i % 251)", "(float)($u & 255u)", "(float)$b",
        "mixed($f, $i)"}},
      {'w',
       {"($f + $f)", "($f - $f)", "($f * $f)", "($f * $f + $f)", "($f / 4.0f)", "lerp($f, $f, 0.25f)",
        "dot(float2($f, $f), float2($F, 2.0f))"}},
      {'i',
       {"($i + $i)",
        "($i - $i)",
        "($i * $i)",
        "($i / ($I ^ $i))",
        "($i % ($I ^ $i))",
        "($i / $d)",
        "($i % $d)",
        "($i & $i)",
        "($i | $i)",
        "($i ^ $i)",
        "(~$i)",
        "(-$i)",
        "($i << ($i & 63))",
        "($i >> $d)",
        "min($i, $i)",
        "max($i, $i)",
        "abs($i)",
        "($b ? $i : $i)",
        "(int)$w",
        "(int)$u",
        "(int)$b",
        "(int)($f * 16777216.0f)"}},
      {'u',
       {"($u + $u)", "($u * $u)", "($u / ($U >> 9))", "($u % ($U >> 20))", "($u / $du)", "($u % $du)",
        "($u ^ $u)", "($u >> ($u & 63u))", "max($u, $u)", "(uint)$i", "(uint)$w",
        "(uint)($f * 33554432.0f)"}},
      {'b',
       {"($f < $f)", "($w >= $f)", "($f == $f)", "($i < $i)", "(($i & 3) != 0)", "($u <= $u)", "($b && $b)",
        "($b || $b)", "(!$b)"}},
      {'s',
       {"($s + $s)", "($s - $s)", "($s * $s)", "($s * $s + $s)", "fma($s, $s, $s)", "(-$s)", "abs($s)",
        "floor($s)", "($s / 4.0f)", "($s * 0.0f)", "($s + 0.0f)", "($s * (float)$b)", "($s < $s ? $s : $s)",
        "(!($s >= $s) ? $s : $s)", "(isnan($s) ? $f : $s)", "(min($s, $s) + 0.0f)", "(float)$l", "$f"}},
      {'x',
       {"($x + $x)", "($x - $x)", "($x * $x)", "fma($x, $x, $x)", "(-$x)", "floor($x)", "($x * 0.0)",
        "($x <= $x ? $x : $x)", "(double)$s", "(double)(float)$x", "(double)$l"}},
      {'l',
       {"($l + $l)", "($l - $l)", "($l * $l)", "($l / $L)", "($l % $d)", "($l ^ $l)", "($l << ($i & 63))",
        "($l >> $d)", "(long)((ulong)$l >> ($i & 63))", "min($l, $l)", "($l < $l ? $l : $l)", "(long)$i",
        "(long)$u", "(long)($f * 1e9f)"}},
      {'n', {"(($i + k) % 7)", "(($i + k) & 3)", "(int)(($f + a) * 0.03125f)", "(k % 5)"}}};
  return kGrammar.at(type);
}

constexpr std::string_view kMathsPatterns[] = {"exp($f / 32.0f)",
                                               "exp2($f / 32.0f)",
                                               "log(abs($f) + 0.25f)",
                                               "log2(abs($f) + 0.25f)",
                                               "sin($f)",
                                               "cos($f)",
                                               "tan($f / 256.0f)",
                                               "asin($f / 256.0f)",
                                               "acos($f / 256.0f)",
                                               "atan($f)",
                                               "atan2($f + 0.125f, $f)",
                                               "sinh($f / 64.0f)",
                                               "cosh($f / 64.0f)",
                                               "tanh($f / 16.0f)",
                                               "sqrt(abs($f))",
                                               "rsqrt(abs($f) + 1.0f)",
                                               "$f / (abs($f) + 3.0f)",
                                               "pow(abs($f) + 0.5f, $f / 128.0f)",
                                               "abs($f) * 0.1f + abs($f)",
                                               "erf($f / 64.0f)",
                                               "cbrt($f)"};

/// Updates whose order makes no difference, of a scatter element written `{0}`.
constexpr std::pair<Kind, std::string_view> kUpdates[] = {{kInt, "{0} += $i;"},
                                                          {kInt, "atomicXor({0}, $i);"},
                                                          {kInt, "if ($b) atomicMin({0}, $i);"},
                                                          {kFloat, "atomicMax({0}, $f);"},
                                                          {kLongInteger, "{0} += $l;"}};

constexpr std::string_view kSubKernel = R"(kernel float mixed(float v, int n) {
  if ((n & 1) == 0) return -v;
  return floor(v * 0.5f);
}
#define KEPT(v) ((abs(v) > 0 && abs(v) < 0.015625f) || (abs(v) > 64 && !isinf(v)) ? 1.5f : v)
kernel float kept_float(float v) { return KEPT(v); }
kernel double kept_double(double v) { return KEPT(v); }
)";

class KernelWriter {
 public:
  KernelWriter(Random& random, const RandomModule& module, std::span<const Kind> kinds)
      : random_(random), rank_(module.rank), needs_(module.needs), kinds_(kinds) {}

  /// Its first input is of the kind `takes`, and its first output of the kind `gives`.
  std::string write(RandomKernel& kernel, const Kind& takes, const Kind& gives, bool with_statements) {
    std::string parameters = declare_parameters(kernel, takes, gives);
    const bool has_groups = needs_.groups && random_.chance(0.5);
    if (has_groups) {
      line(0, fmt::format("shared int ring[{}]; ring[instanceInGroup().x] = $i; syncGroup();", kGroupSize));
      leaves_.push_back({'i', fmt::format("ring[$n & {}]", kGroupSize - 1)});
    }
    if (needs_.scatter && random_.chance(0.5)) {
      parameters += add_scatter(kernel);
    }
    if (with_statements) {
      line(0, "int table[4] = {$I, $I, 0, 0};");
      leaves_.push_back({'i', "table[$n]"});
      for (const char type : {'f', 'i', 'u'}) {
        declare_variable(0, type);
      }
      block(0, random_.between(2, 3), false);
    }
    for (const auto& [name, kind] : outputs_) {
      assign_output(0, name, kind);
    }
    const bool is_wild = std::ranges::any_of(outputs_, [](const auto& output) { return output.second.wild; });
    return fmt::format("{}{}kernel void {}({}) {{\n{}}}\n", is_wild ? "[precise] " : "",
                       has_groups ? fmt::format("Attribute[GroupSize({}, 1, 1)] ", kGroupSize) : "",
                       kernel.name, parameters, body_);
  }

 private:
  struct Leaf {
    char type;
    std::string pattern;
    bool assignable = false;
  };

  static std::string component(const Kind& kind, int part) {
    return kind.width == 1 ? "" : fmt::format(".{}", "xyzw"[part]);
  }

  std::string declare_parameters(RandomKernel& kernel, const Kind& takes, const Kind& gives) {
    std::string list = "float a, int k";
    kernel.parameters = {{ParameterKind::kConstant, kFloat}, {ParameterKind::kConstant, kInt}};
    leaves_ = {{'f', "a"}, {'i', "k"}, {'u', "(uint)k"}};
    const auto add = [&](ParameterKind role, const Kind& kind, std::string_view name,
                         std::string_view suffix) {
      kernel.parameters.push_back({role, kind});
      list +=
          fmt::format(", {}{} {}{}", role == ParameterKind::kOutput ? "out " : "", kind.name, name, suffix);
    };
    for (int i = 1, inputs = random_.between(1, 2); i <= inputs; ++i) {
      const Kind kind = i == 1 ? takes : random_.pick(kinds_);
      add(ParameterKind::kInput, kind, fmt::format("in{}", i), "<>");
      for (int read = 0; read < std::min(kind.width, 2); ++read) {
        add_read(kind, fmt::format("in{}", i));
      }
    }
    if (random_.chance(0.5)) {
      const Kind kind = random_.chance(0.5) ? takes : random_.pick(kinds_);
      add(ParameterKind::kGather, kind, "g", std::string("[][][][]", 2 * rank_));
      add_read(kind, gather());
      add_read(kind, gather());
    }
    if (random_.chance(0.5)) {
      leaves_.push_back({'i', fmt::format("instance().{}", "xyzw"[random_.between(0, rank_ - 1)])});
      leaves_.push_back({'f', "min(indexof(in1).x, 256.0f)"});
    }
    const int outputs = random_.chance(0.6) ? 1 : random_.between(2, 3);
    for (int i = 0; i < outputs; ++i) {
      outputs_.emplace_back(fmt::format("r{}", i), i == 0                ? gives
                                                   : random_.chance(0.5) ? kInexact
                                                                         : random_.pick(kinds_));
      add(ParameterKind::kOutput, outputs_.back().second, outputs_.back().first, "<>");
    }
    return list;
  }

  /// Writes the update, and returns the parameter's declaration.
  std::string add_scatter(RandomKernel& kernel) {
    const auto [kind, update] = random_.pick(kUpdates);
    kernel.parameters.push_back({ParameterKind::kScatter, kind});
    std::string element = "s";
    for (int axis = 0; axis < rank_; ++axis) {
      element += "[$n]";
    }
    line(0, fmt::format(fmt::runtime(update), element));
    return fmt::format(", out {} s{}", kind.name, std::string("[][][][]", 2 * rank_));
  }

  /// A stencil, a strided or mirrored read, or one that depends on data.
  std::string gather() {
    constexpr std::string_view kIndices[] = {"instance().{0}",
                                             "instance().{0} + $d",
                                             "instance().{0} - 1",
                                             "indexof(r0).{0} - 2.0f",
                                             "indexof(r0).{0} + 1.0f",
                                             "instance().{0} * 2 + 1",
                                             "instance().{0} + k % 4",
                                             "9 - instance().{0}",
                                             "indexof(r0).{0} * 0.5f",
                                             "k & 7",
                                             "$n",
                                             "$F"};
    std::string text = "g";
    for (int axis = rank_ - 1; axis >= 0; --axis) {
      text += expand('[' + fmt::format(fmt::runtime(random_.pick(kIndices)), "xyzw"[axis]) + ']', 0);
    }
    return text;
  }

  void add_read(const Kind& kind, const std::string& element) {
    const std::string read = element + component(kind, random_.between(0, kind.width - 1));
    switch (kind.scalar) {
      case Scalar::kFloat:
        leaves_.push_back({kind.wild ? 's' : 'f', read});
        break;
      case Scalar::kDouble:
        leaves_.push_back({'x', read});
        break;
      case Scalar::kInt64:
        leaves_.push_back({'l', read});
        break;
      case Scalar::kHalf:
        leaves_.push_back({'f', fmt::format("(floor({} * 4.0f) * 0.25f)", read)});
        break;
      case Scalar::kUnorm8:
      case Scalar::kSnorm8:
        leaves_.push_back(
            {'f', fmt::format("floor({} * {}.0f + 0.5f)", read, kind.scalar == Scalar::kUnorm8 ? 255 : 127)});
        break;
      case Scalar::kUint32:
        leaves_.push_back({'u', read});
        break;
      default:
        leaves_.push_back({'i', "(int)" + read});
    }
  }

  /// An int that depends on everything in sight, so that little of a kernel is dead code.
  [[nodiscard]] std::string digest() const {
    std::string text = "0";
    for (const Leaf& leaf : leaves_) {
      const bool is_real = leaf.type == 'f' || leaf.type == 's' || leaf.type == 'x';
      text = fmt::format("({} * 3 + (int)({}{}))", text, leaf.pattern, is_real ? " * 4.0f" : "");
    }
    return text;
  }

  void assign_output(int depth, const std::string& name, const Kind& kind) {
    if (kind.wild || kind == kLongInteger) {
      const std::string_view real = kind == kDouble ? "kept_double($x)" : "kept_float($s)";
      return line(depth, fmt::format("{} = {};", name, kind.wild ? real : "$l"));
    }
    const int digested = depth == 0 && kind.exact ? random_.between(0, kind.width - 1) : -1;
    for (int part = 0; part < kind.width; ++part) {
      std::string value = "$i";
      if (!kind.exact) {
        value = random_.pick(kMathsPatterns);
      } else if (kind.scalar == Scalar::kFloat) {
        value = "$f";
      } else if (kind.scalar == Scalar::kHalf) {
        value = "$w / 512.0f";  // more bits than a half holds
      } else if (kind.scalar == Scalar::kUnorm8 || kind.scalar == Scalar::kSnorm8) {
        value = "$f / 128.0f";
      } else if (kind.scalar == Scalar::kUint32) {
        value = "$u";
      }
      if (part == digested && value.find_first_of("fw") == std::string::npos) {
        value += fmt::format(" + ({}){}", value == "$u" ? "uint" : "int", digest());
      } else if (part == digested) {
        value.replace(0, 2,
                      fmt::format("((float)(((int)({} * 16.0f) + {}) % 1021) * {}f)", value.substr(0, 2),
                                  digest(), kind.scalar == Scalar::kHalf ? 61.25 : 0.25));
      }
      line(depth, fmt::format("{}{} = {};", name, component(kind, part), value));
    }
  }

  void declare_variable(int depth, char type) {
    const std::string name = fmt::format("v{}", names_++);
    line(depth, fmt::format("{} {} = ${};",
                            type == 'f'   ? "float"
                            : type == 'i' ? "int"
                                          : "uint",
                            name, depth == 0 ? static_cast<char>(std::toupper(type)) : type));
    leaves_.push_back({type, name, true});
  }

  void block(int depth, int statements, bool in_loop) {
    const std::size_t visible = leaves_.size();
    for (int i = 0; i < statements; ++i) {
      statement(depth, in_loop);
    }
    if (depth > 0) {
      assignment(depth);
      leaves_.resize(visible);
    }
  }

  void statement(int depth, bool in_loop) {
    const int choice = random_.between(depth < 2 ? 0 : 7, 15);
    if (choice < 3) {
      line(depth, random_.chance(0.75) ? "if ($b) {" : "if (k & 1) {");
      block(depth + 1, random_.between(0, 2), in_loop);
      if (random_.chance(0.5)) {
        line(depth, "} else {");
        block(depth + 1, random_.between(0, 1), in_loop);
      }
      line(depth, "}");
    } else if (choice < 6) {
      loop(depth);
    } else if (choice == 6) {
      line(depth, "switch ($n) {");
      for (const char* label : {"case 0: {", "case 2: {", "default: {"}) {
        line(depth, label);
        block(depth + 1, 0, in_loop);
        line(depth, random_.chance(0.7) ? "} break;" : "}");
      }
      line(depth, "}");
    } else if (choice < 10 && in_loop) {
      line(depth, random_.chance(0.5) ? "if ($b) break;" : "if ($b) continue;");
    } else if (choice == 10) {
      line(depth, "if ($b && ($I & 1) == 0) {");
      if (random_.chance(0.7)) {
        const auto [name, kind] = random_.pick(outputs_);
        assign_output(depth + 1, name, kind);
      }
      line(depth + 1, "return;");
      line(depth, "}");
    } else if (choice < 13) {
      line(depth, "table[$n] = $i;");
    } else if (choice == 13) {
      declare_variable(depth, "fiu"[random_.between(0, 2)]);
    } else {
      assignment(depth);
    }
  }

  void loop(int depth) {
    constexpr std::pair<std::string_view, std::string_view> kForms[] = {
        {"for (int {0} = 0; {0} < $n; {0}++) {{", "}}"},
        {"for (int {0} = $n; {0} < 3; {0} += 2) {{", "}}"},
        {"for (int {0} = 0; {0} < (k & 3); {0}++) {{", "}}"},
        {"for (int {0} = 0; {0} < 3; {0}++) {{", "}}"},
        {"int {0} = 0; while ({0}++ < 4 && $b) {{", "}}"},
        {"int {0} = 0; do {{", "}} while (++{0} < $n);"}};
    const auto [open, close] = random_.pick(kForms);
    const std::string counter = fmt::format("n{}", names_++);
    line(depth, fmt::format(fmt::runtime(open), counter));
    leaves_.push_back({'i', counter});
    block(depth + 1, random_.between(1, 2), true);
    leaves_.pop_back();
    line(depth, fmt::format(fmt::runtime(close), counter));
  }

  void assignment(int depth) {
    Leaf target = random_.pick(leaves_);
    while (!target.assignable) {
      target = random_.pick(leaves_);
    }
    const bool compound = target.type != 'f' && random_.chance(0.6);
    line(depth, fmt::format("{} {}= ${};", target.pattern, compound ? "+" : "", target.type));
  }

  void line(int depth, std::string_view pattern) {
    body_ += fmt::format("{:{}}{}\n", "", 2 * depth + 2, expand(pattern, kExpressionDepth));
  }

  std::string expand(std::string_view pattern, int depth) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      text += pattern[at] == '$' ? expression(pattern[++at], depth) : std::string(1, pattern[at]);
    }
    return text;
  }

  std::string expression(char type, int depth) {
    if (type == 'd') {
      return std::to_string(random_.between(1, 9));
    }
    if (type < 'a') {
      return leaf(static_cast<char>(std::tolower(type)));
    }
    const bool has_leaves = type != 'w' && type != 'b' && type != 'n';
    if (has_leaves && (depth <= 0 || random_.chance(depth < kExpressionDepth ? 0.6 : 0.1))) {
      return leaf(type);
    }
    return expand(random_.pick(patterns_of(type)), type == 'w' ? depth : depth - 1);
  }

  std::string leaf(char type) {
    const bool is_wild = type == 's' || type == 'x';
    if ((is_wild || type == 'l') && random_.chance(0.2)) {
      constexpr std::string_view kReals[] = {"0.0f", "(-0.0f)", "1.0f", "0.1f", "INFINITY", "NAN"};
      return is_wild ? fmt::format("({}){}", type == 's' ? "float" : "double", random_.pick(kReals))
                     : fmt::format("{}L", random_.bits() >> random_.between(1, 60));
    }
    if (!is_wild && type != 'l' && random_.chance(0.12)) {
      return type == 'f' ? fmt::format("({:.2f}f)", random_.between(-40, 40) / 4.0)
                         : fmt::format("{}{}", random_.between(1, 1 << random_.between(2, 30)),
                                       type == 'u' ? "u" : "");
    }
    Leaf chosen = random_.pick(leaves_);
    for (int tries = 0; tries < 2 && chosen.type != type; ++tries) {
      chosen = random_.pick(leaves_);
    }
    std::string text = expand(chosen.pattern, 0);
    if (chosen.type == type) {
      return text;
    }
    if (type == 'f') {
      return fmt::format("(float)(((int){} & 127) - 64)", text);
    }
    if (is_wild) {
      return fmt::format("(({})(((int){} & 127) - 64) * 0.3f)", type == 's' ? "float" : "double", text);
    }
    const std::map<char, std::string_view> casts{{'i', ""}, {'u', "(uint)"}, {'l', "(long)"}};
    return fmt::format("{}(int){}", casts.at(type), text);
  }

  Random& random_;
  int rank_;
  Needs needs_;
  std::span<const Kind> kinds_;
  std::vector<Leaf> leaves_;
  std::vector<std::pair<std::string, Kind>> outputs_;
  std::string body_;
  int names_ = 0;
};

void add_reduction(RandomModule& module, const Kind& kind, std::string_view body, bool tame = true) {
  const std::string name = fmt::format("fold{}", module.reductions.size());
  module.source += fmt::format("reduce void {0}({1} v<>, reduce {1} t<>) {{ {2} }}\n", name, kind.name, body);
  module.reductions.push_back({name, kind, tame});
}

}  // namespace

RandomModule random_module(std::uint64_t seed) {
  constexpr int kRanks[] = {1, 1, 2, 2, 2, 2, 3, 4};
  Random random(seed);
  // Consecutive seeds take turns, so that a short run has each need.
  const Needs needs{.doubles = seed % 4 == 1, .scatter = seed % 3 == 2, .groups = seed % 5 == 3};
  RandomModule module{.rank = random.pick(kRanks), .needs = needs, .source = std::string(kSubKernel)};
  // Few kinds, so that one kernel's outputs often fit another's inputs.
  const Kind& wide = needs.doubles ? kDouble : kLongInteger;
  const Kind kinds[] = {kFloat, kWildFloat, kInt, random.pick(kRarerKinds), random.pick(kRarerKinds),
                        wide,   kFloat};
  Kind takes = kFloat;
  for (int i = 0; i < kMapsPerModule; ++i) {
    const Kind gives = i + 1 < kMapsPerModule ? random.pick(kinds) : kFloat;
    RandomKernel& kernel = module.maps.emplace_back(RandomKernel{.name = fmt::format("map{}", i)});
    module.source +=
        KernelWriter(random, module, kinds).write(kernel, std::exchange(takes, gives), gives, i % 2 == 1);
  }
  add_reduction(module, kFloat, "t += v;", false);
  add_reduction(module, kInt, random.chance(0.5) ? "t += v;" : "if ((v & 7) == 0) t = v;");
  add_reduction(module, kLongInteger, "t += v;");
  const Kind& other = kinds[3];
  if (other.name == "uint2") {
    add_reduction(module, other, "t = uint2(t.x * v.x, t.y * v.x + v.y);");
  } else {
    add_reduction(module, other, random.chance(0.5) ? "t = max(t, v);" : "t = v;");
  }
  return module;
}

}  // namespace runnel::test
