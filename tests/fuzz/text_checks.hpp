// What the fuzzers of templates, schemas and replies share.
#pragma once

#include <functional>
#include <random>
#include <string_view>

#include "text/tokenizer/utf8.hpp"

namespace scoria {

inline bool is_utf8(std::string_view text) {
  return repair_utf8({std::string(text), Origin::trusted}).text() == text;
}

// The same input makes the same choices, so that a finding can be repeated.
inline std::minstd_rand random_from(std::string_view input) {
  return std::minstd_rand(static_cast<unsigned>(std::hash<std::string_view>()(input)));
}

}  // namespace scoria
