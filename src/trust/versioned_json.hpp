#pragma once

#include <filesystem>
#include <string_view>

#include "base/json_fwd.hpp"

namespace scoria::trust {

// The object in a file, whose "version" must be `version`. `kind` says what the file should be ("a manifest"), and
// `remedy` what to do if it is not.
Json read_versioned_json(const std::filesystem::path& file, int version, std::string_view kind,
                         std::string_view remedy);

}  // namespace scoria::trust
