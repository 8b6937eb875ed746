#include "quantize/gguf_export.hpp"

#include <algorithm>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/math.hpp"
#include "formats/tensor_pool.hpp"
#include "models/family.hpp"
#include "quantize/gguf_tensors.hpp"
#include "quantize/gguf_text.hpp"
#include "quantize/presets.hpp"
#include "trust/identity.hpp"

namespace scoria::quantize {

namespace fs = std::filesystem;

GgufExport::GgufExport(Quantizer& quantizer, std::string_view name) : quantizer_(quantizer) {
  const Source& source = quantizer.source();
  if (const GgufMetadata* metadata = source.files().gguf()) {
    for (const GgufMetadata::Entry& entry : metadata->entries()) {
      if (!entry.key.starts_with("split.") && entry.key != "general.alignment") keys_.copy(entry);
    }
    return;
  }
  keys_.set_string("general.architecture", source.checkpoint().config().family);
  keys_.set_string("general.type", "model");
  keys_.set_string("general.name", name);
  setting_tensors_ = write_gguf_settings(source, keys_);
  write_gguf_text(source.files(), source.checkpoint().config(), keys_);
  const std::string_view draft_head = source.checkpoint().family().files.draft_head;
  if (!draft_head.empty() && TensorPool(source.files()).has_any(draft_head)) {
    log_warning("The file will lack the multi-token head of {}. For --speculate mtp, run that folder with --quant.",
                source.files().origin());
  }
}

std::uint64_t GgufExport::file_size(const Recipe& recipe) const {
  return tensor_file(recipe, {}).size();
}

// What the file holds besides the tensors depends a little on the recipe, so a first choice may be too large.
Recipe GgufExport::within(std::uint64_t bytes) const {
  constexpr std::uint64_t kMegabyte = 1'000'000;
  Recipe smallest = quantizer_.smallest();
  const std::uint64_t least = file_size(smallest);
  if (least > bytes) {
    fail(ErrorKind::invalid_argument, "{} does not fit {} even in 4 bits. Use --size {}M or more.",
         quantizer_.source().files().origin(), human_size(bytes), ceil_div(least, kMegabyte));
  }
  for (std::uint64_t extra = bytes - least; extra > 0;) {
    Recipe recipe = quantizer_.filling(quantizer_.cost_of(smallest) + extra, stored_bytes).value_or(smallest);
    const std::uint64_t size = file_size(recipe);
    if (size <= bytes) return recipe;
    extra -= std::min(extra, size - bytes);
  }
  return smallest;
}

void GgufExport::write(const Recipe& recipe, const fs::path& path, int threads, const Progress& progress) const {
  check_destination(path);
  const ModelFiles& files = quantizer_.source().files();
  PartialFile partial(path, "Choose a place in a folder that exists and that you can write.");
  const TensorFile file = tensor_file(recipe, trust::model_root(files, threads));
  quantizer_.fill(file, partial, progress);
  file.finish_as_gguf(partial);
}

TensorFile GgufExport::tensor_file(const Recipe& recipe, const trust::Digest& root) const {
  constexpr std::uint32_t kBlockLayouts = 2;
  GgufWriter keys = keys_;
  keys.set_unsigned("general.quantization_version", kBlockLayouts);
  keys.set_unsigned("general.file_type", gguf_file_type(recipe));
  std::vector<OutputTensor> tensors = gguf_tensors(quantizer_.source(), recipe);
  for (const auto& [name, values] : setting_tensors_) {
    const Weight divisors = make_weight(name, weight_type("F32"), 1, std::ssize(values), values);
    const auto row = [divisors](std::int64_t index) { return divisors.slice_rows(index, 1); };
    tensors.push_back({name, {divisors.cols}, divisors.type, row});
  }
  return {std::move(keys), root, recipe, std::move(tensors)};
}

// Only an earlier GGUF is ever replaced.
void GgufExport::check_destination(const fs::path& path) const {
  std::error_code ignored;
  if (!fs::exists(path, ignored) && path.has_filename()) return;
  const auto is_in_it = [&](const SourceStamp::File& file) { return fs::equivalent(path, file.path, ignored); };
  if (std::ranges::any_of(SourceStamp::of(quantizer_.source().files()).weight_files, is_in_it)) {
    fail(ErrorKind::invalid_argument, "{} is the model that is being read. Give the result another name.",
         quoted_path(path));
  }
  if (fs::is_regular_file(path, ignored)) {
    const MappedFile old(path);
    if (old.text().empty() || old.text().starts_with("GGUF")) return;
  }
  fail(ErrorKind::invalid_argument, "{} is no GGUF file, so it is not replaced. Give the name of a new file.",
       quoted_path(path));
}

}  // namespace scoria::quantize
