// The kernels are written as a newcomer would write them. None is tuned.

#include "tools/workloads/workloads.hpp"

#include <algorithm>
#include <cstring>

namespace runnel::workloads {
namespace {

template <typename T>
Array filled(std::string name, Role role, const Shape& shape, const std::vector<T>& values) {
  Array array{std::move(name), role, element_type<T>(), shape};
  array.bytes.resize(values.size() * sizeof(T));
  std::memcpy(array.bytes.data(), values.data(), array.bytes.size());
  return array;
}

template <typename T>
Array constant(std::string name, T value) {
  return filled<T>(std::move(name), Role::kConstant, {1}, {value});
}

Array floats(std::string name, Role role, const Shape& shape, int width = 1) {
  return {std::move(name), role, ElementType::vector(Scalar::kFloat, width), shape};
}

/// An input whose floats come from `next`.
template <typename Next>
Array generated(std::string name, const Shape& shape, Next&& next, int width = 1) {
  Array array = floats(std::move(name), Role::kInput, shape, width);
  array.bytes.resize(array.size_bytes());
  std::generate_n(reinterpret_cast<float*>(array.bytes.data()), array.count() * width, std::ref(next));
  return array;
}

/// One map, bound by memory.
Problem saxpy(int side) {
  Noise noise;
  return {compile(R"(
    kernel void saxpy(float a, float x<>, float y<>, out float result<>) { result = a * x + y; })"),
          {constant("a", 1.25f), generated("x", {side, side}, noise), generated("y", {side, side}, noise),
           floats("result", Role::kOutput, {side, side})},
          {{"saxpy", {"a", "x", "y", "result"}}}};
}

/// Eight small maps in a row.
Problem chain(int side) {
  return {
      compile(R"(
    kernel void amplify(float k, float v<>, out float r<>) { r = k * v; }
    kernel void lift(float v<>, out float r<>) { r = v + 0.5f; }
    kernel void square(float v<>, out float r<>) { r = v * v; }
    kernel void blend(float v<>, float x<>, out float r<>) { r = lerp(v, x, 0.25f); }
    kernel void root(float v<>, out float r<>) { r = sqrt(v); }
    kernel void fold(float v<>, out float r<>) { r = abs(v - 0.75f); }
    kernel void confine(float v<>, out float r<>) { r = clamp(v, 0.125f, 0.875f); }
    kernel void ease(float v<>, out float r<>) { r = v * v * (3.0f - 2.0f * v); })"),
      {constant("k", 1.25f), generated("x", {side, side}, Noise()), floats("a", Role::kOutput, {side, side})},
      {{"amplify", {"k", "x", "a"}},
       {"lift", {"a", "a"}},
       {"square", {"a", "a"}},
       {"blend", {"a", "x", "a"}},
       {"root", {"a", "a"}},
       {"fold", {"a", "a"}},
       {"confine", {"a", "a"}},
       {"ease", {"a", "a"}}}};
}

/// Black-Scholes call and put prices.
Problem pricing(int side) {
  Noise noise;
  const Shape shape = {side / 2, side};
  return {compile(R"(
    kernel float cnd(float d) {
      float t = 1.0f / (1.0f + 0.231642f * abs(d));
      float poly = t * (0.319382f + t * (-0.356564f + t * (1.781478f + t * (-1.821256f + t * 1.330274f))));
      float tail = 0.398942f * exp(-0.5f * d * d) * poly;
      return d > 0.0f ? 1.0f - tail : tail;
    }
    kernel void price(float rate, float vol, float spot<>, float strike<>, float years<>,
                      out float call<>, out float put<>) {
      float spread = vol * sqrt(years);
      float d = (log(spot / strike) + (rate + 0.5f * vol * vol) * years) / spread;
      float due = strike * exp(-rate * years);
      call = spot * cnd(d) - due * cnd(d - spread);
      put = call - spot + due;
    })"),
          {constant("rate", 0.03f), constant("vol", 0.3125f),
           generated("spot", shape, [&] { return 50 + 100 * noise(); }),
           generated("strike", shape, [&] { return 60 + 60 * noise(); }),
           generated("years", shape, [&] { return 0.25f + 4 * noise(); }),
           floats("call", Role::kOutput, shape), floats("put", Role::kOutput, shape)},
          {{"price", {"rate", "vol", "spot", "strike", "years", "call", "put"}}}};
}

/// A loop of up to 256 steps per element.
Problem mandelbrot(int side) {
  return {compile(R"(
    kernel void mandelbrot(float pitch, float gain, out float shade<>) {
      float2 corner = float2(-2.0f, -1.25f);
      float2 c = corner + pitch * indexof(shade).xy;
      float x = 0.0f;
      float y = 0.0f;
      float n = 0.0f;
      while (n < 256.0f && x * x + y * y <= 4.0f) {
        float t = x * x - y * y + c.x;
        y = 2.0f * x * y + c.y;
        x = t;
        n += 1.0f;
      }
      shade = gain * n;
    })"),
          {constant("pitch", 2.5f / static_cast<float>(side)), constant("gain", 1.25f),
           floats("shade", Role::kOutput, {side, side})},
          {{"mandelbrot", {"pitch", "gain", "shade"}}},
          /*unstable_share=*/0.005};
}

/// A five-point stencil by gather.
Problem stencil(int side) {
  Noise noise;
  return {compile(R"(
    kernel void jacobi(float weight, float grid[][], out float next<>) {
      float2 p = indexof(next).xy;
      float2 dx = float2(1.0f, 0.0f);
      float2 dy = float2(0.0f, 1.0f);
      next = weight * (grid[p] + grid[p - dx] + grid[p + dx] + grid[p - dy] + grid[p + dy]);
    })"),
          {constant("weight", 0.25f), generated("grid", {side, side}, [&] { return noise() - 0.5f; }),
           floats("next", Role::kOutput, {side, side})},
          {{"jacobi", {"weight", "grid", "next"}}}};
}

/// All-pairs forces.
Problem nbody(int side) {
  return {compile(R"(
    kernel void attract(float2 size, float softening, float4 self<>, float4 bodies[][], out float4 force<>) {
      float3 pull = float3(0.0f, 0.0f, 0.0f);
      float2 p;
      for (p.y = 0.0f; p.y < size.y; p.y += 1.0f) {
        for (p.x = 0.0f; p.x < size.x; p.x += 1.0f) {
          float4 other = bodies[p];
          float3 d = other.xyz - self.xyz;
          float inverse = rsqrt(dot(d, d) + softening);
          pull += d * (other.w * inverse * inverse * inverse);
        }
      }
      pull *= self.w;
      force = float4(pull.x, pull.y, pull.z, 0.0f);
    })"),
          {constant("size", float2{static_cast<float>(side), static_cast<float>(side)}),
           constant("softening", 0.0125f), generated("bodies", {side, side}, Noise(), 4),
           floats("force", Role::kOutput, {side, side}, 4)},
          {{"attract", {"size", "softening", "bodies", "bodies", "force"}}}};
}

/// A reduction of zeros and ones, so that every order of adding gives the same total.
Problem sum(int side) {
  Noise noise;
  return {compile("reduce void sum(float v<>, reduce float total<>) { total += v; }"),
          {generated("values", {side, side}, [&] { return noise() < 0.5f ? 0.0f : 1.0f; }),
           floats("total", Role::kVariable, {1})},
          {{"sum", {"values", "total"}}}};
}

/// Dense matrix multiplication.
Problem matmul(int side) {
  Noise noise;
  return {compile(R"(
    kernel void matmul(float n, float a[][], float b[][], out float c<>) {
      float2 p = indexof(c).xy;
      float total = 0.0f;
      float k;
      for (k = 0.0f; k < n; k += 1.0f) {
        total += a[float2(k, p.y)] * b[float2(p.x, k)];
      }
      c = total;
    })"),
          {constant("n", static_cast<float>(side)), generated("a", {side, side}, noise),
           generated("b", {side, side}, noise), floats("c", Role::kOutput, {side, side})},
          {{"matmul", {"n", "a", "b", "c"}}}};
}

/// A sparse matrix times a vector. Its compressed rows have 4 to 19 entries, in a band about the diagonal.
Problem spmv(int side) {
  Noise noise;
  const int rows = side * side;
  std::vector<int> begin;
  std::vector<int> end;
  std::vector<int> columns;
  for (int row = 0; row < rows; ++row) {
    begin.push_back(static_cast<int>(columns.size()));
    for (int left = 4 + static_cast<int>(16 * noise()); left > 0; --left) {
      columns.push_back(std::clamp(row - 2 * side + static_cast<int>(4.0f * side * noise()), 0, rows - 1));
    }
    std::sort(columns.begin() + begin.back(), columns.end());
    end.push_back(static_cast<int>(columns.size()));
  }
  return {compile(R"(
    kernel void spmv(int begin<>, int end<>, int columns[], float values[], float x[], out float y<>) {
      float total = 0.0f;
      int j;
      for (j = begin; j < end; j++) {
        total += values[j] * x[columns[j]];
      }
      y = total;
    })"),
          {filled("begin", Role::kInput, {rows}, begin), filled("end", Role::kInput, {rows}, end),
           filled("columns", Role::kInput, {columns.size()}, columns),
           generated("values", {columns.size()}, noise), generated("x", {rows}, noise),
           floats("y", Role::kOutput, {rows})},
          {{"spmv", {"begin", "end", "columns", "values", "x", "y"}}}};
}

/// A separable nine-tap blur.
Problem blur(int side) {
  std::vector<float> weights = {1, 8, 28, 56, 70, 56, 28, 8, 1};
  for (float& weight : weights) {
    weight /= 256;
  }
  return {compile(R"(
    kernel void blur_rows(const float weights[9], float image[][], out float r<>) {
      float2 p = indexof(r).xy;
      int i;
      r = 0.0f;
      for (i = 0; i < 9; i++) {
        r += weights[i] * image[p + float2(i - 4, 0)];
      }
    }
    kernel void blur_columns(const float weights[9], float image[][], out float r<>) {
      float2 p = indexof(r).xy;
      int i;
      r = 0.0f;
      for (i = 0; i < 9; i++) {
        r += weights[i] * image[p + float2(0, i - 4)];
      }
    })"),
          {filled("weights", Role::kConstant, {9}, weights), generated("image", {side, side}, Noise()),
           floats("rows", Role::kTemporary, {side, side}), floats("blurred", Role::kOutput, {side, side})},
          {{"blur_rows", {"weights", "image", "rows"}}, {"blur_columns", {"weights", "rows", "blurred"}}}};
}

constexpr Workload kWorkloads[] = {
    {"saxpy", 4096, saxpy},
    {"chain", 4096, chain},
    {"pricing", 2048, pricing, 2},
    {"mandelbrot", 1024, mandelbrot},
    {"stencil", 2048, stencil},
    {"nbody", 64, nbody},
    {"sum", 4096, sum},
    {"matmul", 512, matmul},
    {"spmv", 512, spmv},
    {"blur", 2048, blur},
};

}  // namespace

std::span<const Workload> kernel_workloads() { return kWorkloads; }

std::vector<const Workload*> all_workloads() {
  std::vector<const Workload*> all;
  for (const std::span<const Workload> kind : {kernel_workloads(), transform_workloads()}) {
    for (const Workload& workload : kind) {
      all.push_back(&workload);
    }
  }
  return all;
}

const Workload& find_workload(std::string_view name) {
  std::string known;
  for (const Workload* workload : all_workloads()) {
    if (workload->name == name) {
      return *workload;
    }
    known.append(known.empty() ? "" : ", ").append(workload->name);
  }
  throw ArgumentError("there is no workload '" + std::string(name) + "'; the workloads are " + known);
}

}  // namespace runnel::workloads
