// Which of a repository's files make up the model.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "hub/cache.hpp"
#include "hub/hub.hpp"
#include "hub/names.hpp"

namespace scoria::hub {

// One commit of a repository, on the hub or in the cache.
struct Snapshot {
  std::filesystem::path folder;
  std::vector<std::string> paths;                       // the files that are known to be there
  std::function<bool(const std::string& path)> obtain;  // puts one in `folder`; false if there is none to be had
};

// Whether a name without a label stands for a checkpoint.
bool has_safetensors(std::span<const std::string> paths);

// Obtains the files that the model needs, and no others. Returns the GGUF file or the folder.
std::filesystem::path gather_model(const ModelName& name, Parts parts, const Snapshot& snapshot);

// The same from the cache alone. Nothing unless one version there has every file.
std::optional<std::filesystem::path> cached_model(const ModelName& name, Parts parts, const Cache& cache);

// The paths to ask for where there is no listing.
std::vector<std::string> usual_names(const ModelName& name);

}  // namespace scoria::hub
