#include "text/jinja/token_stream.hpp"

#include <algorithm>
#include <span>

#include "base/display.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/limits.hpp"

namespace scoria::jinja {
namespace {

bool spells(const Token& token, std::string_view word) {
  return (token.kind == Token::Kind::name || token.kind == Token::Kind::symbol) && token.text == word;
}

}  // namespace

const Token& TokenStream::peek(std::size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& TokenStream::next() {
  const Token& token = peek();
  if (token.kind != Token::Kind::end) ++position_;
  return token;
}

bool TokenStream::at(std::string_view word, std::size_t ahead) const {
  return spells(peek(ahead), word);
}

bool TokenStream::accept(std::string_view word) {
  if (!at(word)) return false;
  next();
  return true;
}

void TokenStream::expect(std::string_view word) {
  if (!accept(word)) reject(in_quotes(word));
}

const std::string& TokenStream::expect(Token::Kind kind, std::string_view description) {
  if (!at(kind)) reject(description);
  return next().text;
}

bool TokenStream::has_passed(std::string_view word, std::size_t since_position) const {
  return std::ranges::any_of(std::span(tokens_).subspan(since_position, position_ - since_position),
                             [&](const Token& token) { return spells(token, word); });
}

void TokenStream::reject(std::string_view expected) const {
  fail(fmt::format("expected {}, but found {}", expected,
                   at(Token::Kind::end) ? "the end of the template" : in_quotes(peek().text, 40)));
}

void TokenStream::fail(const std::string& cause) const {
  throw SyntaxFault(line(), cause);
}

TokenStream::Level::Level(TokenStream& tokens) : tokens_(tokens) {
  if (++tokens_.nesting_ > kMaxNesting)
    tokens_.fail(fmt::format("blocks and brackets nest more than {} deep", kMaxNesting));
}

}  // namespace scoria::jinja
