#include "hub/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/mapped_file.hpp"
#include "formats/folder_layout.hpp"
#include "hub/cache.hpp"
#include "hub/gguf_choice.hpp"
#include "hub/settings.hpp"
#include "hub/snapshot.hpp"

namespace scoria::hub {
namespace {

namespace fs = std::filesystem;

void add_models_of(const fs::path& root, const std::string& repository, std::vector<StoredModel>& models) {
  const Cache cache(root, repository);
  std::vector<std::string> labels = gguf_labels(cache.files());
  labels.emplace_back();
  for (const std::string& label : labels) {
    const std::optional<fs::path> path = cached_model({repository, label}, Parts::whole, cache);
    if (path && label.empty() == fs::is_directory(*path)) {
      models.push_back({label.empty() ? repository : fmt::format("{}:{}", repository, label), *path});
    }
  }
}

std::uint64_t remove_gguf(const ModelName& name, const Cache& cache) {
  std::vector<std::string> files = choose_gguf(name, cache.files(), LabelPlace::at_the_end);
  files.push_back(gguf_manifest_name(files.front()));
  const std::string chosen = cache.chosen_label();
  const bool was_there = cached_model({name.repository, chosen}, Parts::whole, cache).has_value();
  const std::uint64_t freed = cache.remove(files);
  if (was_there && !cached_model({name.repository, chosen}, Parts::whole, cache)) cache.set_chosen_label("");
  return freed;
}

}  // namespace

std::uint64_t remove_model(std::string_view name, bool all) {
  const ModelName parsed = require_model_name(name);
  const fs::path root = settings_from_environment().cache;
  const Cache cache(root, parsed.repository);
  try {
    if (!cache.exists())
      fail(ErrorKind::not_found, "{} is not downloaded. `scoria list` shows what is.", in_quotes(name));
    if (!parsed.quant.empty()) return remove_gguf(parsed, cache);
    std::vector<StoredModel> models;
    if (!all) add_models_of(root, parsed.repository, models);
    if (models.size() > 1) {
      fail(ErrorKind::invalid_argument, "{} has {} models here. Name one as `scoria list` does, or add --all.",
           parsed.repository, models.size());
    }
    return cache.remove_all();
  } catch (const fs::filesystem_error& error) {
    fail(ErrorKind::io, "Cannot delete {}: {}. Check who owns it.", quoted_path(error.path1()), error.code().message());
  }
}

std::vector<StoredModel> stored_models() {
  const fs::path root = settings_from_environment().cache;
  std::vector<StoredModel> models;
  std::error_code no_cache;
  for (const fs::directory_entry& entry : fs::directory_iterator(root, no_cache)) {
    const std::optional<std::string> repository = Cache::repository_of(entry.path());
    try {
      if (repository) add_models_of(root, *repository, models);
    } catch (const std::runtime_error&) {
      continue;  // a folder that is damaged, or being deleted, holds no model; asking for it by name says why
    }
  }
  std::ranges::sort(models, {}, &StoredModel::name);
  return models;
}

}  // namespace scoria::hub
