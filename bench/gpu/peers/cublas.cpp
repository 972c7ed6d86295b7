// cuBLAS in its default mode, which multiplies floats as floats, without tensor cores.
// It stores matrices by columns, and so sees the transpose of each of ours.

#include <cublas_v2.h>

#include "bench/gpu/peers/cuda_run.hpp"

namespace runnel::bench {
namespace {

constexpr float kOne = 1;
constexpr float kZero = 0;

void check_blas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw std::runtime_error(std::string("cuBLAS: ") + cublasGetStatusString(status));
  }
}

/// With results in device memory, no call waits.
std::shared_ptr<cublasContext> open_cublas(cublasPointerMode_t scalars) {
  cublasHandle_t handle = nullptr;
  check_blas(cublasCreate(&handle));
  std::shared_ptr<cublasContext> owner(handle, cublasDestroy);
  check_blas(cublasSetPointerMode(handle, scalars));
  return owner;
}

bool prepare(CudaRun& run, const Job& job) {
  const auto rows = static_cast<int>(job.rows);
  const auto columns = static_cast<int>(job.columns);
  const auto floats = [&](int input) { return run.upload<float>(job.inputs[input]); };
  switch (job.operation) {
    case Operation::kDot:
      run.work = [=, blas = open_cublas(CUBLAS_POINTER_MODE_DEVICE), a = floats(0), b = floats(1),
                  out = run.allocate_output<float>(1)] {
        check_blas(cublasSdot(blas.get(), columns, a, 1, b, 1, out));
      };
      return true;
    case Operation::kMatmul:
      run.work = [=, blas = open_cublas(CUBLAS_POINTER_MODE_HOST), a = floats(0), b = floats(1),
                  out = run.allocate_output<float>(job.rows * job.columns)] {
        check_blas(cublasSgemm(blas.get(), CUBLAS_OP_N, CUBLAS_OP_N, rows, rows, rows, &kOne, b, rows, a,
                               rows, &kZero, out, rows));
      };
      return true;
    case Operation::kMatvec:
      run.work = [=, blas = open_cublas(CUBLAS_POINTER_MODE_HOST), a = floats(0), b = floats(1),
                  out = run.allocate_output<float>(rows)] {
        check_blas(
            cublasSgemv(blas.get(), CUBLAS_OP_T, columns, rows, &kOne, a, columns, b, 1, &kZero, out, 1));
      };
      return true;
    case Operation::kTranspose:
      run.work = [=, blas = open_cublas(CUBLAS_POINTER_MODE_HOST), a = floats(0),
                  out = run.allocate_output<float>(job.rows * job.columns)] {
        check_blas(cublasSgeam(blas.get(), CUBLAS_OP_T, CUBLAS_OP_N, rows, columns, &kOne, a, columns, &kZero,
                               out, rows, out, rows));
      };
      return true;
    default:
      return false;
  }
}

}  // namespace

PeerRun* runnel_prepare_peer(const Job& job) {
  auto run = std::make_unique<CudaRun>();
  return prepare(*run, job) ? run.release() : nullptr;
}

}  // namespace runnel::bench
