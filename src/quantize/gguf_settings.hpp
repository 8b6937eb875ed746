// A checkpoint folder's settings as the keys of a GGUF file.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "formats/gguf_writer.hpp"
#include "quantize/source.hpp"

namespace scoria::quantize {

// RoPE's divisors, which GGUF keeps as tensors.
using SettingTensors = std::vector<std::pair<std::string, std::vector<float>>>;

// Refuses a setting that the format cannot hold, since the file would then be another model.
SettingTensors write_gguf_settings(const Source& source, GgufWriter& writer);

}  // namespace scoria::quantize
