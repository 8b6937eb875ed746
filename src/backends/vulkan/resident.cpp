#include "backends/vulkan/resident.hpp"

#include <algorithm>
#include <numeric>

#include "backends/vulkan/weight_upload.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

template <typename Numbers>
std::vector<std::byte> bytes_of(const Numbers& numbers) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(numbers));
  return {bytes.begin(), bytes.end()};
}

}  // namespace

void Resident::all_or_nothing(const std::function<void()>& ask) {
  try {
    ask();
    load();
  } catch (...) {
    for (const auto& [key, stack] : awaited_.matrices) matrices_.erase(key);
    for (const auto& [key, contents] : awaited_.vectors) vectors_.erase(key);
    for (const auto& key : awaited_.caches) caches_.erase(key);
    awaited_ = {};
    throw;
  }
  awaited_ = {};
}

void Resident::load() {
  std::vector<Buffer*> weights;
  for (const auto& [key, stack] : awaited_.matrices) {
    for (Matrix::Slab& slab : matrices_.at(key).slabs) weights.push_back(&slab.buffer);
  }
  for (const auto& [key, contents] : awaited_.vectors) weights.push_back(&vectors_.at(key));
  std::vector<Buffer*> caches;
  for (const auto& key : awaited_.caches) {
    caches.push_back(&caches_.at(key));
    check_binding(device_, caches.back()->bytes(),
                  key.first == Cache::pages ? "a layer's KV cache" : "a layer's state");
  }
  Buffer::give_memory(device_, Memory::device, weights, "the weights");
  Buffer::give_memory(device_, Memory::device, caches, "the cache");
  clear(device_, caches);  // tuning and profiles read positions that no step has written
  if (weights.empty()) return;

  WeightUpload upload(device_, pool_);
  for (const auto& [key, contents] : awaited_.vectors) upload.add(vectors_.at(key), contents());
  for (const auto& [key, stack] : awaited_.matrices) upload.add(matrices_.at(key), stack);
  upload.finish();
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
  awaited_.matrices.emplace_back(key, stack);
  Matrix& matrix = matrices_.emplace(key, Matrix{.layout = TileLayout(*weight.type, weight.cols)}).first->second;
  matrix.grid = grid(*weight.type);
  const auto rows = static_cast<std::uint64_t>(stack.rows());
  const std::uint64_t tile_bytes = matrix.layout.bytes();
  const auto unit = static_cast<std::uint64_t>(std::lcm(cut == Cut::anywhere ? 1 : first.stacked_rows(), kTileRows));
  const std::uint64_t slab_rows =
      std::max<std::uint64_t>(device_.caps().max_binding_bytes / tile_bytes * kTileRows / unit, 1) * unit;
  for (std::uint64_t row = 0; row < rows; row += slab_rows) {
    const std::uint64_t count = std::min(slab_rows, rows - row);
    matrix.slabs.push_back({.buffer = declare(ceil_div(count, kTileRows) * tile_bytes, in_quotes(weight.name)),
                            .first_row = static_cast<std::uint32_t>(row),
                            .rows = static_cast<std::uint32_t>(count)});
  }
  return matrix;
}

std::optional<Range> Resident::grid(const WeightType& type) {
  const std::span<const std::uint32_t> words = grid_of(type);
  if (words.empty()) return std::nullopt;
  return vector({reinterpret_cast<std::uintptr_t>(words.data())}, words.size_bytes(), type.name,
                [words] { return bytes_of(words); });
}

Range Resident::bias(const Stack& stack) {
  return vector(key_of(stack, true), sizeof(float) * stack.rows(), stack.parts().front().weight->name,
                [stack] { return bytes_of(stack.biases()); });
}

Range Resident::floats(const Weight& weight) {
  Key key;
  add_to_key(key, &weight);
  const std::int64_t count = round_up(weight.rows * weight.cols, kWidthMultiple);  // kernels may read whole quads
  return vector(std::move(key), sizeof(float) * count, weight.name, [weight, count] {
    std::vector<float> values = weight.decode();
    values.resize(count);
    return bytes_of(values);
  });
}

Range Resident::vector(Key key, std::uint64_t bytes, std::string_view name, Contents contents) {
  if (const auto known = vectors_.find(key); known != vectors_.end()) return known->second.range();
  awaited_.vectors.emplace_back(key, std::move(contents));
  return vectors_.emplace(std::move(key), declare(bytes, in_quotes(name))).first->second.range();
}

// Its size is checked later, so that a caller can first find out what would fit.
Range Resident::cache(Cache kind, int index, std::uint64_t bytes) {
  auto known = caches_.find({kind, index});
  if (known == caches_.end()) {
    awaited_.caches.emplace_back(kind, index);
    known = caches_.emplace(std::pair(kind, index), Buffer::without_memory(device_, bytes)).first;
  }
  if (known->second.bytes() != bytes) {
    fail(ErrorKind::invalid_argument, "Cache {} is used with two widths. Give each layer its own.", index);
  }
  return known->second.range();
}

Buffer Resident::declare(std::uint64_t bytes, const std::string& purpose) {
  check_binding(device_, bytes, purpose);
  return Buffer::without_memory(device_, bytes);
}

Backend::MemoryUse Resident::bytes_to_come() const {
  Backend::MemoryUse use;
  for (const auto& [key, stack] : awaited_.matrices) {
    for (const Matrix::Slab& slab : matrices_.at(key).slabs) use.weights += slab.buffer.bytes();
  }
  for (const auto& [key, contents] : awaited_.vectors) use.weights += vectors_.at(key).bytes();
  for (const auto& key : awaited_.caches) use.cache += caches_.at(key).bytes();
  return use;
}

std::uint64_t Resident::page_cache_bytes(int index) const {
  const auto known = caches_.find({Cache::pages, index});
  return known == caches_.end() ? 0 : known->second.bytes();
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
