#pragma once

#include <string_view>
#include <vector>

#include "formats/json_fields.hpp"
#include "text/tokenizer/spec.hpp"

namespace scoria {

// Reads the normalizer, pre-tokenizer, post-processor and decoder of tokenizer.json into a spec that has its
// vocabulary and its model. A ByteLevel step changes its alphabet.
void read_json_pipeline(const JsonFields& file, TokenizerSpec& spec);

// A list of objects. An absent one is empty.
std::vector<JsonFields> objects_at(const JsonFields& parent, std::string_view key);

std::string_view required_string(const JsonFields& parent, std::string_view key);

}  // namespace scoria
