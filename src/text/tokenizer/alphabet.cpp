#include "text/tokenizer/alphabet.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <optional>

#include "base/utf8.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria {
namespace {

// A byte that is a visible Latin-1 character stands for itself. The others take the code points from U+0100, in order.
constexpr std::array<char32_t, 256> kCharacterOfByte = [] {
  std::array<char32_t, 256> characters{};
  char32_t spare = 0x100;
  for (char32_t byte = 0; byte < characters.size(); ++byte) {
    const bool visible = (byte >= U'!' && byte <= U'~') || (byte >= U'¡' && byte != 0xAD);
    characters[byte] = visible ? byte : spare++;
  }
  return characters;
}();

constexpr std::array<std::optional<char>, 512> kByteOfCharacter = [] {
  std::array<std::optional<char>, 512> bytes{};
  for (std::size_t byte = 0; byte < kCharacterOfByte.size(); ++byte) {
    bytes[kCharacterOfByte[byte]] = std::optional(static_cast<char>(byte));
  }
  return bytes;
}();

// A token with a character from outside the alphabet stands for its own text.
std::string read_byte_level(std::string_view text) {
  std::string bytes;
  for (std::string_view rest = text; !rest.empty();) {
    const Utf8Character character = first_character(rest);
    if (character.code >= kByteOfCharacter.size()) return std::string(text);
    const std::optional<char> byte = kByteOfCharacter[character.code];
    if (!byte) return std::string(text);
    bytes += *byte;
    rest.remove_prefix(character.size);
  }
  return bytes;
}

std::string read_sentence_piece(std::string_view text) {
  const std::string_view mark = kSpaceMark;
  std::string bytes;
  while (!text.empty()) {
    const bool is_space = text.starts_with(mark);
    bytes += is_space ? ' ' : text.front();
    text.remove_prefix(is_space ? mark.size() : 1);
  }
  return bytes;
}

std::string read_word_piece(const std::string& text) {
  return text.starts_with(kContinuationMark) ? text.substr(kContinuationMark.size()) : " " + text;
}

std::string read_byte_token(const std::string& text) {
  std::uint8_t byte = 0;
  if (text.starts_with("<0x")) std::from_chars(text.data() + 3, text.data() + text.size(), byte, 16);
  return text == byte_token_text(byte) ? std::string(1, static_cast<char>(byte)) : text;
}

}  // namespace

std::string spell_byte_level(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) append_utf8(text, kCharacterOfByte[static_cast<std::uint8_t>(byte)]);
  return text;
}

std::string byte_token_text(std::uint8_t byte) {
  return fmt::format("<0x{:02X}>", byte);
}

std::string bytes_of(const Token& token, Alphabet alphabet) {
  if (token.kind == TokenKind::unused) return {};
  if (token.kind == TokenKind::control) return token.text;
  if (token.kind == TokenKind::byte) return read_byte_token(token.text);
  if (alphabet == Alphabet::sentence_piece) return read_sentence_piece(token.text);
  if (alphabet == Alphabet::word_piece) return read_word_piece(token.text);
  return token.kind == TokenKind::user_defined ? token.text : read_byte_level(token.text);
}

}  // namespace scoria
