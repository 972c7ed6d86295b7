#include "backends/gl/codegen/glsl_resources.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>
#include <set>

#include "backends/gl/loop_cap.hpp"
#include "backends/gl/slab.hpp"

namespace runnel::gl {
namespace {

std::string_view texel_type(std::uint32_t bytes) {
  return bytes == 4 ? "uint" : (bytes == 8 ? "uvec2" : "uvec4");
}

std::string_view dimensions(Storage storage) {
  return storage == Storage::kBuffer ? "Buffer" : (storage == Storage::kRect ? "2DRect" : "2D");
}

class ResourceWriter {
 public:
  ResourceWriter(const ShaderKernel& shader, std::size_t number, const Capabilities& caps)
      : shader_(shader),
        number_(number),
        resource_(shader.resources[number]),
        form_(shader.variant.streams[resource_.slot]),
        caps_(caps) {}

  [[nodiscard]] std::string text() const {
    std::string text = "\n";
    for (int piece = 0; piece < form_.pieces; ++piece) {
      text += declaration(piece);
    }
    if (resource_.by_words) {
      return text + word_functions();
    }
    return text + (resource_.written ? store_function() : fetch_function());
  }

 private:
  using Statement = std::function<std::string(const std::string& piece)>;

  [[nodiscard]] std::string declaration(int piece) const {
    const std::string name = piece_name(number_, piece);
    const int binding = resource_.binding + piece;
    switch (form_.route) {
      case Route::kSampler:
        return fmt::format(
            "{}uniform highp usampler{} {};\n",
            caps_.features.explicit_layouts ? fmt::format("layout(binding = {}) ", binding) : "",
            form_.stacked ? "2DArray" : dimensions(form_.storage), name);
      case Route::kImage:
        if (form_.stacked) {
          return fmt::format("layout(binding = {0}, r32{1}) uniform highp {2}image2DArray {3};\n", binding,
                             resource_.signed_words ? "i" : "ui", resource_.signed_words ? "i" : "u", name);
        }
        return fmt::format("layout(binding = {}, {}) {} uniform highp uimage{} {};\n", binding,
                           texel_format(resource_.texel_bytes).name,
                           resource_.written ? "writeonly" : "readonly", dimensions(form_.storage), name);
      case Route::kStorageBlock:
        if (!resource_.written) {
          return fmt::format(
              "layout(binding = {0}, std430) restrict readonly buffer source_{2} {{ {1} {2}[]; }};\n",
              binding, texel_type(read_item_bytes()), name);
        }
        return fmt::format("layout(binding = {0}, std430) restrict {1}buffer block_{3} {{ {2} {3}[]; }};\n",
                           binding, resource_.by_words ? "" : "writeonly ",
                           resource_.by_words ? item_type() : texel_type(resource_.texel_bytes), name);
      default:
        return fmt::format("layout(location = {}) out highp uvec4 {};\n", binding, name);
    }
  }

  [[nodiscard]] std::string_view word_type() const { return resource_.signed_words ? "int" : "uint"; }

  /// The `part` of each of the shader's operations of one kind on this resource.
  [[nodiscard]] std::set<std::int32_t> parts_of(ShaderOp op) const {
    std::set<std::int32_t> parts;
    for (const ir::Instruction& instruction : shader_.code.code) {
      const bool is_shader_op =
          instruction.op == ir::Op::kTargetEffect || instruction.op == ir::Op::kTargetValue;
      if (is_shader_op && static_cast<ShaderOp>(instruction.bits) == op &&
          instruction.slot == static_cast<std::int32_t>(number_)) {
        parts.insert(instruction.part);
      }
    }
    return parts;
  }

  /// A scatter array is declared in items as wide as its narrowest store.
  [[nodiscard]] std::int32_t item_words() const {
    const std::set<std::int32_t> widths = parts_of(ShaderOp::kStoreWord);
    return widths.empty() || form_.stacked || !parts_of(ShaderOp::kAtomicWord).empty() ? 1 : *widths.begin();
  }
  [[nodiscard]] std::string_view item_type() const {
    return item_words() == 1 ? word_type() : texel_type(4 * item_words());
  }

  /// A block that is read is declared in texels, unless only single elements are read from it.
  [[nodiscard]] std::uint32_t read_item_bytes() const {
    return parts_of(ShaderOp::kFetch).empty() ? 4 * *parts_of(ShaderOp::kFetchWords).begin()
                                              : resource_.texel_bytes;
  }

  [[nodiscard]] std::string block_fetch_functions() const {
    const std::string block = piece_name(number_, 0);
    const auto define = [&](std::string_view name, std::string_view parameters, std::uint32_t bytes,
                            const std::string& words) {
      return fmt::format("uvec4 {}{}({}) {{ return uvec4({}{}); }}\n", name, number_, parameters, words,
                         bytes == 8 ? ", 0u, 0u" : "");
    };
    const bool in_texels = read_item_bytes() == resource_.texel_bytes;
    std::string text =
        in_texels ? define("fetch", "int texel", resource_.texel_bytes, block + "[texel]") : "";
    for (const std::int32_t count : parts_of(ShaderOp::kFetchWords)) {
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
  [[nodiscard]] std::string choice_of_piece(int first, int end, std::string_view along,
                                            const Statement& statement) const {
    const int middle = (first + end) / 2;
    const std::string start = fmt::format("int({})", word_expression(resource_.piece_starts[middle]));
    if (middle == first) {
      return fmt::format("{} -= {}; {}", along, start, statement(piece_name(number_, first)));
    }
    return fmt::format("if ({} >= {}) {{ {} }}\n  else {{ {} }}", along, start,
                       choice_of_piece(middle, end, along, statement),
                       choice_of_piece(first, middle, along, statement));
  }

  /// A function that finds the piece which holds coordinate `along`, and then runs `statement`.
  [[nodiscard]] std::string function(std::string_view head, std::string_view along,
                                     const Statement& statement) const {
    if (!form_.windowed) {
      return fmt::format("{} {{ {} }}\n", head, statement(piece_name(number_, 0)));
    }
    std::string text = fmt::format("{} {{\n  ", head);
    if (form_.partial) {
      const std::string first = word_expression(resource_.piece_starts[0]);
      const std::string end = word_expression(resource_.pieces_end);
      // A fetch beyond the pieces is for a lane or a branch whose result is not used.
      text += resource_.written
                  ? fmt::format("if ({0} < int({1}) || {0} >= int({2})) return{3};\n  ", along, first, end,
                                head.starts_with("void") ? "" : " 0u")
                  : fmt::format("{0} = clamp({0}, int({1}), int({2}) - 1);\n  ", along, first, end);
    }
    return text + choice_of_piece(0, form_.pieces, along, statement) + "\n}\n";
  }

  [[nodiscard]] std::string fetch_function() const {
    if (form_.route == Route::kStorageBlock) {
      return block_fetch_functions();
    }
    if (form_.storage == Storage::kBuffer) {
      return function(fmt::format("uvec4 fetch{}(int x)", number_), "x", [](const std::string& piece) {
        return fmt::format("return texelFetch({}, x);", piece);
      });
    }
    return function(fmt::format("uvec4 fetch{}(int x, int y)", number_), "y", [&](const std::string& piece) {
      if (form_.stacked) {
        return fmt::format("return texelFetch({}, ivec3(x, y & {}, y >> {}), 0);", piece,
                           (1 << form_.layer_bits) - 1, form_.layer_bits);
      }
      const bool sampled = form_.route == Route::kSampler;
      return fmt::format("return {}({}, ivec2(x, y){});", sampled ? "texelFetch" : "imageLoad", piece,
                         sampled && form_.storage == Storage::k2d ? ", 0" : "");
    });
  }

  [[nodiscard]] std::string store_function() const {
    return function(
        fmt::format("void store{}(int x, int y, uvec4 texel)", number_), "y", [&](const std::string& piece) {
          if (form_.route == Route::kDrawBuffer) {
            return fmt::format("{} = texel;", piece);
          }
          return form_.route == Route::kImage
                     ? fmt::format("imageStore({}, ivec2(x, y), texel);", piece)
                     : fmt::format("{}[y] = {}(texel);", piece, texel_type(resource_.texel_bytes));
        });
  }

  /// An item of a scatter array, `later` on from the one that holds `word` of `texel`: in a block the item
  /// itself, and in a stack the image and the place.
  [[nodiscard]] std::string item_in(const std::string& piece, std::int32_t later = 0) const {
    const std::int32_t item = item_words();
    const std::string number = fmt::format("texel * {} + {}{}", resource_.texel_bytes / 4 / item,
                                           item == 1 ? "word" : fmt::format("(word >> {})", item / 2),
                                           later == 0 ? "" : fmt::format(" + {}", later));
    if (!form_.stacked) {
      return fmt::format("{}[{}]", piece, number);
    }
    return fmt::format("{0}, (ivec3({1}) >> ivec3(0, {2}, {3})) & ivec3({4}, {4}, -1)", piece, number,
                       form_.layer_bits, 2 * form_.layer_bits, (1 << form_.layer_bits) - 1);
  }

  [[nodiscard]] std::string item_store(const std::string& place, const std::string& values) const {
    return form_.stacked ? fmt::format("imageStore({}, {}vec4({}));", place, word_type().front(), values)
                         : fmt::format("{} = {}({});", place, item_type(), values);
  }

  [[nodiscard]] std::string atomic_statement(ir::Atomic operation, const std::string& piece) const {
    if (operation == ir::Atomic::kLoad) {
      return form_.stacked ? fmt::format("return uint(imageLoad({}).x);", item_in(piece))
                           : fmt::format("return uint({});", item_in(piece));
    }
    const std::string_view on_block = atomic_function(operation);
    const std::string name =
        form_.stacked ? fmt::format("imageA{}", on_block.substr(1)) : std::string(on_block);
    if (operation != ir::Atomic::kCompareSwap) {
      return fmt::format("return uint({}({}, {}(a)));", name, item_in(piece), word_type());
    }
    // A helper fragment's atomics give undefined values, so a loop that waits for a swap might never end.
    std::string guard;
    if (shader_.variant.grid.stage == Stage::kFragment) {
      guard = fmt::format("if ({}) return b; ",
                          caps_.since(45, 31) ? "gl_HelperInvocation" : "gl_SampleMaskIn[0] == 0");
    }
    return fmt::format("{0}return uint({1}({2}, {3}(b), {3}(a)));", guard, name, item_in(piece), word_type());
  }

  [[nodiscard]] std::string word_functions() const {
    const std::int32_t item = item_words();
    std::string text;
    for (const std::int32_t width : parts_of(ShaderOp::kStoreWord)) {
      const std::vector<std::string_view> names = {"x", "y", "z", "w"};
      const auto values = [&](std::int32_t first, std::int32_t count, std::string_view between) {
        return fmt::format("{}", fmt::join(names.begin() + first, names.begin() + first + count, between));
      };
      const std::string head = fmt::format("void store_word{}(int texel, int word, uint {})", number_,
                                           values(0, width, ", uint "));
      text += function(head, "texel", [&](const std::string& piece) {
        std::string stores;
        for (std::int32_t first = 0; first < width; first += item) {
          stores +=
              (first == 0 ? "" : " ") + item_store(item_in(piece, first / item), values(first, item, ", "));
        }
        return stores;
      });
    }
    for (const std::int32_t code : parts_of(ShaderOp::kAtomicWord)) {
      text += function(
          fmt::format("uint atomic{}_{}(int texel, int word, uint a, uint b)", number_, code), "texel",
          [&](const std::string& piece) { return atomic_statement(static_cast<ir::Atomic>(code), piece); });
    }
    return text;
  }

  const ShaderKernel& shader_;
  std::size_t number_;
  const Resource& resource_;
  const StreamForm& form_;
  const Capabilities& caps_;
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

std::string word_expression(std::int32_t number) {
  return fmt::format("{}[{}].{}", kWordsUniform, number / 4, "xyzw"[number % 4]);
}

std::string piece_name(std::size_t resource, int piece) {
  return fmt::format("stream{}_{}", resource, piece);
}

std::string_view atomic_function(ir::Atomic operation) {
  static constexpr std::string_view kNames[] = {"atomicAdd", "atomicMin", "atomicMax",      "atomicAnd",
                                                "atomicOr",  "atomicXor", "atomicExchange", "atomicCompSwap"};
  return kNames[static_cast<int>(operation)];
}

std::string declare_resources(const ShaderKernel& shader, const Capabilities& caps) {
  std::string text;
  if (!shader.words.empty()) {
    text += fmt::format("{}uniform uvec4 {}[{}];\n",
                        caps.features.explicit_layouts ? "layout(location = 0) " : "", kWordsUniform,
                        ceil_div<std::size_t>(shader.words.size(), 4));
  }
  for (std::size_t number = 0; number < shader.resources.size(); ++number) {
    text += ResourceWriter(shader, number, caps).text();
  }
  return shader.variant.grid.guard == LoopGuard::kNone ? text : text + loop_check(shader);
}

}  // namespace runnel::gl
