#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <runnel/ranks.hpp>
#include <string>

namespace runnel::ranks {

/// The ranks that one or more devices are spread over. Their conferences all use this one transport, so ranks
/// that are at different devices, or at their end, still meet and find that out.
struct Job {
  explicit Job(std::unique_ptr<Ranks> transport);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  std::unique_ptr<Ranks> ranks;
  std::recursive_mutex mutex;  ///< Held while any of its devices is at work.
  std::uint64_t devices = 0;   ///< How many have been opened.
  std::string loss;            ///< Why no more messages may be sent, once that is so.
};

}  // namespace runnel::ranks
