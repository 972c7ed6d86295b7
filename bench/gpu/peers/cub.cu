#include <cub/cub.cuh>

#include "bench/gpu/peers/cuda_run.hpp"

namespace runnel::bench {
namespace {

struct Saxpy {
  __device__ float operator()(float a, float b) const { return 2 * a + b; }
};

struct IsBelowHalf {
  __device__ bool operator()(float value) const { return value < 0.5F; }
};

/// Asks an algorithm for the size of its scratch memory, which then stays off the clock.
template <typename Algorithm>
void set_work(CudaRun& run, Algorithm algorithm) {
  std::size_t bytes = 0;
  check(algorithm(nullptr, bytes));
  void* scratch = run.allocate<std::byte>(bytes);
  run.work = [=]() mutable { check(algorithm(scratch, bytes)); };
}

/// A sort may use its input as scratch memory, as Runnel's does.
void prepare_sort(CudaRun& run, const Job& job, int count) {
  using Words = cub::DoubleBuffer<unsigned>;
  const auto buffers_for = [&](const Input& input) {
    const unsigned* original = run.upload<unsigned>(input);
    const Words buffers(run.allocate<unsigned>(count), run.allocate<unsigned>(count));
    run.undo = [=, earlier = run.undo] {
      earlier();
      check(cudaMemcpyAsync(buffers.d_buffers[0], original, input.bytes, cudaMemcpyDeviceToDevice));
    };
    return buffers;
  };
  const bool has_values = job.operation == Operation::kSortPairs;
  const Words first_keys = buffers_for(job.inputs[0]);
  const Words first_values = has_values ? buffers_for(job.inputs[1]) : Words();
  set_work(run, [=, &run](void* scratch, std::size_t& bytes) {
    Words keys = first_keys;
    Words values = first_values;
    const cudaError_t status = has_values
                                   ? cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, values, count)
                                   : cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, count);
    run.output = has_values ? values.Current() : keys.Current();
    return status;
  });
}

void prepare_row_sums(CudaRun& run, const Job& job) {
  std::vector<int> starts;
  for (std::int64_t row = 0; row <= job.rows; ++row) {
    starts.push_back(static_cast<int>(row * job.columns));
  }
  const int* offsets = run.upload<int>({starts.data(), starts.size() * sizeof(int)});
  set_work(run, [=, in = run.upload<float>(job.inputs[0]), out = run.allocate_output<float>(job.rows),
                 rows = job.rows](void* scratch, std::size_t& bytes) {
    return cub::DeviceSegmentedReduce::Sum(scratch, bytes, in, out, rows, offsets, offsets + 1);
  });
}

bool prepare(CudaRun& run, const Job& job) {
  const auto count = static_cast<int>(job.rows * job.columns);
  const auto floats = [&](int input) { return run.upload<float>(job.inputs[input]); };
  switch (job.operation) {
    case Operation::kCopy:
      run.work = [=, in = floats(0), out = run.allocate_output<float>(count)] {
        check(cudaMemcpyAsync(out, in, count * sizeof(float), cudaMemcpyDeviceToDevice));
      };
      return true;
    case Operation::kSaxpy:
      run.work = [=, a = floats(0), b = floats(1), out = run.allocate_output<float>(count)] {
        check(cub::DeviceTransform::Transform(cuda::std::tuple(a, b), out, count, Saxpy()));
      };
      return true;
    case Operation::kSum:
      set_work(run,
               [=, in = floats(0), out = run.allocate_output<float>(1)](void* scratch, std::size_t& bytes) {
                 return cub::DeviceReduce::Sum(scratch, bytes, in, out, count);
               });
      return true;
    case Operation::kRowSums:
      prepare_row_sums(run, job);
      return true;
    case Operation::kScan:
      set_work(run, [=, in = run.upload<unsigned>(job.inputs[0]), out = run.allocate_output<unsigned>(count)](
                        void* scratch, std::size_t& bytes) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, count);
      });
      return true;
    case Operation::kHistogram:
      set_work(run, [=, in = floats(0), out = run.allocate_output<unsigned>(kHistogramBins)](
                        void* scratch, std::size_t& bytes) {
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, in, out, kHistogramBins + 1, 0.0F, 1.0F,
                                                   count);
      });
      return true;
    case Operation::kCompact:
      set_work(run, [=, in = floats(0), out = run.allocate_output<float>(count), kept = run.allocate<int>(1)](
                        void* scratch, std::size_t& bytes) {
        return cub::DeviceSelect::If(scratch, bytes, in, out, kept, count, IsBelowHalf());
      });
      return true;
    case Operation::kSortKeys:
    case Operation::kSortPairs:
      prepare_sort(run, job, count);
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
