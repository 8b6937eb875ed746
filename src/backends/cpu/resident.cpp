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

// Reading a page also maps its neighbours in the same page table, which other tasks may have released already.
void release_with_neighbours(std::span<const std::byte> bytes) {
  constexpr std::uintptr_t kTableReach = 2 << 20;
  const std::uintptr_t before = reinterpret_cast<std::uintptr_t>(bytes.data()) % kTableReach;
  release_mapped_pages({bytes.data() - before, round_up(before + bytes.size(), kTableReach)});
}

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
  release_with_neighbours(bytes);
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
  std::uint64_t room = room_;
  std::size_t bytes = 0;
  for (const ResidentMatrix* matrix : matrices) {
    const Key key = key_of(*matrix->weight);
    if (entries_.contains(key) || !added.try_emplace(key, Entry{.owner = matrix->weight->owner}).second) continue;
    if (matrix->weight->bytes() > room) continue;
    room -= matrix->weight->bytes();
    fresh.push_back(matrix);
    bytes += round_up(matrix->repacked_bytes(), Scratch::kAlignment);
  }

  Buffer buffer(bytes, "the weights", Buffer::Pages::huge);
  Scratch free(buffer.all());
  const int panel_rows = team.kernels().panel_rows;
  std::vector<Load> loads;
  for (const ResidentMatrix* matrix : fresh) {
    const Weight& weight = *matrix->weight;
    const std::size_t repacked = matrix->repacked_bytes();
    std::byte* panels = repacked > 0 ? free.take<std::byte>(static_cast<std::int64_t>(repacked)).data() : nullptr;
    added.at(key_of(weight)).panels = panels;
    const auto rows = static_cast<std::int64_t>(round_up(ceil_div(kTaskBytes, weight.row_bytes()), panel_rows));
    for (std::int64_t first = 0; first < weight.rows; first += rows) {
      loads.push_back({matrix, first, std::min(rows, weight.rows - first), panels});
    }
  }
  team.run(std::ssize(loads), [&](std::int64_t index, Scratch /*unused*/) { run(loads[index], panel_rows); });

  if (bytes > 0) buffers_.push_back(std::move(buffer));
  entries_.merge(added);
  room_ = room;
  for (ResidentMatrix* matrix : matrices) matrix->panels = entries_.at(key_of(*matrix->weight)).panels;
}

void Resident::move_if_small(Weight& weight) {
  constexpr std::size_t kSmallBytes = 512 << 10;
  if (buffers_.empty() || weight.bytes() > kSmallBytes) return;
  Entry& entry = entries_.try_emplace(key_of(weight), Entry{.owner = weight.owner}).first->second;
  if (entry.panels != nullptr) return;
  if (entry.copy.empty()) {
    entry.copy.assign(weight.data, weight.data + weight.bytes());
    release_with_neighbours({weight.data, weight.bytes()});
  }
  weight.data = entry.copy.data();
}

void Resident::decode_row(const Kernels& kernels, const Weight& table, std::int64_t row, std::span<float> out) const {
  const auto found = entries_.find(key_of(table));
  if (found == entries_.end() || found->second.panels == nullptr) return table.decode_row(row, out);
  const PanelLayout layout(table, kernels.panel_rows);
  const std::byte* panel = found->second.panels + row / kernels.panel_rows * layout.panel_bytes();
  kernels.decode_row[layout.format()](layout.view(panel, 1), static_cast<int>(row % kernels.panel_rows), out.data());
}

}  // namespace scoria::cpu
