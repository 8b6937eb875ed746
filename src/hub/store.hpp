// The models that have been downloaded, by scoria or by another of Hugging Face's clients.
#pragma once

#include <cstdint>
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

// Deletes one of those, and returns the bytes that it has freed. A name without a label takes all of the repository's
// files, unfinished downloads included; unless `all`, it is refused if they are several models.
std::uint64_t remove_model(std::string_view name, bool all);

}  // namespace scoria::hub
