#include "backends/vulkan/resident.hpp"

#include <algorithm>
#include <cstring>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

const Weight* pointer_to(const std::optional<Weight>& weight) {
  return weight ? &*weight : nullptr;
}

}  // namespace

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

Resident::Key Resident::key_of(std::span<const op::Projection> parts, bool biases) {
  Key key;
  for (const op::Projection& part : parts) {
    add_to_key(key, &part.weight);
    add_to_key(key, biases ? pointer_to(part.bias) : pointer_to(part.up));
    const bool reordered = part.rope && part.rope->pairing == Rope::Pairing::halves;
    key.push_back(reordered ? static_cast<std::uintptr_t>(part.rope->head_dim) : 0);
    key.push_back(reordered ? static_cast<std::uintptr_t>(part.rope->table.cols) : 0);
  }
  return key;
}

const Matrix& Resident::matrix(std::span<const op::Projection> parts) {
  const Key key = key_of(parts, false);
  if (const auto known = matrices_.find(key); known != matrices_.end()) return known->second;

  const Weight& first = parts.front().weight;
  new_matrices_.push_back(key);
  Matrix& matrix = matrices_.emplace(key, Matrix{.layout = TileLayout(*first.type, first.cols)}).first->second;
  std::uint64_t rows = 0;
  for (const op::Projection& part : parts) rows += static_cast<std::uint64_t>(stacked_rows(part));
  const std::uint64_t tile_bytes = matrix.layout.bytes();
  const std::uint64_t slab_rows = std::max<std::uint64_t>(device_.caps().max_binding_bytes / tile_bytes, 1) * kTileRows;
  for (std::uint64_t row = 0; row < rows; row += slab_rows) {
    const std::uint64_t count = std::min(slab_rows, rows - row);
    matrix.slabs.push_back({.buffer = allocate(ceil_div(count, kTileRows) * tile_bytes, in_quotes(first.name)),
                            .first_row = static_cast<std::uint32_t>(row),
                            .rows = static_cast<std::uint32_t>(count)});
    upload_slab(matrix.layout, parts, matrix.slabs.back());
  }
  return matrix;
}

void Resident::upload_slab(const TileLayout& layout, std::span<const op::Projection> parts, const Matrix::Slab& slab) {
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
        repack_tile(layout, parts, first_tile + index, tile);
        std::memcpy(&out[static_cast<std::size_t>(index) * layout.bytes()], tile.data(), layout.bytes());
      });
    });
  }
}

Range Resident::bias(std::span<const op::Projection> parts) {
  Key key = key_of(parts, true);
  if (const auto known = vectors_.find(key); known != vectors_.end()) return known->second.range();
  return store_floats(std::move(key), stacked_bias(parts), parts.front().weight.name);
}

Range Resident::floats(const Weight& weight) {
  Key key;
  add_to_key(key, &weight);
  if (const auto known = vectors_.find(key); known != vectors_.end()) return known->second.range();
  return store_floats(std::move(key), weight.decode(), weight.name);
}

Range Resident::store_floats(Key key, std::span<const float> values, const std::string& name) {
  new_vectors_.push_back(key);
  const Buffer& buffer = vectors_.emplace(std::move(key), allocate(values.size_bytes(), in_quotes(name))).first->second;
  uploader_->write(buffer, 0, std::as_bytes(values));
  return buffer.range();
}

Range Resident::cache(int index, std::uint64_t bytes) {
  auto known = caches_.find(index);
  if (known == caches_.end()) known = caches_.emplace(index, allocate(bytes, "a layer's KV cache")).first;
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
