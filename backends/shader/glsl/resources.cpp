#include "backends/shader/glsl/resources.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>
#include <set>

namespace runnel::shader {
namespace {

// By the bytes of a texel, over 8.
constexpr std::string_view kTexelTypes[] = {"uint", "uvec2", "uvec4"};
constexpr std::string_view kImageFormats[] = {"r32ui", "rg32ui", "rgba32ui"};

std::string_view texel_type(std::uint32_t bytes) { return kTexelTypes[bytes / 8]; }

std::string_view dimensions(Storage storage) {
  if (storage == Storage::kBuffer) {
    return "Buffer";
  }
  return storage == Storage::kRect ? "2DRect" : "2D";
}

class ResourceWriter {
 public:
  ResourceWriter(const ShaderKernel& shader, std::size_t number, const Target& target,
                 const StageTraits& stage)
      : shader_(shader),
        number_(number),
        resource_(shader.resources[number]),
        form_(shader.variant.streams[resource_.slot]),
        target_(target),
        stage_(stage) {}

  [[nodiscard]] std::string text() const {
    std::string text = "\n";
    for (int segment = 0; segment < form_.segments; ++segment) {
      text += declaration(segment);
    }
    if (resource_.by_words) {
      return text + word_functions();
    }
    return text + (is_fetched() ? fetch_function() : "") + (resource_.written ? store_function() : "");
  }

 private:
  using Statement = std::function<std::string(const std::string& segment)>;

  [[nodiscard]] std::string declaration(int segment) const {
    const std::string name = segment_name(number_, segment);
    const int binding = resource_.binding + segment;
    switch (form_.route) {
      case Route::kSampler:
        return fmt::format("{}uniform highp usampler{} {};\n",
                           target_.glsl.explicit_layouts ? fmt::format("layout(binding = {}) ", binding) : "",
                           form_.layered ? "2DArray" : dimensions(form_.storage), name);
      case Route::kImage:
        if (form_.layered) {
          return fmt::format("layout(binding = {0}, r32{1}) uniform highp {2}image2DArray {3};\n", binding,
                             resource_.signed_words ? "i" : "ui", resource_.signed_words ? "i" : "u", name);
        }
        return fmt::format("layout(binding = {}, {}) {} uniform highp uimage{} {};\n", binding,
                           kImageFormats[resource_.texel_bytes / 8],
                           resource_.written ? "writeonly" : "readonly", dimensions(form_.storage), name);
      case Route::kStorageBlock:
        if (!resource_.written) {
          return fmt::format(
              "layout(binding = {0}, std430) restrict readonly buffer source_{2} {{ {1} {2}[]; }};\n",
              binding, texel_type(read_item_bytes()), name);
        }
        return fmt::format("layout(binding = {0}, std430) restrict {1}buffer block_{3} {{ {2} {3}[]; }};\n",
                           binding, resource_.by_words || is_fetched() ? "" : "writeonly ",
                           resource_.by_words ? item_type() : texel_type(resource_.texel_bytes), name);
      case Route::kDrawBuffer:
        break;
    }
    return fmt::format("layout(location = {}) out highp uvec4 {};\n", binding, name);
  }

  [[nodiscard]] std::string_view word_type() const { return resource_.signed_words ? "int" : "uint"; }

  /// The `component` of each of the shader's operations of one kind on this resource.
  [[nodiscard]] std::set<std::int32_t> components_of(ShaderOp op) const {
    std::set<std::int32_t> components;
    for (const ir::Instruction& instruction : shader_.code.code) {
      const bool is_shader_op =
          instruction.op == ir::Op::kTargetEffect || instruction.op == ir::Op::kTargetValue;
      if (is_shader_op && static_cast<ShaderOp>(instruction.bits) == op &&
          instruction.slot == static_cast<std::int32_t>(number_)) {
        components.insert(instruction.component);
      }
    }
    return components;
  }

  /// An output is, if the pass updates it in place.
  [[nodiscard]] bool is_fetched() const {
    return !resource_.written || !components_of(ShaderOp::kFetch).empty();
  }

  /// A scatter array is declared in items as wide as its narrowest store.
  [[nodiscard]] std::int32_t item_words() const {
    const std::set<std::int32_t> widths = components_of(ShaderOp::kStoreWord);
    return widths.empty() || form_.layered || !components_of(ShaderOp::kAtomicWord).empty() ? 1
                                                                                            : *widths.begin();
  }
  [[nodiscard]] std::string_view item_type() const {
    return item_words() == 1 ? word_type() : texel_type(4 * item_words());
  }

  /// A block that is read is declared in texels, unless only single elements are read from it.
  [[nodiscard]] std::uint32_t read_item_bytes() const {
    return components_of(ShaderOp::kFetch).empty() ? 4 * *components_of(ShaderOp::kFetchWords).begin()
                                                   : resource_.texel_bytes;
  }

  [[nodiscard]] std::string block_fetch_functions() const {
    const std::string block = segment_name(number_, 0);
    const auto define = [&](std::string_view name, std::string_view parameters, std::uint32_t bytes,
                            const std::string& words) {
      return fmt::format("uvec4 {}{}({}) {{ return uvec4({}{}); }}\n", name, number_, parameters, words,
                         bytes == 8 ? ", 0u, 0u" : "");
    };
    const bool in_texels = read_item_bytes() == resource_.texel_bytes;
    std::string text =
        in_texels ? define("fetch", "int texel", resource_.texel_bytes, block + "[texel]") : "";
    for (const std::int32_t count : components_of(ShaderOp::kFetchWords)) {
      std::string words =
          fmt::format("{}[texel * {} + (word >> {})]", block, resource_.texel_bytes / 4 / count, count / 2);
      if (in_texels) {
        words = fmt::format(
            fmt::runtime(count == 1 ? "{0}[texel][word]" : "{0}[texel][word], {0}[texel][word + 1]"), block);
      }
      text += define("fetch_words", "int texel, int word", 4 * count, words);
    }
    return text;
  }

  /// A balanced tree of branches, since drivers limit their depth.
  [[nodiscard]] std::string choice_of_segment(int first, int end, std::string_view along,
                                              const Statement& statement) const {
    const int middle = (first + end) / 2;
    const std::string start = fmt::format("int({})", word_expression(resource_.segment_starts[middle]));
    if (middle == first) {
      return fmt::format("{} -= {}; {}", along, start, statement(segment_name(number_, first)));
    }
    return fmt::format("if ({} >= {}) {{ {} }}\n  else {{ {} }}", along, start,
                       choice_of_segment(middle, end, along, statement),
                       choice_of_segment(first, middle, along, statement));
  }

  /// A function that finds the segment which holds coordinate `along`, and then runs `statement`.
  [[nodiscard]] std::string function(std::string_view head, std::string_view along,
                                     const Statement& statement) const {
    if (!form_.segmented) {
      return fmt::format("{} {{ {} }}\n", head, statement(segment_name(number_, 0)));
    }
    std::string text = fmt::format("{} {{\n  ", head);
    if (form_.partial) {
      const std::string first = word_expression(resource_.segment_starts[0]);
      const std::string end = word_expression(resource_.segments_end);
      // A fetch beyond the segments is for a lane or a branch whose result is not used.
      text += resource_.written
                  ? fmt::format("if ({0} < int({1}) || {0} >= int({2})) return{3};\n  ", along, first, end,
                                head.starts_with("void") ? "" : " 0u")
                  : fmt::format("{0} = clamp({0}, int({1}), int({2}) - 1);\n  ", along, first, end);
    }
    return text + choice_of_segment(0, form_.segments, along, statement) + "\n}\n";
  }

  [[nodiscard]] std::string fetch_function() const {
    if (resource_.written) {
      return function(fmt::format("uvec4 fetch{}(int x)", number_), "x", [&](const std::string& segment) {
        return fmt::format("return uvec4({}[x]{});", segment, resource_.texel_bytes == 8 ? ", 0u, 0u" : "");
      });
    }
    if (form_.route == Route::kStorageBlock) {
      return block_fetch_functions();
    }
    if (form_.storage == Storage::kBuffer) {
      return function(fmt::format("uvec4 fetch{}(int x)", number_), "x", [](const std::string& segment) {
        return fmt::format("return texelFetch({}, x);", segment);
      });
    }
    return function(
        fmt::format("uvec4 fetch{}(int x, int y)", number_), "y", [&](const std::string& segment) {
          if (form_.layered) {
            return fmt::format("return texelFetch({}, ivec3(x, y & {}, y >> {}), 0);", segment,
                               (1 << form_.layer_bits) - 1, form_.layer_bits);
          }
          const bool sampled = form_.route == Route::kSampler;
          return fmt::format("return {}({}, ivec2(x, y){});", sampled ? "texelFetch" : "imageLoad", segment,
                             sampled && form_.storage == Storage::k2d ? ", 0" : "");
        });
  }

  [[nodiscard]] std::string store_function() const {
    return function(fmt::format("void store{}(int x, int y, uvec4 texel)", number_), "y",
                    [&](const std::string& segment) {
                      if (form_.route == Route::kDrawBuffer) {
                        return fmt::format("{} = texel;", segment);
                      }
                      return form_.route == Route::kImage
                                 ? fmt::format("imageStore({}, ivec2(x, y), texel);", segment)
                                 : fmt::format("{}[y] = {}(texel);", segment,
                                               texel_type(resource_.texel_bytes));
                    });
  }

  /// An item of a scatter array, `later` on from the one that holds `word` of `texel`: in a block the item
  /// itself, and in array textures the image and the place.
  [[nodiscard]] std::string item_in(const std::string& segment, std::int32_t later = 0) const {
    const std::int32_t item = item_words();
    const std::string number = fmt::format("texel * {} + {}{}", resource_.texel_bytes / 4 / item,
                                           item == 1 ? "word" : fmt::format("(word >> {})", item / 2),
                                           later == 0 ? "" : fmt::format(" + {}", later));
    if (!form_.layered) {
      return fmt::format("{}[{}]", segment, number);
    }
    return fmt::format("{0}, (ivec3({1}) >> ivec3(0, {2}, {3})) & ivec3({4}, {4}, -1)", segment, number,
                       form_.layer_bits, 2 * form_.layer_bits, (1 << form_.layer_bits) - 1);
  }

  [[nodiscard]] std::string item_store(const std::string& place, const std::string& values) const {
    return form_.layered ? fmt::format("imageStore({}, {}vec4({}));", place, word_type().front(), values)
                         : fmt::format("{} = {}({});", place, item_type(), values);
  }

  [[nodiscard]] std::string atomic_statement(ir::Atomic operation, const std::string& segment) const {
    if (operation == ir::Atomic::kLoad) {
      return form_.layered ? fmt::format("return uint(imageLoad({}).x);", item_in(segment))
                           : fmt::format("return uint({});", item_in(segment));
    }
    const std::string_view on_block = atomic_function(operation);
    const std::string name =
        form_.layered ? fmt::format("imageA{}", on_block.substr(1)) : std::string(on_block);
    if (operation != ir::Atomic::kCompareSwap) {
      return fmt::format("return uint({}({}, {}(a)));", name, item_in(segment), word_type());
    }
    // A helper fragment's atomics give undefined values, so a loop that waits for a swap might never end.
    const std::string_view helper = stage_.helper_test(target_.glsl);
    const std::string guard = helper.empty() ? "" : fmt::format("if ({}) return b; ", helper);
    return fmt::format("{0}return uint({1}({2}, {3}(b), {3}(a)));", guard, name, item_in(segment),
                       word_type());
  }

  [[nodiscard]] std::string word_functions() const {
    const std::int32_t item = item_words();
    std::string text;
    for (const std::int32_t width : components_of(ShaderOp::kStoreWord)) {
      const std::vector<std::string_view> names = {"x", "y", "z", "w"};
      const auto values = [&](std::int32_t first, std::int32_t count, std::string_view between) {
        return fmt::format("{}", fmt::join(names.begin() + first, names.begin() + first + count, between));
      };
      const std::string head = fmt::format("void store_word{}(int texel, int word, uint {})", number_,
                                           values(0, width, ", uint "));
      text += function(head, "texel", [&](const std::string& segment) {
        std::string stores;
        for (std::int32_t first = 0; first < width; first += item) {
          stores +=
              (first == 0 ? "" : " ") + item_store(item_in(segment, first / item), values(first, item, ", "));
        }
        return stores;
      });
    }
    for (const std::int32_t code : components_of(ShaderOp::kAtomicWord)) {
      text += function(fmt::format("uint atomic{}_{}(int texel, int word, uint a, uint b)", number_, code),
                       "texel", [&](const std::string& segment) {
                         return atomic_statement(static_cast<ir::Atomic>(code), segment);
                       });
    }
    return text;
  }

  const ShaderKernel& shader_;
  std::size_t number_;
  const Resource& resource_;
  const StreamForm& form_;
  const Target& target_;
  const StageTraits& stage_;
};

std::string loop_check(const ShaderKernel& shader) {
  const std::string sentinel =
      "\n" + loop_sentinel(shader.variant.grid.stage, word_expression(shader.two_word));
  if (shader.variant.grid.guard == LoopGuard::kFlag) {
    return sentinel + fmt::format(
                          "layout(binding = {}, std430) writeonly buffer flag {{ uint loops_cut_short; }};\n"
                          "void check_loops() {{ if (!runnel_loops_ended()) loops_cut_short = 1u; }}\n",
                          shader.flag_binding);
  }
  return sentinel + fmt::format("void check_loops() {{ if (runnel_loops_ended() && {} != 0u) discard; }}\n",
                                word_expression(shader.probing_word));
}

}  // namespace

// Once a driver's budget of loop passes is spent, every later loop makes just one. Testing the shader's own
// loops would not show that, since the optimiser knows how they end. Nor would a loop that depends on
// uniforms alone: zink compiles their values in, and unrolls it.
std::string loop_sentinel(Stage stage, std::string_view two) {
  return fmt::format(R"(bool runnel_loops_ended() {{
  highp uint runnel_trace = 0u;
  for (highp uint runnel_at = uint({}.x), runnel_end = runnel_at + {}; runnel_at != runnel_end; ++runnel_at)
    runnel_trace = runnel_trace * 3u + 1u;
  return runnel_trace == 4u;
}}
)",
                     stage == Stage::kFragment ? "gl_FragCoord" : "gl_GlobalInvocationID", two);
}

std::string word_expression(std::int32_t number) {
  return fmt::format("{}[{}].{}", kWordsUniform, number / 4, "xyzw"[number % 4]);
}

std::string segment_name(std::size_t resource, int segment) {
  return fmt::format("stream{}_{}", resource, segment);
}

std::string_view atomic_function(ir::Atomic operation) {
  static constexpr std::string_view kNames[] = {"atomicAdd", "atomicMin", "atomicMax",      "atomicAnd",
                                                "atomicOr",  "atomicXor", "atomicExchange", "atomicCompSwap"};
  return kNames[static_cast<int>(operation)];
}

std::string declare_resources(const ShaderKernel& shader, const Target& target, const StageTraits& stage) {
  std::string text;
  if (!shader.words.empty()) {
    text +=
        fmt::format("{}uniform uvec4 {}[{}];\n", target.glsl.explicit_layouts ? "layout(location = 0) " : "",
                    kWordsUniform, ceil_div<std::size_t>(shader.words.size(), 4));
  }
  for (std::size_t number = 0; number < shader.resources.size(); ++number) {
    text += ResourceWriter(shader, number, target, stage).text();
  }
  return shader.variant.grid.guard == LoopGuard::kNone ? text : text + loop_check(shader);
}

}  // namespace runnel::shader
