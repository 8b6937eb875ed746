#include "text/tokenizer/seams.hpp"

#include "text/tokenizer/hash_index.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria {
namespace {

constexpr std::size_t kSlots = std::size_t{1} << 21U;  // 256 KiB, which stay in cache

std::size_t slot_of(char32_t left, char32_t right) {
  return hash_of_pair(left, right) % kSlots;
}

}  // namespace

Seams::Seams(const Vocabulary& vocabulary) : neighbours_(kSlots) {
  for (TokenId id = 0; vocabulary.contains(id); ++id) {
    std::optional<char32_t> previous;
    for (std::string_view rest = vocabulary[id].text; !rest.empty();) {
      const Utf8Character character = first_character(rest);
      if (previous) neighbours_[slot_of(*previous, character.code)] = true;
      previous = character.code;
      rest.remove_prefix(character.size);
    }
  }
}

bool Seams::between(std::string_view left, std::string_view right) const {
  if (left.empty() || right.empty()) return false;
  return !neighbours_[slot_of(last_character(left).code, first_character(right).code)];
}

}  // namespace scoria
