#include "runtime/io/orientation.hpp"

#include <libexif/exif-data.h>

#include <memory>
#include <new>

namespace runnel::io {

int exif_orientation(std::string_view exif) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(exif_data_new(), exif_data_unref);
  if (!data) {
    throw std::bad_alloc();
  }
  const std::string block = std::string(exif.starts_with(kExifMagic) ? "" : kExifMagic).append(exif);
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);  // It would add and change tags.
  exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(block.data()), block.size());

  const ExifEntry* const entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  ExifLong value = 1;
  if (entry != nullptr && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort)) {
    value = exif_get_short(entry->data, order);
  } else if (entry != nullptr && entry->format == EXIF_FORMAT_LONG && entry->size >= sizeof(ExifLong)) {
    value = exif_get_long(entry->data, order);
  }
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

void turn_upright(Stored& picture, int orientation) {
  if (orientation == 1) {
    return;
  }
  const std::int64_t rows = picture.extents[0];
  const std::int64_t columns = picture.extents[1];
  const bool from_last_column = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_last_row = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Extents steps = {from_last_row ? -columns : columns, from_last_column ? -1 : 1};
  if (orientation >= 5) {
    std::swap(steps[0], steps[1]);
    std::swap(picture.extents[0], picture.extents[1]);
  }
  rearrange(picture, (from_last_row ? (rows - 1) * columns : 0) + (from_last_column ? columns - 1 : 0),
            steps);
}

}  // namespace runnel::io
