#pragma once

// `load` and `save` for a device over several ranks, which all see the same files. Each reads or writes its
// own share of a `.npy` file. What fails on one rank throws FileError on all.
#include <runnel/io.hpp>
#include <string>

namespace runnel::io {

[[nodiscard]] AnyStream load_on_ranks(const Device& device, const std::string& path,
                                      const LoadOptions& options);
void save_on_ranks(const std::string& path, const AnyStream& stream, const SaveOptions& options);

}  // namespace runnel::io
