#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/json_fields.hpp"
#include "text/tokenizer/reading.hpp"

namespace scoria {

// A parsed tokenizer.json. Nearly all of the file is `model.vocab` and `model.merges`, and a JSON tree of those would
// take several times as long to build as the whole tokenizer. So they are scanned into views of the text.
struct TokenizerJson {
  struct Entry {
    std::string_view text;
    std::int64_t id = 0;
  };

  // `text` must outlive this. `origin` is the file's quoted path.
  TokenizerJson(std::string_view text, const std::string& origin);
  TokenizerJson(const TokenizerJson&) = delete;
  TokenizerJson& operator=(const TokenizerJson&) = delete;
  ~TokenizerJson() = default;

  std::vector<Entry> vocab;
  std::optional<std::vector<MergeText>> merges;
  std::deque<std::string> unescaped;  // what the views point to where the file has an escape
  JsonFields rest;                    // everything else; last, because making it fills the members above
};

}  // namespace scoria
