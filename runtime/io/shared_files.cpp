#include "runtime/io/shared_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <optional>
#include <random>
#include <runnel/ranks.hpp>
#include <set>
#include <sstream>
#include <system_error>
#include <utility>

#include "runtime/io/formats.hpp"
#include "runtime/support/output_files.hpp"

namespace runnel::io {
namespace {

namespace fs = std::filesystem;

/// Runs `work`, and waits for all ranks.
void on_all_ranks(const Device& device, std::string_view step, const std::string& path,
                  const std::function<void()>& work) {
  std::string problem;
  try {
    work();
  } catch (const DeviceLostError&) {
    throw;
  } catch (const std::exception& error) {
    problem = fmt::format("failed in {} of '{}': {}", step, path, error.what());
  }
  if (problem = first_problem(device, fmt::format("{} of '{}'", step, path), problem); !problem.empty()) {
    throw FileError(problem);
  }
}

/// The first axis that is longer than 1, or else the rank.
int outer_axis_of(const Stored& array) {
  return static_cast<int>(
      std::ranges::find_if(array.extents, [](std::int64_t extent) { return extent != 1; }) -
      array.extents.begin());
}

/// The stream that an array makes, if that has the array's outer axis.
std::optional<AnyStream> stream_by_rows(const Device& device, Stored head, const LoadOptions& options) {
  const int axis = outer_axis_of(head);
  if (axis == std::ssize(head.extents) || head.extents[axis] == 0) {
    return std::nullopt;
  }
  const std::int64_t rows = std::exchange(head.extents[axis], 0);
  try {
    Array empty = convert(std::move(head), options);
    return axis < empty.shape.rank() && std::exchange(empty.shape[axis], rows) == 0
               ? std::optional(device.stream(empty.type, empty.shape))
               : std::nullopt;
  } catch (const FileError&) {
    return std::nullopt;  // The axis may be that of one element's numbers.
  }
}

/// This rank's rows of a `.npy` file, for the stream that it sets. Nothing if the file has to be read whole.
std::optional<Array> read_share(const Device& device, const std::string& path, LoadOptions options,
                                AnyStream& stream) {
  if (std::error_code missing; !fs::is_regular_file(path, missing)) {
    return std::nullopt;
  }
  InputFile file(path);
  Bytes magic;
  file.append_to(magic, kNpyMagic.size());
  if (std::string_view(reinterpret_cast<const char*>(magic.data()), magic.size()) != kNpyMagic) {
    return std::nullopt;
  }
  options.note = [&path, handler = options.note](const std::string& note) {
    handler(fmt::format("'{}': {}", path, note));
  };
  std::string place;
  const auto narrow = [&](Stored& array) {
    const bool is_whole =
        product(array.extents, array.item_size) <= static_cast<double>(file.bytes_left().value_or(0));
    if (const std::optional<AnyStream> made =
            is_whole ? stream_by_rows(device, array, options) : std::nullopt) {
      stream = *made;
      const Share share = share_of(stream);
      const int axis = outer_axis_of(array);
      const auto row_bytes =
          static_cast<std::int64_t>(product(std::span(array.extents).subspan(axis + 1), array.item_size));
      array.extents[axis] = share.end[axis] - share.begin[axis];
      file.narrow(share.begin[axis] * row_bytes, array.extents[axis] * row_bytes);
      place = fmt::format("in the share that starts at {}, ", to_string(share.begin));
    }
  };
  try {
    return convert(read_npy(file, options, narrow), options);
  } catch (const FileError& error) {
    throw FileError(place + error.what());
  }
}

/// Each rank's notes end in zeros. One may have a note about a value that only its share holds.
void pass_on_notes(const std::vector<std::string>& notes_of_ranks, const LoadOptions& options) {
  std::set<std::string> given;
  for (const std::string& notes : notes_of_ranks) {
    std::istringstream text(notes);
    for (std::string note; std::getline(text, note, '\0');) {
      if (options.note && given.insert(note).second) {
        options.note(note);
      }
    }
  }
}

void write_at(const std::string& path, int flags, std::string_view bytes, std::size_t offset) {
  constexpr mode_t kAnyone = 0666;
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | flags, kAnyone);
  ssize_t written = 0;
  for (; file >= 0 && !bytes.empty() &&
         (written = pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset))) > 0;
       offset += written) {
    bytes.remove_prefix(written);
  }
  const bool is_stored = file >= 0 && bytes.empty() && fsync(file) == 0;
  const int code = errno;
  close(file);
  if (!is_stored) {
    throw FileError(std::generic_category().message(code));
  }
}

/// The ranks fill a file of another name, which then takes the place of the old one in one step.
void save_shares(const std::string& path, const AnyStream& stream, const SaveOptions& options) {
  const Device device = stream.device();
  const bool is_first = rank_of(device).index == 0;
  const Share share = share_of(stream);
  Bytes elements(share.size * stream.type().size);
  download_share_bytes(stream, elements.data());
  const std::string partial_name =
      share_text(device, "a save", fmt::format(".runnel-{:08x}.partial", std::random_device()()))[0];
  std::string header;
  fs::path target;
  fs::path partial;
  try {
    on_all_ranks(device, "the start of a save", path, [&] {
      header = npy_header_of({nullptr, stream.type(), stream.shape()}, options);
      target = writable_target(path);
      partial = target.parent_path() / partial_name;
      if (is_first) {
        write_at(partial, O_CREAT | O_EXCL, header, 0);
      }
      if (is_first && fs::exists(target)) {
        fs::permissions(partial, fs::status(target).permissions());
      }
    });
    on_all_ranks(device, "the writing", path, [&] {
      std::string items;
      append_npy_items(items, {elements.data(), stream.type(), {share.size}});
      write_at(partial, 0, items,
               header.size() + items.size() / std::max<std::size_t>(share.size, 1) * share.first);
    });
    on_all_ranks(device, "the end of a save", path, [&] { is_first ? fs::rename(partial, target) : void(); });
  } catch (const Error&) {
    std::error_code gone;
    fs::remove(partial, gone);
    throw;
  }
}

}  // namespace

AnyStream load_on_ranks(const Device& device, const std::string& path, const LoadOptions& options) {
  AnyStream stream;
  Array array;
  std::string notes;
  LoadOptions noting = options;
  noting.note = [&](const std::string& note) { notes += note + '\0'; };
  on_all_ranks(device, "the loading", path, [&] {
    std::optional<Array> share = read_share(device, path, noting, stream);
    array = share ? std::move(*share) : read(path, noting);
  });
  pass_on_notes(share_text(device, "the loading", notes), options);
  if (stream) {
    upload_share_bytes(stream, array.bytes.data());
    return stream;
  }
  stream = device.stream(array.type, array.shape);
  stream.upload_bytes(array.bytes.data());
  return stream;
}

void save_on_ranks(const std::string& path, const AnyStream& stream, const SaveOptions& options) {
  const Device device = stream.device();
  std::error_code missing;
  const fs::file_status status = fs::status(path, missing);
  if (fs::path(path).extension() != ".npy" || (exists(status) && !is_regular_file(status))) {
    Bytes bytes(stream.size() * stream.type().size);
    stream.download_bytes(bytes.data());
    return on_all_ranks(device, "the saving", path, [&] {
      rank_of(device).index == 0 ? save_bytes(path, bytes.data(), stream.type(), stream.shape(), options)
                                 : void();
    });
  }
  if (stream.is_box() && stream.shape() == stream.whole().shape()) {
    return save_shares(path, stream, options);
  }
  const AnyStream copy = device.stream(stream.type(), stream.shape());
  copy.copy_from(stream);
  save_shares(path, copy, options);
}

}  // namespace runnel::io
