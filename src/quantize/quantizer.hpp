// Gives a 16- or 32-bit model smaller weights, by way of the weight cache. docs/quantizing.md describes it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "quantize/allocation.hpp"
#include "quantize/cost.hpp"
#include "quantize/progress.hpp"
#include "quantize/recipe.hpp"
#include "quantize/source.hpp"  // is_quantizable()
#include "quantize/weight_cache.hpp"

namespace scoria::quantize {

class PartialFile;
class TensorFile;

struct Quantized {
  // To load. Its tokenizer, template and settings are the source's own, as are path(), contents() and read_tensors().
  ModelFiles files;
  trust::Digest source_root;  // trust::model_root() of the source, which need not be read again
  trust::Digest root;         // of the cache's file as `files` has it mapped, hashed as the GGUF that it is
};

// For one thread at a time. It cannot be moved.
class Quantizer {
 public:
  // Checks the model as loading would, and reads no matrix. Refuses files that are not is_quantizable().
  // 0 threads means all.
  explicit Quantizer(ModelFiles source, int threads = 0);

  const Source& source() const { return source_; }

  // A preset such as "q4_k_m", or else the path of a recipe file. "none" keeps the source's types.
  Recipe named(std::string_view name_or_path) const;
  // The inverse of Recipe::text().
  Recipe parse(std::string_view text) const;

  // The best recipe whose tensors cost at most `budget`; nothing if even the smallest does not. Large matrices get at
  // most 8 bits. Free memory varies between starts, so this prefers an earlier choice that the cache holds and that
  // comes within 6% of the budget, and a new choice leaves 1.5% of it unused.
  std::optional<Recipe> within(std::uint64_t budget, const Cost& cost);
  // The same with no regard for the cache: it uses all of the budget, and always chooses alike.
  std::optional<Recipe> filling(std::uint64_t budget, const Cost& cost);
  // What those two choose for the least budget.
  Recipe smallest(const Cost& cost = stored_bytes) const { return allocator_.smallest(cost); }

  std::uint64_t cost_of(const Recipe& recipe, const Cost& cost = stored_bytes) const;

  // What produce() would give, but with blank matrices (formats/blank_weight.hpp): it takes no memory and no time, and
  // a Checkpoint and a Model can be built from it and measured.
  ModelFiles sketch(const Recipe& recipe) const;

  // Whether produce() will only have to check and map an entry.
  bool is_cached(const Recipe& recipe) const;

  // From the cache, after making the entry or the rest of it if need be. `progress` is called only then.
  Quantized produce(const Recipe& recipe, const Progress& progress = {}) const;

  // For every file that is written of the source: TensorFile::fill(), and a check that the source has not changed.
  void fill(const TensorFile& file, PartialFile& partial, const Progress& progress) const;

 private:
  std::vector<CacheEntry> own_entries() const;
  TensorFile tensor_file(const Recipe& recipe, const trust::Digest& root) const;
  std::optional<Quantized> open(CacheEntry entry, const Recipe& recipe) const;
  ModelFiles with_weights(WeightsByName weights) const;

  Source source_;
  SourceStamp stamp_;
  Allocator allocator_;
  int threads_;
};

}  // namespace scoria::quantize
