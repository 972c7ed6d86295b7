#include "backends/gl/raw/resources.hpp"

#include <algorithm>
#include <deque>

#include "runtime/backend/memory_retry.hpp"

namespace runnel::gl {
namespace {

/// Enough for a stream that is read as a texture and as a buffer, or through a few views.
constexpr std::size_t kMaxKeptForms = 4;

class KeptForms final : public ForeignForm {
 public:
  explicit KeptForms(GlDriver& driver) : driver_(driver) {}

  void restore(Runner& runner, Contents& contents) override {
    if (written) {
      const View fresh = new_view(contents.type, contents.extents);
      RawResources(driver_, runner).write_back(fresh, *written);
      contents.allocation = std::move(fresh.contents->allocation);
      written.reset();
    }
  }

  void drop_copies() override {
    std::erase_if(forms, [&](const RawResourceRef& form) { return form != written; });
  }

  std::deque<RawResourceRef> forms;  ///< The oldest first.
  RawResourceRef written;            ///< The one that holds the elements while the stream has no allocation.

 private:
  GlDriver& driver_;
};

/// The application can change a shared stream unseen.
RawResourceRef find_kept(const View& view, const ResourceFormat& form) {
  if (view.contents->sharing.is_active()) {
    return nullptr;
  }
  if (const auto* kept = static_cast<const KeptForms*>(view.contents->foreign.get())) {
    for (const RawResourceRef& resource : kept->forms) {
      if (resource->box == view.box && resource->form == form) {
        return resource;
      }
    }
  }
  return nullptr;
}

Packing packing_as(const ElementType& stream, const ElementType& element) {
  const std::uint32_t size = size_of(element.components[0].scalar);
  if (size_of(stream.components[0].scalar) < sizeof(std::uint32_t)) {  // Only textures have such numbers.
    return Packing::pixels(stream.components, size, element.size / size);
  }
  Packing packing = Packing::strided(stream, element.size);
  packing.last_record = element.size;
  auto part = packing.parts.begin();
  for (const Component& component : element.components) {
    for (std::uint32_t at = 0; at < size_of(component.scalar); at += packing.unit) {
      part++->offset = component.offset + at;
    }
  }
  return packing;
}

}  // namespace

Pool::Loan RawResources::take_buffer(std::int64_t bytes) const {
  constexpr SlabLimits kAnySize{.max_width = 1 << 14, .max_height = INT32_MAX, .max_bytes = INT64_MAX};
  const auto texels = static_cast<std::int32_t>(ceil_div<std::int64_t>(bytes, kMaxTexelBytes));
  return runner_.pool().take(make_layout(Storage::kBuffer, kAnySize, {texels, 1, 1, 1}, kMaxTexelBytes, 1));
}

void RawResources::keep(const View& view, const RawResourceRef& resource) const {
  Contents& contents = *view.contents;
  if (!contents.foreign) {
    contents.foreign = std::make_unique<KeptForms>(driver_);
    runner_.residency().note_foreign(view.contents);
  }
  std::deque<RawResourceRef>& forms = static_cast<KeptForms&>(*contents.foreign).forms;
  if (forms.size() == kMaxKeptForms) {
    forms.pop_front();
  }
  forms.push_back(resource);
}

bool RawResources::make_dense_in_place(const View& view, const ElementType& element) const {
  Contents& contents = *view.contents;
  const Allocation& present = runner_.residency().materialize(contents);
  const Layout& layout = present.layout;
  const bool dense = view.is_whole() && contents.type.components == element.components &&
                     layout.planes.size() == 1 && layout.planes[0].slot_bytes == element.size &&
                     (layout.extents[0] % layout.lanes == 0 || layout.rows() == 1);
  if (!dense || layout.storage == Storage::kBuffer) {
    return dense && layout.slab_count() == 1;
  }
  const Layout wanted = make_layout(Storage::kBuffer, driver_.slab_limits(Storage::kBuffer), layout.extents,
                                    layout.element_bytes, layout.lanes);
  if (contents.sharing.pinned || wanted.slab_count() > 1 || wanted.planes != layout.planes) {
    return false;
  }
  Pool::Loan buffer = runner_.pool().take(wanted);
  copy_texels(driver_, present, view.box, *buffer, {});
  contents.allocation = std::move(buffer);
  return true;
}

RawResourceRef RawResources::shared(const View& view, const ResourceFormat& form) const {
  if (RawResourceRef kept = find_kept(view, form)) {
    return kept;
  }
  if (form.target == 0 && make_dense_in_place(view, form.element)) {
    return std::make_shared<RawResource>(
        RawResource{.form = form, .box = view.box, .slab = &buffer_of(*view.contents->allocation)});
  }
  RawResourceRef resource = copy(view, form);
  if (!view.contents->sharing.is_active()) {
    keep(view, resource);
  }
  return resource;
}

RawResourceRef RawResources::blank_texture(const View& view, const ResourceFormat& form) const {
  return std::make_shared<RawResource>(
      RawResource{.form = form,
                  .box = view.box,
                  .texture = RawTexture::take(runner_.pool(), driver_.state(), form.target,
                                              view.contents->type, view.box.extents)});
}

RawResourceRef RawResources::for_overwriting(const View& view, const ResourceFormat& form) const {
  RawResourceRef kept = find_kept(view, form);
  return kept ? kept : blank_texture(view, form);
}

RawResourceRef RawResources::copy(const View& view, const ResourceFormat& form) const {
  RawResourceRef resource = form.target != 0 ? blank_texture(view, form)
                                             : std::make_shared<RawResource>(RawResource{form, view.box});
  const Packing packing = packing_as(view.contents->type, form.element);
  if (!form.in_buffer()) {
    pack(driver_, runner_, packing, view, nullptr,
         [&](const ByteRange& bytes) { RawTexture::of(*resource->texture).load(bytes); });
    return resource;
  }
  resource->buffer = take_buffer(resource->bytes());
  resource->slab = &buffer_of(*resource->buffer);
  pack(driver_, runner_, packing, view, nullptr,
       [&](const ByteRange& bytes) { copy_bytes(driver_.state(), bytes, resource->slab->range()); });
  if (resource->texture) {
    RawTexture::of(*resource->texture).show(*resource->slab, resource->bytes());
  }
  return resource;
}

void RawResources::commit(const View& view, const RawResourceRef& written) const {
  Contents& contents = *view.contents;
  if (!written->buffer && !written->texture) {
    return runner_.residency().note_written(view);
  }
  if (!view.is_whole() || contents.sharing.is_active()) {
    with_memory_retry(runner_.pool(), [&] { write_back(view, *written); });
  } else {
    runner_.residency().note_written(view);
    contents.allocation.reset();
  }
  if (!contents.sharing.is_active()) {
    keep(view, written);
    static_cast<KeptForms&>(*contents.foreign).written = contents.allocation ? nullptr : written;
  }
}

void RawResources::write_back(const View& view, RawResource& resource) const {
  const ElementType& type = view.contents->type;
  if (resource.form.in_buffer()) {
    return unpack(driver_, runner_, packing_as(type, resource.form.element), view,
                  [&](const ByteRange& bytes) {
                    copy_bytes(driver_.state(), bytes_in(*resource.slab, 0, bytes.bytes), bytes);
                  });
  }
  RawTexture& texture = RawTexture::of(*resource.texture);
  unpack(driver_, runner_, packing_as(type, texture.stored_format().element), view,
         [&](const ByteRange& bytes) { texture.store(bytes); });
}

}  // namespace runnel::gl
