#pragma once

#include <map>
#include <vector>

#include "backends/vulkan/repack.hpp"
#include "backends/vulkan/transfer.hpp"
#include "base/thread_pool.hpp"

namespace scoria::vulkan {

// A repacked matrix, cut by rows into slabs that each fit one binding.
struct Matrix {
  struct Slab {
    Buffer buffer;
    std::uint32_t first_row = 0;
    std::uint32_t rows = 0;
  };

  TileLayout layout;
  std::vector<Slab> slabs;
};

// What stays on the device from step to step, and serves all programs: weights and the KV cache. Each is made when it
// is first asked for.
class Resident {
 public:
  Resident(Device& device, ThreadPool& pool) : device_(device), pool_(pool) {}

  // Runs `ask`, and returns once the weights that it asked for have arrived. If that fails, none of them is kept.
  void all_or_nothing(const std::function<void()>& ask);

  // Only within all_or_nothing().
  const Matrix& matrix(std::span<const op::Projection> parts);
  Range bias(std::span<const op::Projection> parts);  // f32, in the matrix's row order
  Range floats(const Weight& weight);
  Range cache(int index, std::uint64_t bytes);

  std::uint64_t weight_bytes() const;
  std::uint64_t cache_bytes() const;

 private:
  // The addresses of the source bytes, and all else that decides what is made of them.
  using Key = std::vector<std::uintptr_t>;

  void add_to_key(Key& key, const Weight* weight);
  Key key_of(std::span<const op::Projection> parts, bool biases);
  Range store_floats(Key key, std::span<const float> values, const std::string& name);
  Buffer allocate(std::uint64_t bytes, const std::string& purpose);
  void upload_slab(const TileLayout& layout, std::span<const op::Projection> parts, const Matrix::Slab& slab);

  Device& device_;
  ThreadPool& pool_;
  std::map<const std::byte*, std::shared_ptr<const void>> sources_;  // held, so that no address in a key is reused
  std::map<Key, Matrix> matrices_;
  std::map<Key, Buffer> vectors_;
  std::map<int, Buffer> caches_;

  // During all_or_nothing().
  std::optional<Uploader> uploader_;
  std::vector<Key> new_matrices_;
  std::vector<Key> new_vectors_;
};

}  // namespace scoria::vulkan
