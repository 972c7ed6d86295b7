// The workloads as bare shaders. The last three have only the plain form.

#include <fmt/format.h>

#include <map>
#include <numeric>

#include "bench/workloads/bare_gl.hpp"

namespace runnel::bench {
namespace {

/// The array as a grid of scalars, filled if it is an input.
Grid grid_of(Style style, const workloads::Array& array) {
  return Grid::scalars(style, static_cast<int>(array.shape[1]), static_cast<int>(array.shape[0]),
                       array.as<float>());
}

/// Runs the passes in order. The results are the last one's outputs.
Variant run_passes(const std::vector<Pass>& passes, float k = 0) {
  const auto run = [=] {
    for (const Pass& pass : passes) {
      pass(k);
    }
    BareContext::finish();
  };
  return {run, [last = passes.back()] { return last.results(); }, /*bare_gl=*/true};
}

Variant saxpy_shader(Style style, const Problem& problem) {
  return run_passes({Pass(style, {grid_of(style, problem["x"]), grid_of(style, problem["y"])},
                          {grid_of(style, problem["result"])}, "out0 = k * in0(p) + in1(p);")},
                    constant_of(problem, "a"));
}

Variant chain_shader(Style style, const Problem& problem) {
  constexpr const char* kSteps[] = {"k * v",
                                    "v + 0.5",
                                    "v * v",
                                    "mix(v, in1(p), 0.25)",
                                    "sqrt(v)",
                                    "abs(v - 0.75)",
                                    "clamp(v, 0.125, 0.875)",
                                    "v * v * (3 - 2 * v)"};
  const Grid x = grid_of(style, problem["x"]);
  Grid a = grid_of(style, problem["a"]);
  std::vector<Pass> passes;
  if (style.tuned) {
    std::string body = "T x = in0(p), v = x;\n#define in1(p) x\n";
    for (const char* step : kSteps) {
      body += fmt::format("v = {};\n", step);
    }
    passes.push_back({style, {x}, {a}, body + "out0 = v;"});
  } else {
    Grid b = grid_of(style, problem["a"]);
    for (const char* step : kSteps) {
      passes.push_back(
          {style, {passes.empty() ? x : b, x}, {a}, fmt::format("T v = in0(p); out0 = {};", step)});
      std::swap(a, b);
    }
  }
  return run_passes(passes, constant_of(problem, "k"));
}

Variant pricing_shader(Style style, const Problem& problem) {
  const std::string body = fmt::format(R"(
    float rate = {}, vol = k;
    T spot = in0(p), strike = in1(p), years = in2(p), spread = vol * sqrt(years);
    T d = (log(spot / strike) + (rate + 0.5 * vol * vol) * years) / spread;
    T due = strike * exp(-rate * years);
    out0 = spot * cnd(d) - due * cnd(d - spread);
    out1 = out0 - spot + due;)",
                                       constant_of(problem, "rate"));
  const char* cnd = R"(
    T cnd(T d) {
      T t = 1 / (1 + 0.231642 * abs(d));
      T poly = t * (0.319382 + t * (-0.356564 + t * (1.781478 + t * (-1.821256 + t * 1.330274))));
      T tail = 0.398942 * exp(-0.5 * d * d) * poly;
      return mix(tail, 1 - tail, step(0, d));
    })";
  return run_passes({Pass(style,
                          {grid_of(style, problem["spot"]), grid_of(style, problem["strike"]),
                           grid_of(style, problem["years"])},
                          {grid_of(style, problem["call"]), grid_of(style, problem["put"])}, body, cnd)},
                    constant_of(problem, "vol"));
}

Variant mandelbrot_shader(Style style, const Problem& problem) {
  const char* plain = R"(
    vec2 c = vec2(p) * pitch - vec2(2, 1.25);
    float x = 0, y = 0, n = 0;
    for (; n < 256 && x * x + y * y <= 4; n++) {
      float t = x * x - y * y + c.x;
      y = 2 * x * y + c.y;
      x = t;
    }
    out0 = k * n;)";
  // Four independent recurrences, and an exit test only every fourth step. An escaped point never
  // compares as inside again.
  const char* packed = R"(
    vec4 cx = (4 * p.x + vec4(0, 1, 2, 3)) * pitch - 2, x = vec4(0), y = x, n = x, inside;
    float cy = p.y * pitch - 1.25;
    for (int i = 0; i < 256; i += 4) {
      for (int j = 0; j < 4; j++) {
        vec4 xx = x * x, yy = y * y;
        inside = vec4(lessThanEqual(xx + yy, vec4(4)));
        n += inside;
        y = (x + x) * y + cy;
        x = xx - yy + cx;
      }
      if (inside == vec4(0)) break;
    }
    out0 = k * n;)";
  return run_passes({Pass(style, {}, {grid_of(style, problem["shade"])}, style.tuned ? packed : plain,
                          fmt::format("const float pitch = {};", constant_of(problem, "pitch")))},
                    constant_of(problem, "gain"));
}

Variant stencil_shader(Style style, const Problem& problem) {
  const Grid grid = grid_of(style, problem["grid"]);
  const char* shift = R"(
    left = vec4(p.x > 0 ? left.w : centre.x, centre.xyz);
    right = vec4(centre.yzw, p.x < last.x ? right.x : centre.w);)";
  const std::string body = fmt::format(R"(
    const ivec2 last = ivec2({}, {});
    T centre = in0(p), left = in0(ivec2(max(p.x - 1, 0), p.y)), right = in0(ivec2(min(p.x + 1, last.x), p.y));
    T up = in0(ivec2(p.x, max(p.y - 1, 0))), down = in0(ivec2(p.x, min(p.y + 1, last.y)));{}
    out0 = k * (centre + left + right + up + down);)",
                                       grid.width() - 1, grid.height() - 1, style.tuned ? shift : "");
  return run_passes({Pass(style, {grid}, {grid_of(style, problem["next"])}, body)},
                    constant_of(problem, "weight"));
}

Variant nbody_shader(Style style, const Problem& problem) {
  const int side = static_cast<int>(problem["bodies"].shape[0]);
  const Grid bodies(style, side, side, 4, problem["bodies"].as<float>());
  const float softening = constant_of(problem, "softening");
  if (!style.tuned) {
    return run_passes({Pass(style, {bodies}, {Grid(style, side, side, 4)}, R"(
      vec4 self = in0(p);
      vec3 pull = vec3(0);
      for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++) {
          vec4 other = in0(ivec2(x, y));
          vec3 d = other.xyz - self.xyz;
          float inverse = inversesqrt(dot(d, d) + k);
          pull += d * (other.w * inverse * inverse * inverse);
        }
      out0 = self.w * vec4(pull, 0);)",
                            fmt::format("const int side = {};", side))},
                      softening);
  }

  // Eight bodies per invocation, one per output, share each fetch. A target is 128 wide so that it
  // spans two of llvmpipe's tiles and so two threads. A buffer is 8 wide, since walking a longer row
  // would pass llvmpipe's cap of 65535 loop passes.
  const int share = side * side / 8;
  const int width = std::min(share, style.stage == Stage::kCompute ? 8 : 128);
  std::vector<Grid> outputs;
  std::string before = fmt::format("int at = p.y * {} + p.x;\n", width);
  std::string loop =
      fmt::format("for (int j = 0; j < {}; j++) {{ vec4 other = in0(place(j));\n", side * side);
  std::string after = "}\n";
  for (int i = 0; i < 8; ++i) {
    outputs.emplace_back(style, width, share / width, 4);
    before += fmt::format("vec4 self{0} = in0(place(at + {1})); vec3 pull{0} = vec3(0);\n", i, i * share);
    loop += fmt::format("pull{0} += attraction(other.xyz - self{0}.xyz, other.w);\n", i);
    after += fmt::format("out{0} = self{0}.w * vec4(pull{0}, 0);\n", i);
  }
  const std::string functions = fmt::format(R"(
    ivec2 place(int j) {{ return ivec2(j & {0} - 1, j >> findLSB({0})); }}
    vec3 attraction(vec3 d, float mass) {{ float r2 = dot(d, d) + k; return d * (mass / (r2 * sqrt(r2))); }})",
                                            side);
  return run_passes({Pass(style, {bodies}, outputs, before + loop + after, functions)}, softening);
}

Variant sum_shader(Style style, const Problem& problem) {
  const Grid values = grid_of(style, problem["values"]);
  std::vector<Pass> passes;
  if (style.tuned) {  // One pass that walks along rows. The host adds the few partial sums.
    passes.push_back({style,
                      {values},
                      {Grid(style, 8, values.height() / 16, 4)},
                      fmt::format(R"(
      out0 = vec4(0);
      for (int y = 0; y < 16; y++)
        for (int x = 0; x < {}; x += 8) out0 += in0(ivec2(p.x + x, 16 * p.y + y));)",
                                  values.width())});
  } else {
    for (Grid from = values; from.height() > 1; from = passes.back().outputs().front()) {  // Halve x, then y.
      const int dx = from.width() > 1 ? 1 : 0;
      const int dy = 1 - dx;
      passes.push_back(
          {style,
           {from},
           {Grid(style, from.width() >> dx, from.height() >> dy, 1)},
           fmt::format("const ivec2 d = ivec2({}, {}); out0 = in0(p << d) + in0((p << d) + d);", dx, dy)});
    }
  }
  const auto total = std::make_shared<std::vector<float>>(1);
  const auto run = [=] {
    for (const Pass& pass : passes) {
      pass(0);
    }
    const std::vector<float> parts = passes.back().results();
    total->front() = std::reduce(parts.begin(), parts.end());
  };
  return {run, [=] { return *total; }, /*bare_gl=*/true};
}

Variant matmul_shader(Style style, const Problem& problem) {
  return run_passes({Pass(style, {grid_of(style, problem["a"]), grid_of(style, problem["b"])},
                          {grid_of(style, problem["c"])},
                          fmt::format(R"(
    out0 = 0;
    for (int i = 0; i < {}; i++) out0 += in0(ivec2(i, p.y)) * in1(ivec2(p.x, i));)",
                                      problem["a"].shape[1]))});
}

Variant spmv_shader(Style style, const Problem& problem) {
  const int width = static_cast<int>(std::min<std::size_t>(problem["x"].count(), 1024));
  const auto folded = [&](const auto& values) {
    std::vector<float> floats(values.begin(), values.end());
    floats.resize((floats.size() + width - 1) / width * width);
    return Grid::scalars(style, width, static_cast<int>(floats.size() / width), floats);
  };
  return run_passes(
      {Pass(style,
            {folded(problem["begin"].as<int>()), folded(problem["end"].as<int>()),
             folded(problem["columns"].as<int>()), folded(problem["values"].as<float>()),
             folded(problem["x"].as<float>())},
            {folded(problem["x"].as<float>())}, R"(
    out0 = 0;
    for (int j = int(in0(p)), end = int(in1(p)); j < end; j++) out0 += in3(place(j)) * in4(place(int(in2(place(j)))));)",
            fmt::format("ivec2 place(int j) {{ return ivec2(j & {0} - 1, j >> findLSB({0})); }}", width))});
}

Variant blur_shader(Style style, const Problem& problem) {
  const Grid image = grid_of(style, problem["image"]);
  const Grid rows = grid_of(style, problem["rows"]);
  const auto along = [&](const char* direction) {
    std::string body = "out0 = 0;\n";
    int offset = -4;
    for (const float weight : problem["weights"].as<float>()) {
      body += fmt::format("out0 += {} * in0(clamp(p + {} * {}, 0, {}));\n", weight, offset++, direction,
                          image.width() - 1);
    }
    return body;
  };
  return run_passes({Pass(style, {image}, {rows}, along("ivec2(1, 0)")),
                     Pass(style, {rows}, {grid_of(style, problem["blurred"])}, along("ivec2(0, 1)"))});
}

}  // namespace

Variant shader_variant(std::string_view workload, const Problem& problem, Stage stage, bool tuned) {
  struct Entry {
    Variant (*make)(Style, const Problem&);
    bool has_tuned_form = true;
  };
  const std::map<std::string_view, Entry> entries = {
      {"saxpy", {saxpy_shader}},      {"chain", {chain_shader}},
      {"pricing", {pricing_shader}},  {"mandelbrot", {mandelbrot_shader}},
      {"stencil", {stencil_shader}},  {"nbody", {nbody_shader}},
      {"sum", {sum_shader}},          {"matmul", {matmul_shader, false}},
      {"spmv", {spmv_shader, false}}, {"blur", {blur_shader, false}}};
  const Entry& entry = entries.at(workload);
  const BareContext context;
  return tuned && !entry.has_tuned_form ? Variant() : entry.make({stage, tuned}, problem);
}

}  // namespace runnel::bench
