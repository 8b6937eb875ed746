// config.json, as transformers 4 and 5 write it.
#pragma once

#include "formats/architecture.hpp"
#include "formats/json_fields.hpp"
#include "formats/model_config.hpp"

namespace scoria {

struct TransformersConfig {
  const Architecture* architecture = nullptr;
  JsonFields settings;  // Architecture::settings, with the file's values in place of the defaults
  ModelConfig model;
};

TransformersConfig read_transformers_config(const JsonFields& file);

}  // namespace scoria
