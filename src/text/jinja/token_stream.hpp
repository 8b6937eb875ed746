#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text/jinja/lexer.hpp"

namespace scoria::jinja {

// The parser's place in the tokens. A `word` is the text of a name or a symbol. Whatever fails throws a SyntaxFault.
class TokenStream {
 public:
  explicit TokenStream(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  const Token& peek(std::size_t ahead = 0) const;
  const Token& next();
  int line() const { return peek().line; }

  bool at(Token::Kind kind) const { return peek().kind == kind; }
  bool at(std::string_view word, std::size_t ahead = 0) const;
  bool accept(std::string_view word);
  void expect(std::string_view word);
  const std::string& expect(Token::Kind kind, std::string_view description);

  std::size_t position() const { return position_; }
  bool has_passed(std::string_view word, std::size_t since_position) const;

  [[noreturn]] void reject(std::string_view expected) const;
  [[noreturn]] void fail(const std::string& cause) const;

  // One lives in each recursive step of the parser, and bounds its depth.
  class Level {
   public:
    explicit Level(TokenStream& tokens);
    ~Level() { --tokens_.nesting_; }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;

   private:
    TokenStream& tokens_;
  };

 private:
  std::vector<Token> tokens_;
  std::size_t position_ = 0;
  int nesting_ = 0;
};

}  // namespace scoria::jinja
