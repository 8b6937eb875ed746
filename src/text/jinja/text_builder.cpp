#include "text/jinja/text_builder.hpp"

#include <algorithm>

#include "text/jinja/fault.hpp"

namespace scoria::jinja {

void check_text_size(std::size_t bytes) {
  if (bytes > kMaxTextBytes) fault("a text is longer than {} bytes", kMaxTextBytes);
}

TextBuilder::TextBuilder(MarkedText start) : text_(std::move(start)) {
  check_text_size(text_.size());
  memory_.add(sizeof(TextBuilder) + text_.size() + text_.user_ranges().size_bytes());
}

void TextBuilder::make_room(std::size_t bytes) {
  check_text_size(text_.size() + bytes);
  spend_bytes(bytes + sizeof(ByteRange));
  memory_.add(bytes);
}

void TextBuilder::add(std::string_view text, Origin origin) {
  make_room(text.size());
  if (origin == Origin::user) memory_.add(sizeof(ByteRange));
  text_.append(text, origin);
}

void TextBuilder::add(const MarkedText& text, ByteRange range) {
  make_room(range.end - range.begin);
  const std::size_t before = text_.user_ranges().size_bytes();
  text_.append(text, range);
  const std::size_t added = text_.user_ranges().size_bytes() - before;
  spend_bytes(added);
  memory_.add(added);
}

void TextBuilder::add_spaces(std::size_t count) {
  check_text_size(count);
  add(std::string(count, ' '));
}

MarkedText part(const MarkedText& text, ByteRange range) {
  TextBuilder out;
  out.add(text, range);
  return out.take();
}

MarkedText padded(const MarkedText& text, std::size_t left, std::size_t right, const MarkedText& fill) {
  check_text_size(std::max(left, right));
  TextBuilder out;
  for (; left > 0; --left) out.add(fill);
  out.add(text);
  for (; right > 0; --right) out.add(fill);
  return out.take();
}

MarkedText rewritten(const MarkedText& text,
                     const std::function<std::optional<std::string>(const Character&)>& rewrite) {
  TextBuilder out;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size();) {
    const Character c = character_at(text.text(), at);
    at = c.bytes.end;
    const std::optional<std::string> replacement = rewrite(c);
    if (!replacement) continue;
    if (copied < c.bytes.begin) out.add(text, {copied, c.bytes.begin});
    out.add(*replacement, text.origin(c.bytes));
    copied = at;
  }
  out.add(text, {copied, text.size()});
  return out.take();
}

}  // namespace scoria::jinja
