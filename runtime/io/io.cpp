// The public functions, and the choice of a format.

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <runnel/io.hpp>
#include <runnel/ranks.hpp>

#include "runtime/io/encode.hpp"
#include "runtime/io/formats.hpp"
#include "runtime/io/shared_files.hpp"
#include "runtime/support/output_files.hpp"

namespace runnel::io {
namespace {

using namespace std::string_view_literals;

/// A handler that is never empty, and starts each note with the file's name.
NoteHandler naming(const std::string& path, NoteHandler handler) {
  return [path, handler = std::move(handler)](const std::string& note) {
    if (handler) {
      handler(fmt::format("'{}': {}", path, note));
    }
  };
}

[[noreturn]] void refuse_format(std::string_view start) {
  constexpr std::pair<std::string_view, std::string_view> kOthers[] = {
      {"GIF8", "a GIF picture"},     {"II*\0"sv, "a TIFF picture"},
      {"MM\0*"sv, "a TIFF picture"}, {"\x1f\x8b", "a gzip file"},
      {"\x89HDF", "an HDF5 file"},   {"RIFF", "a RIFF file, such as WebP or WAV"}};
  if (start.empty()) {
    throw FileError("it is empty");
  }
  if (kNpyMagic.starts_with(start) || "\x89PNG"sv.starts_with(start) || "PK\3\4"sv.starts_with(start) ||
      start == "\xff") {
    throw FileError("it is truncated: the file ends inside its signature");
  }
  for (const auto& [magic, name] : kOthers) {
    if (start.starts_with(magic)) {
      throw FileError(fmt::format("it is {}, not a .npy, .npz, PNG or JPEG file", name));
    }
  }
  throw FileError("it is not a .npy, .npz, PNG or JPEG file");
}

/// Splits "file.npz:name", unless a file has all of that name.
std::pair<std::string, std::string> file_and_array(const std::string& path) {
  std::error_code unknown;
  if (!std::filesystem::exists(path, unknown)) {
    for (std::size_t colon = path.find(':'); colon != std::string::npos; colon = path.find(':', colon + 1)) {
      const std::filesystem::file_status status = std::filesystem::status(path.substr(0, colon), unknown);
      if (exists(status) && !is_directory(status)) {
        return {path.substr(0, colon), path.substr(colon + 1)};
      }
    }
  }
  return {path, ""};
}

Stored read_stored(const std::string& path, const LoadOptions& options) {
  const auto [file_name, array_name] = file_and_array(path);
  InputFile file(file_name);
  Bytes bytes;
  file.append_to(bytes, kNpyMagic.size());
  const std::string start(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) {
    return read_npz(file, std::move(bytes), array_name, options);
  }
  if (file_name != path) {
    throw FileError(fmt::format("'{}' is not a .npz archive; leave out ':{}'", file_name, array_name));
  }
  if (start == kNpyMagic) {
    return read_npy(file, options);
  }
  const bool png = start.starts_with("\x89PNG");
  if (!png && !start.starts_with("\xff\xd8")) {
    refuse_format(start);
  }
  require_within_limit("the file has", static_cast<double>(file.bytes_left().value_or(0)), options);
  file.append_to(bytes, options.max_bytes);
  return png ? decode_png(bytes, options) : decode_jpeg(bytes, options);
}

void require_valid(const ElementType& type) {
  const auto is_outside = [&type](const Component& component) {
    return std::uint64_t{component.offset} + size_of(component.scalar) > type.size;
  };
  if (type.components.empty() || std::ranges::any_of(type.components, is_outside)) {
    throw ArgumentError("an element type needs at least one component, and each inside its size");
  }
}

bool has_ending(std::string_view path, std::string_view ending) {
  return path.size() >= ending.size() &&
         std::ranges::equal(path.substr(path.size() - ending.size()), ending,
                            [](unsigned char a, char b) { return std::tolower(a) == b; });
}

/// Gives what `work` does, and the file's name to what it throws.
template <typename Work>
auto on_file(std::string_view action, const std::string& path, Work work) {
  try {
    return work();
  } catch (const FileError& error) {
    throw FileError(fmt::format("cannot {} '{}': {}", action, path, error.what()));
  } catch (const std::bad_alloc&) {
    throw FileError(fmt::format("cannot {} '{}': there is not enough memory", action, path));
  }
}

}  // namespace

Array read_as(const std::string& path, LoadOptions options,
              const std::function<std::optional<ElementType>(const Stored&)>& choose_type) {
  options.note = naming(path, options.note);
  return on_file("load", path, [&] {
    Stored stored = read_stored(path, options);
    options.type = choose_type(stored);
    return convert(std::move(stored), options);
  });
}

Array read(const std::string& path, const LoadOptions& options) {
  if (options.type) {
    require_valid(*options.type);
  }
  return read_as(path, options, [&options](const Stored&) { return options.type; });
}

AnyStream load(const Device& device, const std::string& path, const LoadOptions& options) {
  if (rank_of(device).count > 1) {
    if (options.type) {
      require_valid(*options.type);
    }
    return load_on_ranks(device, path, options);
  }
  const Array array = read(path, options);
  AnyStream stream = device.stream(array.type, array.shape);
  stream.upload_bytes(array.bytes.data());
  return stream;
}

void require_savable(const std::string& path, const ElementType& type, const Shape& shape) {
  on_file("save", path, [&] {
    if (has_ending(path, ".png")) {
      static_cast<void>(png_channels(type, shape));
    } else if (!has_ending(path, ".npy")) {
      throw FileError("the name must end in .npy or .png");
    }
  });
}

std::string encode(const std::string& path, const Elements& elements, SaveOptions options) {
  require_savable(path, elements.type, elements.shape);
  options.note = naming(path, options.note);
  return on_file("save", path, [&] {
    return has_ending(path, ".png") ? encode_png(elements, options) : encode_npy(elements, options);
  });
}

void save_bytes(const std::string& path, const void* data, const ElementType& type, const Shape& shape,
                const SaveOptions& options) {
  require_valid(type);
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; })) {
    throw ShapeError(fmt::format("the shape {} has a negative extent", to_string(shape)));
  }
  if (data == nullptr && product({shape.begin(), shape.end()}) > 0) {
    throw ArgumentError(fmt::format("the data to save in '{}' is null", path));
  }
  std::string contents = encode(path, {static_cast<const std::byte*>(data), type, shape}, options);
  try {
    OutputFiles files;
    files.add(path, std::move(contents));
    files.commit();
  } catch (const Error& error) {
    throw FileError(error.what());
  }
}

void save(const std::string& path, const AnyStream& stream, const SaveOptions& options) {
  require_savable(path, stream.type(), stream.shape());
  if (rank_of(stream.device()).count > 1) {
    return save_on_ranks(path, stream, options);
  }
  Bytes bytes(stream.size() * stream.type().size);
  stream.download_bytes(bytes.data());
  save_bytes(path, bytes.data(), stream.type(), stream.shape(), options);
}

void detail::require_count(const Shape& shape, std::size_t count) {
  if (product({shape.begin(), shape.end()}) != static_cast<double>(count)) {
    throw ShapeError(fmt::format("{} values do not fill the shape {}", count, to_string(shape)));
  }
}

}  // namespace runnel::io
