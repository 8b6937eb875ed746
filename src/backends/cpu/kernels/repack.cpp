#include "backends/cpu/kernels/repack.hpp"

#include <algorithm>
#include <cstring>

#include "base/bytes.hpp"

namespace scoria::cpu {
namespace {

// Copies `count` items to one lane of as many planes, and returns the plane after them.
template <std::size_t kItemBytes>
std::byte* scatter(const void* items, int count, int lane, int lanes, std::byte* planes) {
  for (int i = 0; i < count; ++i, planes += kItemBytes * lanes) {
    std::memcpy(planes + kItemBytes * lane, static_cast<const std::byte*>(items) + kItemBytes * i, kItemBytes);
  }
  return planes;
}

// Word `index` of a part of 4 bits, from bytes that each hold two neighbouring indexes.
std::uint32_t word_from_pairs(const std::byte* pairs, int index) {
  const auto quad = [&](int number) {
    const std::uint32_t nibbles = load_bytes<std::uint16_t>(pairs + 2 * number);
    const std::uint32_t spread = (nibbles | nibbles << 8) & 0x00FF00FFU;
    return (spread | spread << 4) & 0x0F0F0F0FU;
  };
  return quad(index) | quad(index + 4) << 4;
}

}  // namespace

PanelLayout::PanelLayout(const Weight& weight, int panel_rows)
    : weight_(&weight), panel_rows_(panel_rows), groups_(weight.cols / kGroupWeights) {
  const auto* format =
      std::ranges::find(kPanelFormats.begin(), &kPanelFormats.back(), weight.type->name, &PanelFormat::type);
  format_ = static_cast<std::size_t>(format - kPanelFormats.begin());
  if (format->code_bits == format->stored_bits) return;
  const Grid& pairs = weight.type->packing->grid;
  for (std::size_t i = 0; i < levels_.size(); ++i) {
    levels_[i] = static_cast<std::uint8_t>(pairs.values[i * pairs.width] + format->zero);
  }
}

void PanelLayout::repack(std::int64_t panel, std::byte* out) const {
  const std::size_t row_bytes = weight_->row_bytes();
  for (std::int64_t first = 0; first < groups_; first += kSuperGroups) {
    const std::int64_t groups = std::min<std::int64_t>(kSuperGroups, groups_ - first);
    const std::byte* blocks = weight_->data + weight_->type->bytes(first * kGroupWeights);
    std::byte* to = out + panel_rows_ * kPanelFormats[format_].row_bytes(first);
    for (int lane = 0; lane < panel_rows_; ++lane) {
      const std::byte* row = blocks + row_bytes * std::min(panel * panel_rows_ + lane, weight_->rows - 1);
      if (format_ == kWideFormat) {
        widen_row(row, groups, lane, to);
      } else {
        repack_row(row, groups, lane, to);
      }
    }
  }
}

void PanelLayout::repack_row(const std::byte* blocks, std::int64_t groups, int lane, std::byte* out) const {
  const PanelFormat& format = kPanelFormats[format_];
  const Packing& packing = *weight_->type->packing;
  const int lanes = panel_rows_;
  const int words = format.stored_bits;
  const int field_bytes = format.field_bytes();
  const bool is_indexed = packing.code_bits == 0;
  PackedGroups packed;
  packing.pack(blocks, groups, packed);

  out = scatter<2>(&packed.super, format.super_bytes() / 2, lane, lanes, out);
  for (const std::byte* string = packed.strings.data(); groups > 0; --groups, string += packing.group_bytes) {
    for (int i = 0; i < words; ++i) {
      const std::uint32_t word =
          is_indexed ? word_from_pairs(string, i) : in_quad_order(load_bytes<std::uint32_t>(string + 4 * i));
      out = scatter<4>(&word, 1, lane, lanes, out);
    }
    const std::byte* fields = string + 4 * words;
    out = field_bytes == 1 ? scatter<1>(fields, 1, lane, lanes, out)
                           : scatter<2>(fields, field_bytes / 2, lane, lanes, out);
  }
}

void PanelLayout::widen_row(const std::byte* blocks, std::int64_t groups, int lane, std::byte* out) const {
  static_assert(sizeof(WideGroup) == kPanelFormats[kWideFormat].group_bytes());
  std::array<WideGroup, kSuperGroups> wide;
  weight_->type->packing->widen(blocks, std::span(wide).first(groups));
  scatter<4>(wide.data(), static_cast<int>(groups * sizeof(WideGroup) / 4), lane, panel_rows_, out);
}

}  // namespace scoria::cpu
