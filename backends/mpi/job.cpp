#include "backends/mpi/job.hpp"

#include "backends/mpi/conference.hpp"

namespace runnel::ranks {
namespace {

void end_job(Job& job) noexcept {
  const std::lock_guard lock(job.mutex);
  Conference(job, 0).close("the end of the program");
  job.loss = "the device has closed, since MPI has ended";
}

}  // namespace

Job::Job(std::unique_ptr<Ranks> transport) : ranks(std::move(transport)) {
  ranks->before_end = [this] { end_job(*this); };
}

Job::~Job() {
  end_job(*this);
  ranks->before_end = {};
}

}  // namespace runnel::ranks
