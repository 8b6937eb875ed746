#include "quantize/quantizer.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text_file.hpp"
#include "formats/blank_weight.hpp"
#include "formats/diagnosis.hpp"
#include "quantize/presets.hpp"
#include "quantize/tensor_file.hpp"
#include "trust/identity.hpp"
#include "trust/merkle.hpp"

namespace scoria::quantize {
namespace {

constexpr double kUnusedShare = 0.015;
constexpr double kCloseShare = 0.06;

std::uint64_t less_share(std::uint64_t bytes, double share) {
  return bytes - static_cast<std::uint64_t>(static_cast<double>(bytes) * share);
}

const WeightType* type_in(const Recipe& recipe, const Source::Tensor& tensor) {
  return tensor.matrix ? recipe.matrices.at(*tensor.matrix).type : tensor.weight.type;
}

}  // namespace

Quantizer::Quantizer(ModelFiles source, int threads)
    : source_(std::move(source)),
      stamp_(SourceStamp::of(source_.files())),
      allocator_(source_, threads),
      threads_(threads) {}

Recipe Quantizer::named(std::string_view name_or_path) const {
  if (std::optional<Recipe> preset = find_preset(name_or_path, source_.matrices())) return *std::move(preset);
  const std::filesystem::path path(name_or_path);
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    fail(ErrorKind::invalid_argument, "--quant takes {}, {} or the path of a recipe file, and {} is none of these.",
         kAutomatic, fmt::join(preset_names(), ", "), in_quotes(name_or_path));
  }
  const std::string origin = quoted_path(path);
  return parse_recipe(decode_model_text(read_undecoded_text_file(path), origin), source_.matrices(), origin);
}

Recipe Quantizer::parse(std::string_view text) const {
  return parse_recipe(text, source_.matrices(), "The recipe");
}

std::uint64_t Quantizer::cost_of(const Recipe& recipe, const Cost& cost) const {
  return total_cost(source_, recipe, cost);
}

std::optional<Recipe> Quantizer::filling(std::uint64_t budget, const Cost& cost) {
  if (cost_of(smallest(cost), cost) > budget) return std::nullopt;
  return allocator_.within(budget, cost);
}

std::optional<Recipe> Quantizer::within(std::uint64_t budget, const Cost& cost) {
  const std::uint64_t least = cost_of(smallest(cost), cost);
  const std::uint64_t most = cost_of(allocator_.largest(cost), cost);
  if (least > budget) return std::nullopt;

  // A finished entry comes before an unfinished one, and then the larger.
  std::optional<Recipe> earlier;
  std::pair<bool, std::uint64_t> merit{false, 0};
  for (const CacheEntry& entry : own_entries()) {
    if (entry.recipe_name != kAutomatic) continue;
    try {
      Recipe recipe = parse(entry.recipe_text);
      const std::pair own(entry.is_complete(), cost_of(recipe, cost));
      if (own.second > budget || own.second < less_share(std::min(budget, most), kCloseShare) || own < merit) continue;
      recipe.name = kAutomatic;
      earlier = std::move(recipe);
      merit = own;
    } catch (const Error&) {
      continue;  // its note is damaged
    }
  }
  return earlier ? earlier : filling(std::max(least, less_share(budget, kUnusedShare)), cost);
}

ModelFiles Quantizer::sketch(const Recipe& recipe) const {
  WeightsByName weights;
  for (const Source::Tensor& tensor : source_.tensors()) {
    Weight weight = tensor.weight;
    weight.name = gguf_name(tensor.name);
    weight.type = type_in(recipe, tensor);
    weights[weight.name] = weight.rows > 1 ? blank_like(weight) : weight;
  }
  return with_weights(std::move(weights));
}

bool Quantizer::is_cached(const Recipe& recipe) const {
  const std::string text = recipe.text();
  return std::ranges::any_of(own_entries(),
                             [&](const CacheEntry& entry) { return entry.recipe_text == text && entry.is_complete(); });
}

Quantized Quantizer::produce(const Recipe& recipe, const Progress& progress) const {
  const std::string text = recipe.text();
  for (const CacheEntry& entry : own_entries()) {
    if (entry.recipe_text != text) continue;
    if (std::optional<Quantized> found = open(entry, recipe)) return *std::move(found);
  }

  const CacheEntry entry = CacheEntry::of(stamp_, trust::model_root(source_.files(), threads_), recipe);
  entry.make_folder();
  PartialFile partial(entry.tensors_path(), kCacheRemedy);
  entry.announce();
  // Another process may have made it meanwhile, or the source may only have been moved or touched.
  if (std::optional<Quantized> found = open(entry, recipe)) return *std::move(found);
  if (std::error_code ignored; std::filesystem::remove(entry.tensors_path(), ignored)) {
    log_warning("The quantized weights in {} are damaged or of another version, and are made again.",
                quoted_path(entry.folder));
  }
  tidy_cache(entry);

  const TensorFile file = tensor_file(recipe, entry.root);
  fill(file, partial, progress);
  file.finish_with_checksums(partial);
  if (std::optional<Quantized> made = open(entry, recipe)) return *std::move(made);
  fail(ErrorKind::io, "{} does not hold what was just written to it. Check its disk. Or: {}",
       quoted_path(entry.tensors_path()), kCacheRemedy);
}

void Quantizer::fill(const TensorFile& file, PartialFile& partial, const Progress& progress) const {
  file.fill(partial, source_.files().origin(), source_.checkpoint().files(), threads_, progress);
  if (!stamp_.is_outdated()) return;
  partial.resize(0);
  fail(ErrorKind::io, "{} changed while it was being quantized. Try again once it is complete.",
       source_.files().origin());
}

std::vector<CacheEntry> Quantizer::own_entries() const {
  std::vector<CacheEntry> entries = cache_entries();
  std::erase_if(entries, [&](const CacheEntry& entry) { return entry.source != stamp_; });
  return entries;
}

// It names no architecture, so nothing takes it for a model.
TensorFile Quantizer::tensor_file(const Recipe& recipe, const trust::Digest& root) const {
  std::vector<OutputTensor> tensors;
  for (const Source::Tensor& tensor : source_.tensors()) {
    tensors.push_back({gguf_name(tensor.name),
                       {tensor.weight.rows, tensor.weight.cols},
                       type_in(recipe, tensor),
                       [this, &tensor](std::int64_t row) { return source_.row(tensor, row); }});
  }
  return {GgufWriter(), root, recipe, std::move(tensors)};
}

// Records need the file's root anyway. So once the note has that, one pass over the file also shows that it is whole.
std::optional<Quantized> Quantizer::open(CacheEntry entry, const Recipe& recipe) const {
  const TensorFile file = tensor_file(recipe, entry.root);
  std::optional<TensorFile::Mapped> mapped = file.open(entry.tensors_path());
  if (!mapped) return std::nullopt;
  const trust::HashedPart hashed{.size = mapped->bytes.size(),
                                 .hash = trust::tree_hashes({&mapped->bytes, 1}, threads_).front()};
  const trust::Digest root = trust::root_of({&hashed, 1});
  if (root != entry.tensors_root) {
    if (!file.is_whole(*mapped, threads_)) return std::nullopt;
    entry.tensors_root = root;
    try {
      entry.announce();
    } catch (const Error&) {
      log_info("{} cannot be written, so each start checks it twice.", quoted_path(entry.folder));
    }
  }
  return Quantized{with_weights(std::move(mapped->weights)), entry.root, root};
}

ModelFiles Quantizer::with_weights(WeightsByName weights) const {
  if (source_.is_tied()) weights["output.weight"] = weights.at("token_embd.weight");
  return source_.files().with_weights(std::move(weights));
}

}  // namespace scoria::quantize
