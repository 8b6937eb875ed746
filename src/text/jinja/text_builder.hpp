// All text is made through these, which hold it to the limits and keep the origin of each byte.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "text/jinja/characters.hpp"
#include "text/jinja/limits.hpp"
#include "text/marked_text.hpp"

namespace scoria::jinja {

class TextBuilder {
 public:
  TextBuilder() = default;
  explicit TextBuilder(MarkedText start);

  void add(std::string_view text, Origin origin = Origin::trusted);
  void add(const MarkedText& text) { add(text, {0, text.size()}); }
  void add(const MarkedText& text, ByteRange range);
  void add_spaces(std::size_t count);

  const MarkedText& text() const { return text_; }
  MarkedText take() { return std::move(text_); }

 private:
  void make_room(std::size_t bytes);

  MarkedText text_;
  HeldMemory memory_;
};

void check_text_size(std::size_t bytes);

MarkedText part(const MarkedText& text, ByteRange range);

// `text` between copies of `fill`.
MarkedText padded(const MarkedText& text, std::size_t left, std::size_t right, const MarkedText& fill);

// `rewrite` gives what to write in a character's place, which keeps that one's origin, or nothing to leave it.
MarkedText rewritten(const MarkedText& text,
                     const std::function<std::optional<std::string>(const Character&)>& rewrite);

}  // namespace scoria::jinja
