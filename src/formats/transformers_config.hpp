// config.json, as transformers 4 and 5 write it. Of a multimodal model, only the text part is read.
#pragma once

#include <string>

#include "formats/architecture.hpp"
#include "formats/json_fields.hpp"

namespace scoria {

std::string read_model_type(const JsonFields& file);

// Variant::settings, with the file's values in place of the defaults.
JsonFields read_transformers_settings(const JsonFields& file, const Architecture& architecture, const Variant& variant);

}  // namespace scoria
