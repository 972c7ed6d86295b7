// `runnel run --mpi` adds this file to a program.

#include <runnel/mpi.hpp>

namespace {

/// Before the program's own static objects, which may open devices.
[[gnu::constructor(101)]] void start_mpi() { runnel::mpi::detail::spread_program(); }

}  // namespace
