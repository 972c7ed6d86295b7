#include <clFFT.h>
#include <fmt/format.h>

#include <memory>
#include <stdexcept>

#include "bench/fft/transform.hpp"

namespace runnel::bench {
namespace {

void require_success(int status, const char* action) {
  if (status != CL_SUCCESS) {
    throw std::runtime_error(fmt::format("clFFT: could not {} (error {})", action, status));
  }
}

struct OpenCl {
  OpenCl() {
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    cl_int status = 0;
    require_success(clGetPlatformIDs(1, &platform, nullptr), "find a platform");
    require_success(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "find a device");
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    require_success(status, "make a context");
    queue = clCreateCommandQueue(context, device, 0, &status);
    require_success(status, "make a queue");
    clfftSetupData setup;
    clfftInitSetupData(&setup);
    require_success(clfftSetup(&setup), "start");
  }

  OpenCl(const OpenCl&) = delete;
  OpenCl& operator=(const OpenCl&) = delete;
  ~OpenCl() { clfftTeardown(); }

  cl_context context;
  cl_command_queue queue;
};

struct ClfftPlan {
  ClfftPlan() = default;
  ClfftPlan(const ClfftPlan&) = delete;
  ClfftPlan& operator=(const ClfftPlan&) = delete;
  ~ClfftPlan() {
    clfftDestroyPlan(&handle);
    clReleaseMemObject(input);
    clReleaseMemObject(output);
  }

  clfftPlanHandle handle = 0;
  cl_mem input = nullptr;
  cl_mem output = nullptr;
};

}  // namespace

std::optional<Entry> clfft_entry(const Transform& transform) {
  static OpenCl cl;
  std::vector<std::size_t> lengths(transform.lengths.rbegin(), transform.lengths.rend());
  const auto rank = static_cast<clfftDim>(lengths.size());
  const auto plan = std::make_shared<ClfftPlan>();
  if (clfftCreateDefaultPlan(&plan->handle, cl.context, rank, lengths.data()) != CLFFT_SUCCESS) {
    return std::nullopt;
  }
  std::vector<std::size_t> in = {1};
  std::vector<std::size_t> out = {1};
  for (const std::size_t length : lengths) {
    out.push_back(out.back() * (transform.real && in.size() == 1 ? length / 2 + 1 : length));
    in.push_back(in.back() * length);
  }
  clfftSetLayout(plan->handle, transform.real ? CLFFT_REAL : CLFFT_COMPLEX_INTERLEAVED,
                 transform.real ? CLFFT_HERMITIAN_INTERLEAVED : CLFFT_COMPLEX_INTERLEAVED);
  clfftSetResultLocation(plan->handle, CLFFT_OUTOFPLACE);
  clfftSetPlanInStride(plan->handle, rank, in.data());
  clfftSetPlanOutStride(plan->handle, rank, out.data());
  clfftSetPlanDistance(plan->handle, in.back(), out.back());
  clfftSetPlanBatchSize(plan->handle, transform.batch);
  require_success(clfftBakePlan(plan->handle, 1, &cl.queue, nullptr, nullptr), "compile a plan");

  const std::size_t bytes = transform.expected.size() * sizeof(std::complex<float>);
  plan->input = clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, transform.signal.size() * sizeof(float),
                               const_cast<float*>(transform.signal.data()), nullptr);
  plan->output = clCreateBuffer(cl.context, CL_MEM_READ_WRITE, bytes, nullptr, nullptr);
  return Entry{"clFFT",
               [plan] {
                 require_success(clfftEnqueueTransform(plan->handle, CLFFT_FORWARD, 1, &cl.queue, 0, nullptr,
                                                       nullptr, &plan->input, &plan->output, nullptr),
                                 "run a plan");
                 clFinish(cl.queue);
               },
               [plan, bytes, &transform] {
                 std::vector<std::complex<float>> spectrum(transform.expected.size());
                 clEnqueueReadBuffer(cl.queue, plan->output, CL_TRUE, 0, bytes, spectrum.data(), 0, nullptr,
                                     nullptr);
                 return transform.is_answered_by(spectrum.data());
               }};
}

}  // namespace runnel::bench
