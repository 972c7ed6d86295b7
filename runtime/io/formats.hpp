#pragma once

// The readers and writers of each format. The options' note handlers are never empty here.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/io/input_file.hpp"
#include "runtime/io/stored.hpp"

namespace runnel::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Deflate makes no more than this many bytes from one.
inline constexpr double kBestCompression = 1032;

/// `file` has been read as far as the end of kNpyMagic. `narrow` gets an array in C order before its items
/// are read, and may cut it and the file down to some rows.
[[nodiscard]] Stored read_npy(Input& file, const LoadOptions& options,
                              const std::function<void(Stored&)>& narrow = {});
/// `start` is what has been read of `file`. An empty `name` stands for the archive's only array.
[[nodiscard]] Stored read_npz(InputFile& file, Bytes start, const std::string& name,
                              const LoadOptions& options);
[[nodiscard]] Stored decode_png(std::span<const std::byte> file, const LoadOptions& options);
[[nodiscard]] Stored decode_jpeg(std::span<const std::byte> file, const LoadOptions& options);

[[nodiscard]] std::string encode_npy(const Elements& elements, const SaveOptions& options);
/// Its two parts. The header needs no data.
[[nodiscard]] std::string npy_header_of(const Elements& elements, const SaveOptions& options);
void append_npy_items(std::string& file, const Elements& elements);
[[nodiscard]] std::string encode_png(const Elements& elements, const SaveOptions& options);

/// The channels of the picture that such elements make. Throws FileError if they make none.
[[nodiscard]] int png_channels(const ElementType& type, const Shape& shape);

}  // namespace runnel::io
