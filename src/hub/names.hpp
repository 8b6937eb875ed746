// What may serve as a name. Users and servers supply these, and they end up in URLs and in paths under the cache.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace scoria::hub {

struct ModelName {
  std::string repository;  // owner/name
  std::string quant;       // empty if none was asked for
};

// Reads `owner/name[:quant]`.
std::optional<ModelName> parse_model_name(std::string_view text);
ModelName require_model_name(std::string_view text);  // or throws

// A commit, or the hash of a file that git itself holds.
bool is_sha1(std::string_view text);

// The hash of a file in large-file storage.
bool is_sha256(std::string_view text);

// A relative path that cannot leave the folder that it is joined to.
bool is_contained_path(std::string_view path);

}  // namespace scoria::hub
