#include "backends/gl/raw/natural.hpp"

#include <algorithm>
#include <deque>

#include "runtime/launch/queue/with_room.hpp"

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
      Naturals(driver_, runner).write_back(fresh, *written);
      contents.allocation = std::move(fresh.contents->allocation);
      written.reset();
    }
  }

  void drop_copies() override {
    std::erase_if(forms, [&](const NaturalRef& form) { return form != written; });
  }

  std::deque<NaturalRef> forms;  ///< The oldest first.
  NaturalRef written;            ///< The one that holds the elements while the stream has no allocation.

 private:
  GlDriver& driver_;
};

/// The application can change a shared stream unseen.
NaturalRef find_kept(const View& view, const NaturalForm& form) {
  if (view.contents->is_shared()) {
    return nullptr;
  }
  if (const auto* kept = static_cast<const KeptForms*>(view.contents->foreign.get())) {
    for (const NaturalRef& natural : kept->forms) {
      if (natural->box == view.box && natural->form == form) {
        return natural;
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

Pool::Loan Naturals::take_buffer(std::int64_t bytes) const {
  constexpr SlabLimits kAnySize{.max_width = 1 << 14, .max_height = INT32_MAX, .max_bytes = INT64_MAX};
  const auto texels = static_cast<std::int32_t>(ceil_div<std::int64_t>(bytes, kMaxTexelBytes));
  return runner_.pool().take(make_layout(Storage::kBuffer, kAnySize, {texels, 1, 1, 1}, kMaxTexelBytes, 1));
}

void Naturals::keep(const View& view, const NaturalRef& natural) const {
  Contents& contents = *view.contents;
  if (!contents.foreign) {
    contents.foreign = std::make_unique<KeptForms>(driver_);
    runner_.note_foreign(view.contents);
  }
  std::deque<NaturalRef>& forms = static_cast<KeptForms&>(*contents.foreign).forms;
  if (forms.size() == kMaxKeptForms) {
    forms.pop_front();
  }
  forms.push_back(natural);
}

bool Naturals::make_dense_in_place(const View& view, const ElementType& element) const {
  Contents& contents = *view.contents;
  const Allocation& present = runner_.materialize(contents);
  const Layout& layout = present.layout;
  const bool dense = view.is_whole() && contents.type.components == element.components &&
                     layout.planes.size() == 1 && layout.planes[0].slot_bytes == element.size &&
                     (layout.extents[0] % layout.lanes == 0 || layout.rows() == 1);
  if (!dense || layout.storage == Storage::kBuffer) {
    return dense && layout.slab_count() == 1;
  }
  const Layout wanted = make_layout(Storage::kBuffer, driver_.slab_limits(Storage::kBuffer), layout.extents,
                                    layout.element_bytes, layout.lanes);
  if (contents.pinned || wanted.slab_count() > 1 || wanted.planes != layout.planes) {
    return false;
  }
  Pool::Loan buffer = runner_.pool().take(wanted);
  copy_texels(driver_, present, view.box, *buffer, {});
  contents.allocation = std::move(buffer);
  return true;
}

NaturalRef Naturals::shared(const View& view, const NaturalForm& form) const {
  if (NaturalRef kept = find_kept(view, form)) {
    return kept;
  }
  if (form.target == 0 && make_dense_in_place(view, form.element)) {
    return std::make_shared<Natural>(
        Natural{.form = form, .box = view.box, .slab = &buffer_of(*view.contents->allocation)});
  }
  NaturalRef natural = copy(view, form);
  if (!view.contents->is_shared()) {
    keep(view, natural);
  }
  return natural;
}

NaturalRef Naturals::blank_texture(const View& view, const NaturalForm& form) const {
  return std::make_shared<Natural>(
      Natural{.form = form,
              .box = view.box,
              .texture = NaturalTexture::take(runner_.pool(), driver_.state(), form.target,
                                              view.contents->type, view.box.extents)});
}

NaturalRef Naturals::for_overwriting(const View& view, const NaturalForm& form) const {
  NaturalRef kept = find_kept(view, form);
  return kept ? kept : blank_texture(view, form);
}

NaturalRef Naturals::copy(const View& view, const NaturalForm& form) const {
  NaturalRef natural =
      form.target != 0 ? blank_texture(view, form) : std::make_shared<Natural>(Natural{form, view.box});
  const Packing packing = packing_as(view.contents->type, form.element);
  if (!form.in_buffer()) {
    pack(driver_, runner_, packing, view, nullptr,
         [&](const ByteRange& bytes) { NaturalTexture::of(*natural->texture).load(bytes); });
    return natural;
  }
  natural->buffer = take_buffer(natural->bytes());
  natural->slab = &buffer_of(*natural->buffer);
  pack(driver_, runner_, packing, view, nullptr,
       [&](const ByteRange& bytes) { copy_bytes(driver_.state(), bytes, natural->slab->range()); });
  if (natural->texture) {
    NaturalTexture::of(*natural->texture).show(*natural->slab, natural->bytes());
  }
  return natural;
}

void Naturals::commit(const View& view, const NaturalRef& written) const {
  Contents& contents = *view.contents;
  if (!written->buffer && !written->texture) {
    return runner_.note_written(view);
  }
  if (!view.is_whole() || contents.is_shared()) {
    with_room(runner_.pool(), [&] { write_back(view, *written); });
  } else {
    runner_.note_written(view);
    contents.allocation.reset();
  }
  if (!contents.is_shared()) {
    keep(view, written);
    static_cast<KeptForms&>(*contents.foreign).written = contents.allocation ? nullptr : written;
  }
}

void Naturals::write_back(const View& view, Natural& natural) const {
  const ElementType& type = view.contents->type;
  if (natural.form.in_buffer()) {
    return unpack(driver_, runner_, packing_as(type, natural.form.element), view,
                  [&](const ByteRange& bytes) {
                    copy_bytes(driver_.state(), bytes_in(*natural.slab, 0, bytes.bytes), bytes);
                  });
  }
  NaturalTexture& texture = NaturalTexture::of(*natural.texture);
  unpack(driver_, runner_, packing_as(type, texture.stored_format().element), view,
         [&](const ByteRange& bytes) { texture.store(bytes); });
}

}  // namespace runnel::gl
