#include "backends/cpu/resident.hpp"

#include <algorithm>

#include "base/mapped_file.hpp"

namespace scoria::cpu {
namespace {

constexpr std::size_t kTaskBytes = 2 << 20;
constexpr std::size_t kSmallestPage = 4096;

// Some rows of a new matrix, from the start of a panel.
struct Load {
  const ResidentMatrix* matrix;
  std::int64_t first_row;
  std::int64_t rows;
  std::byte* panels;  // of the whole matrix, or null
};

void run(const Load& load, int panel_rows) {
  const Weight& weight = *load.matrix->weight;
  const std::span bytes(weight.row(load.first_row), load.rows * weight.row_bytes());
  if (load.panels == nullptr) {
    for (std::size_t at = 0; at < bytes.size(); at += kSmallestPage) {
      [[maybe_unused]] const volatile std::byte touched = bytes[at];
    }
    return;
  }
  const PanelLayout& layout = *load.matrix->layout;
  for (std::int64_t panel = load.first_row / panel_rows; panel * panel_rows < load.first_row + load.rows; ++panel) {
    layout.repack(panel, load.panels + panel * layout.panel_bytes());
  }
  release_mapped_pages(bytes);
}

}  // namespace

std::vector<ResidentMatrix> matrices_of(const Op& op, Precision precision, const Kernels& kernels) {
  std::vector<ResidentMatrix> matrices;
  const auto add = [&](const Weight& weight) {
    matrices.push_back({.weight = &weight});
    if (precision == Precision::fast && weight.type->quantized())
      matrices.back().layout.emplace(weight, kernels.panel_rows);
  };
  if (const auto* product = std::get_if<op::Product>(&op)) {
    for (const op::Projection& projection : product->projections) {
      add(projection.weight);
      if (projection.up) add(*projection.up);
    }
  } else if (const auto* experts = std::get_if<op::Experts>(&op)) {
    for (const Expert& expert : experts->mixture->experts) {
      for (const Weight* weight : {&expert.gate, &expert.up, &expert.down}) add(*weight);
    }
  }
  return matrices;
}

void WeightTally::add(const Weight& weight) {
  std::size_t& bytes = bytes_[weight.data];
  bytes = std::max(bytes, weight.bytes());
}

void WeightTally::add(const ResidentMatrix& matrix) {
  std::size_t& bytes = bytes_[matrix.weight->data];
  bytes = std::max(bytes, matrix.repacked_bytes());
}

std::uint64_t WeightTally::bytes() const {
  std::uint64_t total = 0;
  for (const auto& [address, bytes] : bytes_) total += bytes;
  return total;
}

void Resident::place(Team& team, std::span<ResidentMatrix* const> matrices) {
  std::map<Key, Entry> added;  // joins entries_ only once nothing can fail
  std::vector<const ResidentMatrix*> fresh;
  std::size_t bytes = 0;
  for (const ResidentMatrix* matrix : matrices) {
    const Key key = key_of(*matrix->weight);
    if (entries_.contains(key) || !added.try_emplace(key, Entry{.owner = matrix->weight->owner}).second) continue;
    fresh.push_back(matrix);
    bytes += round_up(matrix->repacked_bytes(), Scratch::kAlignment);
  }

  Buffer buffer(bytes, "the weights", Buffer::Pages::huge);
  Scratch room(buffer.all());
  const int panel_rows = team.kernels().panel_rows;
  std::vector<Load> loads;
  for (const ResidentMatrix* matrix : fresh) {
    const Weight& weight = *matrix->weight;
    const std::size_t repacked = matrix->repacked_bytes();
    std::byte* panels = repacked > 0 ? room.take<std::byte>(static_cast<std::int64_t>(repacked)).data() : nullptr;
    added.at(key_of(weight)).panels = panels;
    const auto rows = static_cast<std::int64_t>(round_up(ceil_div(kTaskBytes, weight.row_bytes()), panel_rows));
    for (std::int64_t first = 0; first < weight.rows; first += rows) {
      loads.push_back({matrix, first, std::min(rows, weight.rows - first), panels});
    }
  }
  team.run(std::ssize(loads), [&](std::int64_t index, Scratch /*unused*/) { run(loads[index], panel_rows); });
  // Reading a page also maps its neighbours, some of which had been released already.
  for (const ResidentMatrix* matrix : fresh) {
    if (matrix->repacked_bytes() > 0) release_mapped_pages({matrix->weight->data, matrix->weight->bytes()});
  }

  if (bytes > 0) buffers_.push_back(std::move(buffer));
  entries_.merge(added);
  for (ResidentMatrix* matrix : matrices) matrix->panels = entries_.at(key_of(*matrix->weight)).panels;
}

bool Resident::has_repacked(const Weight& weight) const {
  const auto found = entries_.find(key_of(weight));
  return found != entries_.end() && found->second.panels != nullptr;
}

}  // namespace scoria::cpu
