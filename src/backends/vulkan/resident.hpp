#pragma once

#include <functional>
#include <map>
#include <vector>

#include "backends/vulkan/buffer.hpp"
#include "backends/vulkan/stacking.hpp"
#include "base/thread_pool.hpp"
#include "graph/backend.hpp"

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
  std::optional<Range> grid;  // the table that an i-quant's codes index
};

// What stays on the device from step to step, and serves all programs: weights, the KV cache and recurrent state. Each
// is made when it is first asked for, and gets its memory and contents once the asking is over.
class Resident {
 public:
  enum class Cut : std::uint8_t { anywhere, between_parts };  // the latter for parts of one size
  enum class Cache : std::uint8_t { pages, state };

  Resident(Device& device, ThreadPool& pool) : device_(device), pool_(pool) {}

  // Runs `ask`, and returns once the weights that it asked for have arrived. If that fails, none of them is kept.
  void all_or_nothing(const std::function<void()>& ask);

  // Only within all_or_nothing(). The weights must live until it returns.
  const Matrix& matrix(const Stack& stack, Cut cut = Cut::anywhere);
  Range bias(const Stack& stack);  // f32, in the matrix's row order
  Range floats(const Weight& weight);
  Range cache(Cache kind, int index, std::uint64_t bytes);

  Backend::MemoryUse bytes_to_come() const;
  std::uint64_t page_cache_bytes(int index) const;  // 0 if there is no such cache

  std::uint64_t weight_bytes() const;
  std::uint64_t cache_bytes() const;

 private:
  // The addresses of the source bytes, and all else that decides what is made of them.
  using Key = std::vector<std::uintptr_t>;
  // Makes a vector's bytes when they are uploaded. Measuring must not: a RoPE table can have gigabytes.
  using Contents = std::function<std::vector<std::byte>()>;

  void add_to_key(Key& key, const Weight* weight);
  Key key_of(const Stack& stack, bool biases);
  Range vector(Key key, std::uint64_t bytes, std::string_view name, Contents contents);
  std::optional<Range> grid(const WeightType& type);
  Buffer declare(std::uint64_t bytes, const std::string& purpose);
  void load();

  Device& device_;
  ThreadPool& pool_;
  std::map<const std::byte*, std::shared_ptr<const void>> sources_;  // held, so that no address in a key is reused
  std::map<Key, Matrix> matrices_;
  std::map<Key, Buffer> vectors_;
  std::map<std::pair<Cache, int>, Buffer> caches_;

  // During all_or_nothing().
  struct Awaited {
    std::vector<std::pair<Key, Stack>> matrices;
    std::vector<std::pair<Key, Contents>> vectors;
    std::vector<std::pair<Cache, int>> caches;
  };
  Awaited awaited_;
};

}  // namespace scoria::vulkan
