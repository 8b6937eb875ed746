#include "text/grammar/key_log.hpp"

namespace scoria::grammar {

KeyLog::Key KeyLog::extended(Key key, std::string_view bytes, Recall recall) {
  for (const char byte : bytes) {
    const std::array<std::uint32_t, 2> longer{key, static_cast<std::uint8_t>(byte)};
    key = recall == Recall::exact ? keys_.add(longer) : keys_.find(longer).value_or(kForgotten);
  }
  return key;
}

bool KeyLog::has_unlisted(List list, Key key) const {
  for (; list != kEmpty; list = lists_[list].front().previous) {
    const Entry& entry = lists_[list].front();
    if (entry.kind == kUnlisted && entry.value == key) return true;
  }
  return false;
}

KeyLog::Summary KeyLog::summary(List list, const Members& members) const {
  Summary summary{.has_listed = std::vector<bool>(members.listed.size())};
  for (; list != kEmpty; list = lists_[list].front().previous, ++summary.size) {
    const Entry& entry = lists_[list].front();
    if (entry.kind == kListed) summary.has_listed[entry.value] = true;
  }
  return summary;
}

void KeyLog::keep_listed(const Members& members) {
  const auto [entry, is_new] = listed_.try_emplace(&members);
  if (!is_new) return;
  for (const Members::Listed& member : members.listed) {
    entry->second.push_back(extended(kEmpty, member.key, Recall::exact));
  }
  std::ranges::sort(entry->second);
}

bool KeyLog::is_listed(Key key, const Members& members) const {
  return std::ranges::binary_search(listed_.at(&members), key);
}

}  // namespace scoria::grammar
