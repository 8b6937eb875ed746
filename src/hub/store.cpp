#include "hub/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "hub/cache.hpp"
#include "hub/gguf_choice.hpp"
#include "hub/settings.hpp"
#include "hub/snapshot.hpp"

namespace scoria::hub {
namespace {

namespace fs = std::filesystem;

void add_models_of(const fs::path& root, const std::string& repository, std::vector<StoredModel>& models) {
  const Cache cache(root, repository);
  const std::optional<std::string> commit = cache.main_commit();
  if (!commit) return;
  std::vector<std::string> labels = gguf_labels(cache.files(*commit));
  labels.emplace_back();
  for (const std::string& label : labels) {
    const std::optional<fs::path> path = cached_model({repository, label}, Parts::whole, cache);
    if (path && label.empty() == fs::is_directory(*path)) {
      models.push_back({label.empty() ? repository : fmt::format("{}:{}", repository, label), *path});
    }
  }
}

}  // namespace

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
