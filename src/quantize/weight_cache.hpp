// Quantized weights that are kept for the next start: a folder for each pair of a source's root and a recipe.
//
// An entry holds only tensors. Settings, tokenizer and template still come from the source, so they cannot differ.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "formats/model_files.hpp"
#include "quantize/recipe.hpp"
#include "trust/blake3.hpp"

namespace scoria::quantize {

inline constexpr std::string_view kCacheRemedy = "Set SCORIA_HOME to a folder that you can write, or use --quant none.";

// Tells, without reading their weights, that a model's files are still those that were hashed.
struct SourceStamp {
  struct File {
    std::string path;
    std::string state;  // its size, and when it was last written and changed

    bool operator==(const File&) const = default;
  };

  std::string path;  // of the model, for people
  std::vector<File> weight_files;
  std::string others;  // a hash of the rest

  static SourceStamp of(const ModelFiles& files);

  // Whether a file of weights is gone or has changed.
  bool is_outdated() const;

  bool operator==(const SourceStamp&) const = default;
};

struct CacheEntry {
  std::filesystem::path folder;
  SourceStamp source;  // empty if the entry's note cannot be read
  trust::Digest root{};
  std::string recipe_name;
  std::string recipe_summary;
  std::string recipe_text;
  std::optional<trust::Digest> tensors_root;  // once the file has been found whole

  static CacheEntry of(const SourceStamp& source, const trust::Digest& root, const Recipe& recipe);

  std::filesystem::path tensors_path() const { return folder / "tensors"; }
  bool is_complete() const;
  std::uint64_t bytes() const;

  // Also removes anything of the wrong kind in the place of the folder or its files.
  void make_folder() const;
  // Writes the note by which cache_entries() knows it.
  void announce() const;
  // False, with nothing done, if a process is writing it. Those that have it open keep what they have.
  bool remove() const;
};

std::filesystem::path weight_cache_folder();

// Unfinished ones too. The newest comes first.
std::vector<CacheEntry> cache_entries();

// Removes the entries whose source has changed or gone, and the oldest of those that share the source of `kept`.
void tidy_cache(const CacheEntry& kept);

}  // namespace scoria::quantize
