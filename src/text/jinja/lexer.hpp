#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace scoria::jinja {

struct Token {
  enum class Kind : std::uint8_t {
    text,  // outside tags
    print_begin,
    print_end,
    block_begin,
    block_end,
    name,
    symbol,
    string,
    integer,
    floating,
    end,
  };

  Kind kind;
  std::string text;  // a string's is unescaped, and a number's has no underscores
  int line;
};

// Applies whitespace control, with trim_blocks and lstrip_blocks on, and drops comments. The last token is `end`.
// Throws a SyntaxFault.
std::vector<Token> lex(std::string_view source);

}  // namespace scoria::jinja
