#include "text/marked_text.hpp"

#include <algorithm>
#include <utility>

namespace scoria {
namespace {

// Those of the ordered `ranges` that share a byte with `range`.
std::span<const ByteRange> overlapping(std::span<const ByteRange> ranges, ByteRange range) {
  if (range.begin == range.end) return {};
  const auto first = std::ranges::upper_bound(ranges, range.begin, {}, &ByteRange::end);
  const auto last = std::ranges::lower_bound(ranges, range.end, {}, &ByteRange::begin);
  return {first, last};
}

}  // namespace

MarkedText::MarkedText(std::string text, Origin origin) : text_(std::move(text)) {
  if (origin == Origin::user) mark_as_user({0, size()});
}

Origin MarkedText::origin(ByteRange range) const {
  return overlapping(user_ranges_, range).empty() ? Origin::trusted : Origin::user;
}

void MarkedText::append(std::string_view text, Origin origin) {
  if (origin == Origin::user) mark_as_user({size(), size() + text.size()});
  text_ += text;
}

void MarkedText::append(const MarkedText& other, ByteRange range) {
  if (&other == this) {
    append(substr(range.begin, range.end - range.begin));
    return;
  }
  for (const ByteRange& user : overlapping(other.user_ranges_, range)) {
    mark_as_user({size() + std::max(user.begin, range.begin) - range.begin,
                  size() + std::min(user.end, range.end) - range.begin});
  }
  text_.append(other.text_, range.begin, range.end - range.begin);
}

MarkedText MarkedText::substr(std::size_t begin, std::size_t count) const {
  MarkedText part;
  part.append(*this, {begin, begin + std::min(count, size() - begin)});
  return part;
}

void MarkedText::mark_as_user(ByteRange range) {
  if (range.begin == range.end) return;
  if (!user_ranges_.empty() && user_ranges_.back().end == range.begin) {
    user_ranges_.back().end = range.end;
  } else {
    user_ranges_.push_back(range);
  }
}

}  // namespace scoria
