#pragma once

#include <functional>
#include <memory>

#include "backends/mpi/exchange.hpp"

namespace runnel::ranks {

/// A device made of the devices of several ranks.
class SpreadDriver final : public Driver, public ShapedMemory {
 public:
  /// Hold the job's lock. Throws DeviceError on all ranks if `open` throws on any, or if their devices can do
  /// different things.
  SpreadDriver(std::shared_ptr<Job> job, const Settings& settings,
               const std::function<std::unique_ptr<Driver>(int rank_on_machine)>& open);
  SpreadDriver(const SpreadDriver&) = delete;
  SpreadDriver& operator=(const SpreadDriver&) = delete;
  ~SpreadDriver() override;

  [[nodiscard]] Conference& conference() { return conference_; }
  /// These take this rank's share of all of the array, as dense elements.
  void upload_share(SpreadArray& array, const std::byte* elements);
  void download_share(SpreadArray& array, std::byte* elements);

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] Capabilities capabilities(Backend backend) const override;
  [[nodiscard]] Preferences preferences(Backend backend) const override;
  [[nodiscard]] std::string refusal(Backend backend, const ir::Kernel& kernel) const override {
    return local_.driver().refusal(backend, kernel);
  }
  [[nodiscard]] int rank() const override { return conference_.rank(); }
  void require_alive() const override { conference_.require_alive(); }
  void enter() override;
  void leave() noexcept override;
  [[nodiscard]] std::unique_ptr<Program> compile(Backend backend, const ir::Kernel& kernel) override;
  void wait() override;

  [[nodiscard]] SlabLimits slab_limits(Storage storage) const override;
  [[nodiscard]] ShapedMemory* shaped() override { return this; }
  [[nodiscard]] std::unique_ptr<Slab> allocate_whole(const Layout& layout) override;
  void expect_elements(const ElementType& type) override { uploaded_type_ = type; }
  void upload_box(Slab& to, const Box& box, const std::byte* first, const HostStrides& strides) override;
  void download_box(Slab& from, const Box& box, std::byte* first, const HostStrides& strides) override;
  void copy_box(Slab& from, const Box& box, Slab& to, const Coordinates& origin) override;
  void clear(Slab& slab) override;

 private:
  [[noreturn]] static void refuse_texels();
  std::unique_ptr<Slab> allocate(const SlabShape& /*shape*/) override { refuse_texels(); }
  void upload(Slab& /*slab*/, const Rect& /*rect*/, const std::byte* /*data*/,
              std::size_t /*row_bytes*/) override {
    refuse_texels();
  }
  void download(Slab& /*slab*/, const Rect& /*rect*/, std::byte* /*data*/,
                std::size_t /*row_bytes*/) override {
    refuse_texels();
  }
  void copy(Slab& /*from*/, const Rect& /*rect*/, Slab& /*to*/, std::int32_t /*x*/,
            std::int32_t /*y*/) override {
    refuse_texels();
  }

  [[nodiscard]] Rows own_share(const Holding& holding) const;

  std::shared_ptr<Job> job_;
  Conference conference_;
  LocalDevice local_;
  DeviceInfo info_;
  std::int64_t least_split_;
  ElementType uploaded_type_;
  std::uint64_t share_uploads_ = 0;
  int entries_ = 0;  ///< Of the local driver.
};

}  // namespace runnel::ranks
