#include "backends/vulkan/stacking.hpp"

#include <algorithm>
#include <utility>

#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

struct SourceRow {
  bool is_up = false;
  std::int64_t row = 0;  // past the weight's last for padding
};

SourceRow source_of(const Part& part, std::int64_t stacked_row) {
  if (part.up != nullptr) return {.is_up = stacked_row % 4 >= 2, .row = stacked_row / 4 * 2 + stacked_row % 2};
  if (part.is_reordered()) {
    const std::int64_t rotated = part.rope->table.cols;
    const std::int64_t dim = stacked_row % part.rope->head_dim;
    if (dim < rotated) stacked_row += dim / 2 + dim % 2 * rotated / 2 - dim;
  }
  return {.row = stacked_row};
}

std::vector<float> values_of(const Weight* bias) {
  return bias == nullptr ? std::vector<float>{} : bias->decode();
}

}  // namespace

std::int64_t Part::stacked_rows() const {
  return round_up(weight->rows * (up != nullptr ? 2 : 1), 4);
}

Part part_of(const op::Projection& projection) {
  return {.weight = &projection.weight,
          .bias = pointer_to(projection.bias),
          .up = pointer_to(projection.up),
          .rope = pointer_to(projection.rope)};
}

Stack::Stack(std::vector<Part> parts) : parts_(std::move(parts)) {
  for (const Part& part : parts_) ends_.push_back((ends_.empty() ? 0 : ends_.back()) + part.stacked_rows());
}

bool Stack::has_bias() const {
  return std::ranges::any_of(parts_, [](const Part& part) { return part.bias != nullptr || part.up_bias != nullptr; });
}

std::array<const std::byte*, kTileRows> Stack::sources_of(std::int64_t tile) const {
  std::array<const std::byte*, kTileRows> sources{};
  std::int64_t row = tile * kTileRows;
  auto index = static_cast<std::size_t>(std::ranges::upper_bound(ends_, row) - ends_.begin());
  for (const std::byte*& source : sources) {
    if (row == rows()) break;
    if (row == ends_[index]) ++index;
    const Part& part = parts_[index];
    const SourceRow found = source_of(part, row++ - ends_[index] + part.stacked_rows());
    if (found.row < part.weight->rows) source = (found.is_up ? part.up : part.weight)->row(found.row);
  }
  return sources;
}

std::vector<float> Stack::biases() const {
  std::vector<float> stacked;
  for (const Part& part : parts_) {
    const std::vector<float> own = values_of(part.bias);
    const std::vector<float> ups = values_of(part.up_bias);
    for (std::int64_t row = 0; row < part.stacked_rows(); ++row) {
      const SourceRow source = source_of(part, row);
      const std::vector<float>& bias = source.is_up ? ups : own;
      stacked.push_back(source.row < std::ssize(bias) ? bias[static_cast<std::size_t>(source.row)] : 0.0F);
    }
  }
  return stacked;
}

}  // namespace scoria::vulkan
