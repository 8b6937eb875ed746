// Lets the Python tests reach all of a Tokenizer, with many texts to one load. It answers each line of standard input
// with one line. Text is written as "x" and its bytes in hexadecimal.
//
//   encode TEXT...   ids; the texts are joined, and every second one is a user's
//   wrap TEXT        ids, with BOS and EOS
//   time TEXT        the processor seconds that encoding takes
//   stream ID...     the Detokenizer's pieces
//   markers          BOS as text, EOS as text, then the end-of-turn ids
//   prune N TEXT     the ids that are kept, with this sample; later lines have only those
#include <fmt/ranges.h>

#include <charconv>
#include <ctime>
#include <iostream>
#include <scoria/error.hpp>
#include <sstream>

#include "formats/model_files.hpp"
#include "text/tokenizer/detokenizer.hpp"
#include "text/tokenizer/load.hpp"
#include "text/tokenizer/pruning.hpp"

namespace scoria {
namespace {

std::string to_hex(std::string_view bytes) {
  std::string word = "x";
  for (const char byte : bytes) word += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return word;
}

std::string from_hex(std::string_view word) {
  std::string bytes;
  for (std::size_t at = 1; at + 2 <= word.size(); at += 2) {
    unsigned char byte = 0;
    std::from_chars(word.data() + at, word.data() + at + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

MarkedText read_text(std::istream& words) {
  MarkedText text;
  std::string word;
  for (bool user = false; words >> word; user = !user) {
    text.append(from_hex(word), user ? Origin::user : Origin::trusted);
  }
  return text;
}

std::string stream(const Tokenizer& tokenizer, std::istream& words) {
  Detokenizer detokenizer(tokenizer, TextPosition::start);
  std::string pieces;
  for (TokenId id = 0; words >> id;) pieces += to_hex(detokenizer.push(id)) + ' ';
  return pieces + to_hex(detokenizer.finish());
}

std::string seconds_to_encode(const Tokenizer& tokenizer, const MarkedText& text) {
  const std::clock_t start = std::clock();
  tokenizer.encode(text);
  return fmt::to_string(static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}

std::string list(std::span<const TokenId> ids) {
  return fmt::to_string(fmt::join(ids, " "));
}

std::string prune(Tokenizer& tokenizer, std::istream& words) {
  int count = 0;
  words >> count;
  const KeptTokens kept = choose_kept_tokens(
      tokenizer, {.count = count, .vocabulary = static_cast<int>(tokenizer.size()), .sample = read_text(words).text()});
  tokenizer = tokenizer.restricted_to(kept);
  return list(kept.ids());
}

std::string answer(Tokenizer& tokenizer, const std::string& line) {
  std::istringstream words(line);
  std::string command;
  words >> command;
  if (command == "encode") return list(tokenizer.encode(read_text(words)));
  if (command == "wrap") return list(tokenizer.encode_with_bos_eos(read_text(words).text()));
  if (command == "time") return seconds_to_encode(tokenizer, read_text(words));
  if (command == "stream") return stream(tokenizer, words);
  if (command == "prune") return prune(tokenizer, words);
  if (command != "markers") throw Error(ErrorKind::invalid_argument, "No such command: " + command);
  return to_hex(tokenizer.bos_text()) + ' ' + to_hex(tokenizer.eos_text()) + ' ' + list(tokenizer.end_of_turn_ids());
}

}  // namespace
}  // namespace scoria

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  std::ios::sync_with_stdio(false);
  scoria::Tokenizer tokenizer = scoria::load_tokenizer(scoria::ModelFiles(argv[1]));
  for (std::string line; std::getline(std::cin, line);) std::cout << scoria::answer(tokenizer, line) << '\n';
  return 0;
} catch (const scoria::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
