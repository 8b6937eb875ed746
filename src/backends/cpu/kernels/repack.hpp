// From a file's blocks to panels (layouts.hpp). Nothing is rounded.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/layouts.hpp"
#include "quant/weight.hpp"

namespace scoria::cpu {

// How a quantized weight is cut into panels.
class PanelLayout {
 public:
  PanelLayout(const Weight& weight, int panel_rows);

  std::size_t format() const { return format_; }  // an index into kPanelFormats
  std::int64_t panels() const { return ceil_div<std::int64_t>(weight_->rows, panel_rows_); }
  std::size_t panel_bytes() const { return panel_rows_ * kPanelFormats[format_].row_bytes(groups_); }

  // The rows past the weight's last are copies of that.
  void repack(std::int64_t panel, std::byte* out) const;

  Panels view(const std::byte* data, std::int64_t count) const { return {data, count, groups_, levels_}; }

 private:
  void repack_row(const std::byte* blocks, std::int64_t groups, int lane, std::byte* out) const;
  void widen_row(const std::byte* blocks, std::int64_t groups, int lane, std::byte* out) const;

  const Weight* weight_;
  int panel_rows_;
  std::int64_t groups_;
  std::size_t format_;
  std::array<std::uint8_t, 16> levels_{};
};

}  // namespace scoria::cpu
