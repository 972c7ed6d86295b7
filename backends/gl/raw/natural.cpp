#include "backends/gl/raw/natural.hpp"

#include <algorithm>
#include <deque>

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

}  // namespace

void Naturals::keep(Contents& contents, const NaturalRef& natural) const {
  if (!contents.foreign) {
    contents.foreign = std::make_unique<KeptForms>(driver_);
  }
  std::deque<NaturalRef>& forms = static_cast<KeptForms&>(*contents.foreign).forms;
  if (forms.size() == kMaxKeptForms) {
    forms.pop_front();
  }
  forms.push_back(natural);
}

bool Naturals::make_dense_in_place(const View& view, const ElementType& element) const {
  const Layout& present = runner_.materialize(*view.contents).layout;
  const std::optional<Layout> wanted = dense_.layout_for_both(view, element, present.lanes);
  if (!wanted || wanted->planes != present.planes) {
    return false;
  }
  if (present.storage == Storage::kBuffer && present.slab_count() == 1) {
    return true;
  }
  if (view.contents->pinned) {
    return false;
  }
  view.contents->allocation = dense_.pack(view, element);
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
    keep(*view.contents, natural);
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
  Pool::Loan buffer = dense_.pack(view, form.element);
  if (!form.in_buffer()) {
    NaturalTexture::of(*natural->texture).load(buffer_of(*buffer));
    return natural;
  }
  natural->buffer = std::move(buffer);
  natural->slab = &buffer_of(*natural->buffer);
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
    write_back(view, *written);
  } else {
    runner_.note_written(view);
    contents.allocation.reset();
  }
  if (!contents.is_shared()) {
    keep(contents, written);
    static_cast<KeptForms&>(*contents.foreign).written = contents.allocation ? nullptr : written;
  }
}

void Naturals::write_back(const View& view, Natural& natural) const {
  Contents& contents = *view.contents;
  const bool in_buffer = natural.form.in_buffer();
  const ElementType element =
      in_buffer ? natural.form.element : NaturalTexture::of(*natural.texture).stored_format().element;
  const std::int64_t bytes = volume(view.box.extents) * element.size;
  const auto store_in = [&](Pool::Loan buffer) {
    if (in_buffer) {
      copy_bytes(driver_.state(), *natural.slab, 0, buffer_of(*buffer), 0, bytes);
    } else {
      NaturalTexture::of(*natural.texture).store(buffer_of(*buffer));
    }
    return buffer;
  };
  const std::optional<Layout> ready =
      dense_.layout_for_both(view, element, widest_lanes(contents.type.size, contents.extents[0]));
  if (ready && !contents.pinned) {
    contents.allocation = store_in(runner_.pool().take(*ready));
    runner_.note_written(view);
  } else {
    dense_.unpack(store_in(dense_.take(bytes)), element, view);
  }
}

}  // namespace runnel::gl
