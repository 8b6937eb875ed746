#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "text/marked_text.hpp"

struct pcre2_real_code_8;

namespace scoria {

// A pattern from a tokenizer. These are written for Oniguruma, and run here by PCRE2's JIT, whose use of the stack does
// not grow with the text. Threads may share one.
class Regex {
 public:
  // Refuses syntax that the two read differently, and a pattern that matches the empty string.
  explicit Regex(std::string_view pattern);

  // From left to right, without overlaps. `text` is valid UTF-8.
  std::vector<ByteRange> find_all(std::string_view text) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

// The pattern that matches just this text.
std::string literal_pattern(std::string_view text);

}  // namespace scoria
