// Text that remembers which of its bytes came from users.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace scoria {

enum class Origin {
  trusted,  // from the model's template or from scoria: may spell control tokens
  user,     // never any part of a control token
};

// The bytes [begin, end).
struct ByteRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  bool operator==(const ByteRange&) const = default;
};

class MarkedText {
 public:
  MarkedText() = default;
  MarkedText(std::string text, Origin origin);

  const std::string& text() const { return text_; }
  std::size_t size() const { return text_.size(); }
  bool empty() const { return text_.empty(); }

  // In order; none is empty, and no two touch.
  std::span<const ByteRange> user_ranges() const { return user_ranges_; }

  // `user` if any byte of the range is.
  Origin origin(ByteRange range) const;
  Origin origin() const { return user_ranges_.empty() ? Origin::trusted : Origin::user; }

  void append(std::string_view text, Origin origin);
  void append(const MarkedText& other) { append(other, {0, other.size()}); }
  // `range` must lie within `other`, which may be this text.
  void append(const MarkedText& other, ByteRange range);

  // Like std::string::substr; `begin` must not pass the end.
  MarkedText substr(std::size_t begin, std::size_t count = std::string::npos) const;

  bool operator==(const MarkedText&) const = default;

 private:
  void mark_as_user(ByteRange range);

  std::string text_;
  std::vector<ByteRange> user_ranges_;
};

}  // namespace scoria
