// A device over MPI. It reaches MPI through mpi4py, so the package links none.

#include <runnel/ranks.hpp>
#include <utility>

#include "runtime/python/native/bindings.hpp"
#include "runtime/python/native/host_array.hpp"

namespace runnel::python {
namespace {

nb::object memory_view(std::span<const std::byte> bytes, int access) {
  static std::byte nothing;
  const std::byte* const data = bytes.empty() ? &nothing : bytes.data();
  return nb::steal(PyMemoryView_FromMemory(const_cast<char*>(reinterpret_cast<const char*>(data)),
                                           std::ssize(bytes), access));
}

/// The library calls it without the GIL, from any thread. It calls only mpi4py's compiled methods, because
/// Ctrl-C could stop Python code between a message's start and its wait.
class Communicator final : public Ranks {
 public:
  Communicator(nb::object own, int rank_on_machine)
      : own_(std::move(own)),
        rank_(nb::cast<int>(own_.attr("rank"))),
        count_(nb::cast<int>(own_.attr("size"))),
        rank_on_machine_(rank_on_machine) {}
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() override {
    const nb::gil_scoped_acquire gil;
    requests_.clear();
    own_.reset();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int count() const override { return count_; }
  [[nodiscard]] int rank_on_machine() const override { return rank_on_machine_; }

  void all_gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    in_python([&] { own_.attr("Allgather")(memory_view(own, PyBUF_READ), memory_view(all, PyBUF_WRITE)); });
  }

  void start(std::span<const Message> sends, std::span<const Message> receives) override {
    in_python([&] {
      post(receives, "Irecv");
      post(sends, "Isend");
    });
  }

  void wait() override {
    in_python([&] {
      for (const nb::object& request : std::exchange(requests_, {})) {
        request.attr("Wait")();
      }
    });
  }

 private:
  template <typename Work>
  static void in_python(const Work& work) {
    const nb::gil_scoped_acquire gil;
    try {
      work();
    } catch (const nb::python_error& error) {
      throw DeviceLostError(std::string("MPI failed: ") + error.what());
    }
  }

  void post(std::span<const Message> messages, const char* method) {
    constexpr std::size_t kLongest = std::size_t{1} << 30;
    for (const auto& [peer, bytes] : messages) {
      for (std::size_t at = 0; at < bytes.size(); at += kLongest) {
        const auto part = bytes.subspan(at, std::min(bytes.size() - at, kLongest));
        requests_.push_back(own_.attr(method)(memory_view(part, PyBUF_WRITE), peer, 0));
      }
    }
  }

  nb::object own_;
  int rank_;
  int count_;
  int rank_on_machine_;
  std::vector<nb::object> requests_;
};

/// Returns the device, and a function to call before MPI ends, which keeps the device alive.
nb::tuple open_over_communicator(nb::object own, int rank_on_machine, const nb::dict& given) {
  const DeviceOptions options = device_options(given);
  auto owned = std::make_unique<Communicator>(std::move(own), rank_on_machine);
  const Ranks* const ranks = owned.get();
  std::optional<Device> device;
  without_gil([&] {
    const LibraryUse use;
    device = open_over(std::move(owned), options);
  });
  const std::shared_ptr<Gate> gate = open_gate(*device, options, false);
  return nb::make_tuple(gate, nb::cpp_function([gate, ranks] { gate->enter(ranks->before_end); }));
}

Shape shape_of(const Share& share) {
  Shape shape = share.end;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    shape[axis] -= share.begin[axis];
  }
  return shape;
}

template <typename Transfer>
void transfer_share(const Handle& handle, nb::handle array, bool will_write, const Transfer& transfer) {
  const HostArray memory(array, handle.stream.type(), shape_of(share_of(handle.stream)), will_write);
  if (!memory.is_dense()) {
    throw ShapeError("a share needs a dense array");
  }
  handle.gate().transfer([&] { transfer(handle.stream, memory.data()); });
  if (handle.elements->is_shared()) {
    handle.gate().finish();
  }
}

}  // namespace

void bind_ranks(nb::module_& module) {
  module.def("open_over", open_over_communicator);
  module.def("rank_of", [](const Gate& gate) {
    const Rank rank = rank_of(gate.device());
    return std::pair(rank.index, rank.count);
  });
  module.def("share_of", [](const Handle& handle) {
    const Share share = share_of(handle.stream);
    return nb::make_tuple(tuple_of(share.begin), tuple_of(share.end));
  });
  module.def("upload_share", [](const Handle& handle, nb::handle array) {
    transfer_share(handle, array, false, upload_share_bytes);
  });
  module.def("download_share", [](const Handle& handle, nb::handle array) {
    transfer_share(handle, array, true, download_share_bytes);
  });
  module.def("first_problem", [](Gate& gate, std::string_view step, const std::string& problem) {
    std::string first;
    gate.transfer([&] { first = first_problem(gate.device(), step, problem); });
    return text_of(first);
  });
}

}  // namespace runnel::python
