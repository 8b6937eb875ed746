#pragma once

#include <string_view>

#include "formats/architecture.hpp"
#include "formats/gguf_metadata.hpp"
#include "formats/json_fields.hpp"

namespace scoria {

std::string_view read_gguf_architecture(const GgufMetadata& metadata);

// The keys that begin with `prefix` ("llama."), by their full names, over the defaults of Architecture::gguf_settings.
JsonFields read_gguf_settings(const GgufMetadata& metadata, const Architecture& architecture, std::string_view prefix);

}  // namespace scoria
