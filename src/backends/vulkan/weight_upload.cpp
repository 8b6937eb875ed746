#include "backends/vulkan/weight_upload.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "base/mapped_file.hpp"

namespace scoria::vulkan {
namespace {

using Bytes = std::span<const std::byte>;

// Each release is a system call, so neighbours go together.
void release(std::vector<Bytes> ranges) {
  std::ranges::sort(ranges, std::less{}, [](Bytes range) { return range.data(); });
  Bytes run;
  for (const Bytes range : ranges) {
    if (!run.empty() && range.data() == run.data() + run.size()) {
      run = {run.data(), run.size() + range.size()};
    } else {
      release_mapped_pages(std::exchange(run, range));
    }
  }
  release_mapped_pages(run);
}

}  // namespace

void WeightUpload::add(const Matrix& matrix, const Stack& stack) {
  const std::uint64_t tile_bytes = matrix.layout.bytes();
  const std::uint64_t most_tiles = std::max<std::uint64_t>(uploader_.batch_bytes() / tile_bytes, 1);
  for (const Matrix::Slab& slab : matrix.slabs) {
    const std::uint64_t tiles = slab.buffer.bytes() / tile_bytes;
    for (std::uint64_t first = 0; first < tiles; first += most_tiles) {
      const std::uint64_t count = std::min(most_tiles, tiles - first);
      const Batch batch{.stack = &stack,
                        .first_tile = static_cast<std::int64_t>(slab.first_row / kTileRows + first),
                        .tiles = static_cast<std::int64_t>(count)};
      uploader_.write(slab.buffer, first * tile_bytes, count * tile_bytes,
                      [&](std::span<std::byte> out) { repack(matrix.layout, batch, out); });
    }
  }
  for (const Part& part : stack.parts()) {
    for (const Weight* weight : {part.weight, part.up}) {
      if (weight != nullptr) sources_.emplace_back(weight->data, weight->bytes());
    }
  }
}

// One thread first releases the batch before, while the others repack.
void WeightUpload::repack(const TileLayout& layout, const Batch& batch, std::span<std::byte> out) {
  pool_.for_each(1 + batch.tiles, [&](std::int64_t task) {
    if (task == 0) {
      release_sources(previous_);
      return;
    }
    // Repacking scatters its writes, which mapped device memory takes badly.
    thread_local std::vector<std::uint32_t> tile;
    tile.resize(layout.words);
    repack_tile(layout, batch.stack->sources_of(batch.first_tile + task - 1), tile);
    std::memcpy(&out[static_cast<std::size_t>(task - 1) * layout.bytes()], tile.data(), layout.bytes());
  });
  previous_ = batch;
}

void WeightUpload::release_sources(const Batch& batch) {
  std::vector<Bytes> rows;
  for (std::int64_t tile = batch.first_tile; tile < batch.first_tile + batch.tiles; ++tile) {
    const std::size_t row_bytes = batch.stack->parts().front().weight->row_bytes();
    for (const std::byte* row : batch.stack->sources_of(tile)) {
      if (row != nullptr) rows.emplace_back(row, row_bytes);
    }
  }
  release(std::move(rows));
}

// Reading a page also maps its neighbours, some of which had been released already.
void WeightUpload::finish() {
  release(std::move(sources_));
  uploader_.finish();
}

}  // namespace scoria::vulkan
