// Remembers the keys that each open object has, so that none is written twice.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "text/grammar/interner.hpp"
#include "text/grammar/rules.hpp"

namespace scoria::grammar {

// Whether the text of a key that is new to the log is kept. Looking ahead forgets it, or no two tokens would share a
// state.
enum class Recall : std::uint8_t { exact, forgetful };

// Keys and lists of them are numbered chains, which a parser's frames can hold in one word. It grows with the reply.
class KeyLog {
 public:
  using Key = std::uint32_t;
  using List = std::uint32_t;

  static constexpr std::uint32_t kEmpty = kUnbounded;  // the key, and the list
  static constexpr Key kForgotten = kUnbounded - 1;    // differs from every key that was kept

  struct Summary {
    std::vector<bool> has_listed;  // for each of the object's listed members
    std::size_t size = 0;
  };

  Key extended(Key key, std::string_view bytes, Recall recall);

  List with_listed(List list, std::uint32_t index) { return lists_.add(std::array{Entry{list, index, kListed}}); }
  List with_unlisted(List list, Key key) { return lists_.add(std::array{Entry{list, key, kUnlisted}}); }

  bool has_unlisted(List list, Key key) const;
  Summary summary(List list, const Members& members) const;

  // To be called before an object's unlisted key is read, so that its listed ones are not forgotten.
  void keep_listed(const Members& members);
  bool is_listed(Key key, const Members& members) const;

 private:
  static constexpr std::uint32_t kListed = 0;
  static constexpr std::uint32_t kUnlisted = 1;

  struct Entry {
    List previous = kEmpty;
    std::uint32_t value = 0;  // an index, or a Key
    std::uint32_t kind = kListed;

    bool operator==(const Entry&) const = default;
  };

  Interner<std::uint32_t> keys_;  // each is a shorter key and a byte
  Interner<Entry> lists_;
  std::unordered_map<const Members*, std::vector<Key>> listed_;  // sorted
};

}  // namespace scoria::grammar
