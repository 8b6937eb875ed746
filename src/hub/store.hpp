// The models that have been downloaded, by scoria or by another of Hugging Face's clients.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace scoria::hub {

struct StoredModel {
  std::string name;  // owner/repo, with :LABEL for a GGUF file
  std::filesystem::path path;
};

// Those that the cache holds whole, by name. It opens no connection.
std::vector<StoredModel> stored_models();

}  // namespace scoria::hub
