#include "backends/vulkan/resident.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {

void Resident::all_or_nothing(const std::function<void()>& ask) {
  new_matrices_.clear();
  new_vectors_.clear();
  uploader_.emplace(device_);
  try {
    ask();
    uploader_->finish();
  } catch (...) {
    uploader_.reset();  // waits for the copies that are under way
    for (const Key& key : new_matrices_) matrices_.erase(key);
    for (const Key& key : new_vectors_) vectors_.erase(key);
    throw;
  }
  uploader_.reset();
}

void Resident::add_to_key(Key& key, const Weight* weight) {
  if (weight == nullptr) {
    key.push_back(0);
    return;
  }
  sources_.emplace(weight->data, weight->owner);
  key.insert(key.end(), {reinterpret_cast<std::uintptr_t>(weight->data), weight->type->gguf_id,
                         static_cast<std::uintptr_t>(weight->rows), static_cast<std::uintptr_t>(weight->cols)});
}

Resident::Key Resident::key_of(const Stack& stack, bool biases) {
  Key key;
  for (const Part& part : stack.parts()) {
    for (const Weight* weight : {part.weight, part.up}) add_to_key(key, weight);
    if (biases) {
      for (const Weight* bias : {part.bias, part.up_bias}) add_to_key(key, bias);
    }
    key.push_back(part.is_reordered() ? static_cast<std::uintptr_t>(part.rope->head_dim) : 0);
    key.push_back(part.is_reordered() ? static_cast<std::uintptr_t>(part.rope->table.cols) : 0);
  }
  return key;
}

const Matrix& Resident::matrix(const Stack& stack, Cut cut) {
  Key key = key_of(stack, false);
  key.push_back(static_cast<std::uintptr_t>(cut));
  if (const auto known = matrices_.find(key); known != matrices_.end()) return known->second;

  const Part& first = stack.parts().front();
  const Weight& weight = *first.weight;
  new_matrices_.push_back(key);
  Matrix& matrix = matrices_.emplace(key, Matrix{.layout = TileLayout(*weight.type, weight.cols)}).first->second;
  matrix.grid = grid(*weight.type);
  const auto rows = static_cast<std::uint64_t>(stack.rows());
  const std::uint64_t tile_bytes = matrix.layout.bytes();
  const auto unit = static_cast<std::uint64_t>(std::lcm(cut == Cut::anywhere ? 1 : first.stacked_rows(), kTileRows));
  const std::uint64_t slab_rows =
      std::max<std::uint64_t>(device_.caps().max_binding_bytes / tile_bytes * kTileRows / unit, 1) * unit;
  for (std::uint64_t row = 0; row < rows; row += slab_rows) {
    const std::uint64_t count = std::min(slab_rows, rows - row);
    matrix.slabs.push_back({.buffer = allocate(ceil_div(count, kTileRows) * tile_bytes, in_quotes(weight.name)),
                            .first_row = static_cast<std::uint32_t>(row),
                            .rows = static_cast<std::uint32_t>(count)});
    upload_slab(matrix.layout, stack, matrix.slabs.back());
  }
  return matrix;
}

std::optional<Range> Resident::grid(const WeightType& type) {
  const std::span<const std::uint32_t> words = grid_of(type);
  if (words.empty()) return std::nullopt;
  Key key{reinterpret_cast<std::uintptr_t>(words.data())};
  if (const auto known = vectors_.find(key); known != vectors_.end()) return known->second.range();
  return store(std::move(key), std::as_bytes(words), type.name);
}

void Resident::upload_slab(const TileLayout& layout, const Stack& stack, const Matrix::Slab& slab) {
  const std::uint64_t tiles = slab.buffer.bytes() / layout.bytes();
  const std::uint64_t batch = std::max<std::uint64_t>(Uploader::kBatchBytes / layout.bytes(), 1);
  for (std::uint64_t first = 0; first < tiles; first += batch) {
    const std::uint64_t count = std::min(batch, tiles - first);
    const auto first_tile = static_cast<std::int64_t>(slab.first_row / kTileRows + first);
    uploader_->write(slab.buffer, first * layout.bytes(), count * layout.bytes(), [&](std::span<std::byte> out) {
      pool_.for_each(static_cast<std::int64_t>(count), [&](std::int64_t index) {
        // Repacking scatters its writes, which mapped device memory takes badly.
        thread_local std::vector<std::uint32_t> tile;
        tile.resize(layout.words);
        repack_tile(layout, stack.sources_of(first_tile + index), tile);
        std::memcpy(&out[static_cast<std::size_t>(index) * layout.bytes()], tile.data(), layout.bytes());
      });
    });
  }
}

Range Resident::bias(const Stack& stack) {
  Key key = key_of(stack, true);
  if (const auto known = vectors_.find(key); known != vectors_.end()) return known->second.range();
  const std::vector<float> values = stack.biases();
  return store(std::move(key), std::as_bytes(std::span(values)), stack.parts().front().weight->name);
}

Range Resident::floats(const Weight& weight) {
  Key key;
  add_to_key(key, &weight);
  if (const auto known = vectors_.find(key); known != vectors_.end()) return known->second.range();
  std::vector<float> values = weight.decode();
  values.resize(round_up(values.size(), kWidthMultiple));  // kernels may read whole quads
  return store(std::move(key), std::as_bytes(std::span(values)), weight.name);
}

Range Resident::store(Key key, std::span<const std::byte> bytes, std::string_view name) {
  new_vectors_.push_back(key);
  const Buffer& buffer = vectors_.emplace(std::move(key), allocate(bytes.size(), in_quotes(name))).first->second;
  uploader_->write(buffer, 0, bytes);
  return buffer.range();
}

Range Resident::cache(Cache kind, int index, std::uint64_t bytes) {
  const char* const purpose = kind == Cache::pages ? "a layer's KV cache" : "a layer's recurrent state";
  auto known = caches_.find({kind, index});
  if (known == caches_.end()) known = caches_.emplace(std::pair(kind, index), allocate(bytes, purpose)).first;
  if (known->second.bytes() != bytes) {
    fail(ErrorKind::invalid_argument, "Cache {} is used with two widths. Give each layer its own.", index);
  }
  return known->second.range();
}

Buffer Resident::allocate(std::uint64_t bytes, const std::string& purpose) {
  check_binding(device_, bytes, purpose);
  return {device_, Memory::device, bytes, purpose};
}

std::uint64_t Resident::weight_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& [key, buffer] : vectors_) bytes += buffer.bytes();
  for (const auto& [key, matrix] : matrices_) {
    for (const Matrix::Slab& slab : matrix.slabs) bytes += slab.buffer.bytes();
  }
  return bytes;
}

std::uint64_t Resident::cache_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& [index, buffer] : caches_) bytes += buffer.bytes();
  return bytes;
}

}  // namespace scoria::vulkan
