// The workloads through Boost.Compute, as its users would write them: one element per work item,
// the chain as one kernel, and the sum by the library's own reduce.

#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/core.hpp>
#include <map>

#include "bench/workloads/variant.hpp"

namespace runnel::bench {
namespace {

namespace compute = boost::compute;

/// Each kernel takes the arrays of the problem's call of the same name, constants too, as buffers.
constexpr const char* kProgram = R"(
  #define IN global const float* restrict
  #define OUT global float* restrict
  #define X (int)get_global_id(0)
  #define Y (int)get_global_id(1)
  #define AT (Y * SIDE + X)
  #define FETCH(g, x, y) g[clamp(y, 0, SIDE - 1) * SIDE + clamp(x, 0, SIDE - 1)]

  kernel void saxpy(constant float* a, IN x, IN y, OUT r) { r[AT] = *a * x[AT] + y[AT]; }

  kernel void chain(constant float* k, IN x, OUT r) {
    float v = *k * x[AT] + 0.5f;
    v = clamp(fabs(sqrt(mix(v * v, x[AT], 0.25f)) - 0.75f), 0.125f, 0.875f);
    r[AT] = v * v * (3 - 2 * v);
  }

  float cnd(float d) {
    float t = 1 / (1 + 0.231642f * fabs(d));
    float poly = t * (0.319382f + t * (-0.356564f + t * (1.781478f + t * (-1.821256f + t * 1.330274f))));
    float tail = 0.398942f * exp(-0.5f * d * d) * poly;
    return d > 0 ? 1 - tail : tail;
  }
  kernel void price(constant float* rate, constant float* vol, IN spot, IN strike, IN years, OUT call, OUT put) {
    float spread = *vol * sqrt(years[AT]);
    float d = (log(spot[AT] / strike[AT]) + (*rate + 0.5f * *vol * *vol) * years[AT]) / spread;
    float due = strike[AT] * exp(-*rate * years[AT]);
    call[AT] = spot[AT] * cnd(d) - due * cnd(d - spread);
    put[AT] = call[AT] - spot[AT] + due;
  }

  kernel void mandelbrot(constant float* pitch, constant float* gain, OUT shade) {
    float cx = *pitch * X - 2, cy = *pitch * Y - 1.25f, x = 0, y = 0;
    int n = 0;
    for (; n < 256 && x * x + y * y <= 4; n++) {
      float t = x * x - y * y + cx;
      y = 2 * x * y + cy;
      x = t;
    }
    shade[AT] = *gain * n;
  }

  kernel void jacobi(constant float* weight, IN g, OUT next) {
    next[AT] = *weight * (g[AT] + FETCH(g, X - 1, Y) + FETCH(g, X + 1, Y) + FETCH(g, X, Y - 1) + FETCH(g, X, Y + 1));
  }

  kernel void attract(constant float2* size, constant float* softening, global const float4* self,
                      global const float4* bodies, global float4* force) {
    float3 pull = 0;
    for (int j = 0; j < SIDE * SIDE; j++) {
      float3 d = bodies[j].xyz - self[AT].xyz;
      float inverse = rsqrt(dot(d, d) + *softening);
      pull += d * (bodies[j].w * inverse * inverse * inverse);
    }
    force[AT] = (float4)(pull * self[AT].w, 0);
  }

  kernel void matmul(constant float* n, IN a, IN b, OUT c) {
    float total = 0;
    for (int k = 0; k < SIDE; k++) total += a[Y * SIDE + k] * b[k * SIDE + X];
    c[AT] = total;
  }

  kernel void spmv(global const int* begin, global const int* end, global const int* columns, IN values, IN x, OUT y) {
    float total = 0;
    for (int j = begin[AT]; j < end[AT]; j++) total += values[j] * x[columns[j]];
    y[AT] = total;
  }

  kernel void blur_rows(constant float* weights, IN image, OUT r) {
    float total = 0;
    for (int i = 0; i < 9; i++) total += weights[i] * FETCH(image, X + i - 4, Y);
    r[AT] = total;
  }
  kernel void blur_columns(constant float* weights, IN image, OUT r) {
    float total = 0;
    for (int i = 0; i < 9; i++) total += weights[i] * FETCH(image, X, Y + i - 4);
    r[AT] = total;
  }
)";

}  // namespace

Variant opencl_variant(std::string_view workload, const Problem& problem, int side) {
  compute::command_queue& queue = compute::system::default_queue();
  std::map<std::string, compute::buffer> buffers;
  std::vector<compute::buffer> outputs;
  for (const workloads::Array& array : problem.arrays) {
    const compute::buffer& buffer = buffers[array.name] =
        compute::buffer(queue.get_context(), array.size_bytes());
    if (!array.bytes.empty()) {
      queue.enqueue_write_buffer(buffer, 0, array.bytes.size(), array.bytes.data());
    } else if (array.role != workloads::Role::kTemporary) {
      outputs.push_back(buffer);
    }
  }
  const auto results = [&queue, outputs] {
    std::vector<float> floats;
    for (const compute::buffer& output : outputs) {
      const std::size_t start = floats.size();
      floats.resize(start + output.size() / sizeof(float));
      queue.enqueue_read_buffer(output, 0, output.size(), &floats[start]);
    }
    return floats;
  };

  if (workload == "sum") {
    const auto total = std::make_shared<std::vector<float>>(1);
    return {[&queue, total, side, values = buffers.at("values")] {
              const auto first = compute::make_buffer_iterator<float>(values);
              compute::reduce(first, first + side * side, total->data(), queue);
            },
            [total] { return *total; }};
  }

  const compute::program program = compute::program::build_with_source(
      kProgram, queue.get_context(), "-cl-fast-relaxed-math -DSIDE=" + std::to_string(side));
  std::vector<compute::kernel> kernels;
  for (const workloads::Call& call :
       workload == "chain" ? std::vector<workloads::Call>{{"chain", {"k", "x", "a"}}} : problem.calls) {
    compute::kernel& kernel = kernels.emplace_back(program, call.kernel);
    for (std::size_t i = 0; i < call.arguments.size(); ++i) {
      kernel.set_arg(i, buffers.at(call.arguments[i]));
    }
  }
  const std::size_t range[] = {static_cast<std::size_t>(side), problem.arrays.back().count() / side};
  return {[&queue, kernels, range, buffers] {
            for (const compute::kernel& kernel : kernels) {
              queue.enqueue_nd_range_kernel(kernel, 2, nullptr, range, nullptr);
            }
            queue.finish();
          },
          results};
}

}  // namespace runnel::bench
