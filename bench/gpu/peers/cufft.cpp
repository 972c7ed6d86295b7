#include <cufft.h>

#include "bench/gpu/peers/cuda_run.hpp"

namespace runnel::bench {
namespace {

void check_fft(cufftResult status) {
  if (status != CUFFT_SUCCESS) {
    throw std::runtime_error("cuFFT: error " + std::to_string(status));
  }
}

}  // namespace

PeerRun* runnel_prepare_peer(const Job& job) {
  if (job.operation != Operation::kFftRows && job.operation != Operation::kFftImage) {
    return nullptr;
  }
  const auto rows = static_cast<int>(job.rows);
  const auto columns = static_cast<int>(job.columns);
  auto run = std::make_unique<CudaRun>();
  auto* in = run->upload<cufftComplex>(job.inputs[0]);
  auto* out = run->allocate_output<cufftComplex>(job.rows * job.columns);
  cufftHandle plan = 0;
  check_fft(job.operation == Operation::kFftRows ? cufftPlan1d(&plan, columns, CUFFT_C2C, rows)
                                                 : cufftPlan2d(&plan, rows, columns, CUFFT_C2C));
  const std::shared_ptr<void> owner(nullptr, [plan](void*) { cufftDestroy(plan); });
  run->work = [plan, owner, in, out] { check_fft(cufftExecC2C(plan, in, out, CUFFT_FORWARD)); };
  return run.release();
}

}  // namespace runnel::bench
