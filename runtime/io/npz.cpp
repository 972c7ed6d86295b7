// NumPy's `.npz` format: a zip archive of `.npy` files, through libzip.

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zip.h>

#include <map>
#include <memory>

#include "runtime/io/formats.hpp"

namespace runnel::io {
namespace {

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

[[noreturn]] void refuse_archive(std::string_view reason) {
  throw FileError(fmt::format("it is a damaged or unusual zip archive: {}", reason));
}

[[noreturn]] void refuse_to_open(int code) {
  if (code == ZIP_ER_NOZIP) {
    throw FileError("it is truncated or damaged: the zip archive lacks the directory at its end");
  }
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  refuse_archive(reason);
}

Archive archive_in(const InputFile& file) {
  const int own = fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0);  // libzip closes it, unless it fails.
  int code = 0;
  Archive archive(zip_fdopen(own, 0, &code), zip_discard);
  if (!archive) {
    close(own);
    refuse_to_open(code);
  }
  return archive;
}

/// The bytes must outlive the archive.
Archive archive_in(const Bytes& bytes) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* const source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  Archive archive(source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr,
                  zip_discard);
  if (!archive) {
    zip_source_free(source);
    refuse_to_open(zip_error_code_zip(&error));
  }
  return archive;
}

zip_uint64_t find_array(zip_t* archive, const std::string& name) {
  constexpr std::string_view kEnding = ".npy";
  constexpr std::size_t kMostListed = 50;
  std::map<std::string_view, zip_uint64_t> arrays;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); ++i) {
    const char* const stored = zip_get_name(archive, i, 0);
    if (const std::string_view entry = stored != nullptr ? stored : ""; entry.ends_with(kEnding)) {
      arrays[entry.substr(0, entry.size() - kEnding.size())] = i;
    }
  }
  if (arrays.empty()) {
    throw FileError("it is a zip archive that holds no .npy file; write it with numpy.savez");
  }
  if (const auto found = name.empty() && arrays.size() == 1 ? arrays.begin() : arrays.find(name);
      found != arrays.end()) {
    return found->second;
  }
  std::string list;
  std::size_t listed = 0;
  for (const auto& [known, index] : arrays) {
    if (listed++ == kMostListed) {
      list += ", ...";
      break;
    }
    list += fmt::format("{}'{}'", list.empty() ? "" : ", ", known);
  }
  throw FileError(
      fmt::format("{} {}; choose one after a colon, as in FILE.npz:{}",
                  name.empty() ? "it holds the arrays" : fmt::format("it has no '{}', but only", name), list,
                  arrays.begin()->first));
}

/// One file of an archive, unpacked as it is read.
class ArchiveMember final : public Input {
 public:
  ArchiveMember(zip_t* archive, zip_uint64_t index, std::uint64_t archive_bytes) {
    zip_stat_t entry;
    if (zip_stat_index(archive, index, 0, &entry) != 0) {
      refuse_archive(zip_strerror(archive));
    }
    if (entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE) {
      refuse_archive("its array is neither stored nor deflated; write it with numpy.savez_compressed");
    }
    const double most = static_cast<double>(std::min<std::uint64_t>(entry.comp_size, archive_bytes)) *
                        (entry.comp_method == ZIP_CM_STORE ? 1 : kBestCompression);
    if (static_cast<double>(entry.size) > most) {
      throw FileError(
          fmt::format("it is truncated: it claims an array of {} bytes, more than {} bytes can hold",
                      entry.size, archive_bytes));
    }
    file_.reset(zip_fopen_index(archive, index, 0));
    if (!file_) {
      refuse_archive(zip_strerror(archive));
    }
    set_size(entry.size);
  }

  /// libzip compares the checksum only at the end.
  void verify() {
    Bytes rest(1 << 16);
    while (read_some(rest) > 0) {
    }
  }

 private:
  std::size_t read_some(std::span<std::byte> to) override {
    const zip_int64_t got = zip_fread(file_.get(), to.data(), to.size());
    if (got < 0) {
      refuse_archive(zip_file_strerror(file_.get()));
    }
    return got;
  }

  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_{nullptr, zip_fclose};
};

}  // namespace

Stored read_npz(InputFile& file, Bytes start, const std::string& name, const LoadOptions& options) {
  const bool is_pipe = !file.bytes_left();
  if (is_pipe) {  // The directory comes last.
    file.append_to(start, options.max_bytes);
    require_within_limit("the archive has at least", static_cast<double>(start.size()), options);
  }
  const Archive archive = is_pipe ? archive_in(start) : archive_in(file);
  ArchiveMember member(archive.get(), find_array(archive.get(), name),
                       start.size() + file.bytes_left().value_or(0));
  Bytes magic;
  member.append_to(magic, kNpyMagic.size());
  if (std::string_view(reinterpret_cast<const char*>(magic.data()), magic.size()) != kNpyMagic) {
    refuse_archive("its array is not a .npy file");
  }
  Stored array = read_npy(member, options);
  member.verify();
  return array;
}

}  // namespace runnel::io
