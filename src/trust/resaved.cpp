#include "trust/resaved.hpp"

#include <scoria/error.hpp>

#include "base/byte_order_mark.hpp"
#include "base/text_file.hpp"
#include "trust/merkle.hpp"

namespace scoria::trust {
namespace {

std::string with_line_ends(std::string_view typed, std::string_view line_end) {
  std::string text;
  for (const char c : typed) text += c == '\n' ? line_end : std::string_view(&c, 1);
  return text;
}

bool has_hash(std::string_view text, const Digest& hash) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(text));
  return tree_hashes({&bytes, 1}).front() == hash;
}

}  // namespace

bool is_resaved(std::string_view bytes, const HashedPart& original) {
  if (!original.name.ends_with(".json") && !original.name.ends_with(".jinja")) return false;
  std::string typed;
  try {
    typed = as_typed(decode_text(bytes, original.name));
  } catch (const Error&) {
    return false;
  }
  for (const std::string_view line_end : {"\n", "\r\n"}) {
    const std::string lines = with_line_ends(typed, line_end);
    for (const std::string_view mark : {std::string_view(), kUtf8Mark}) {
      for (const std::string_view last : {std::string_view(), line_end}) {
        if (mark.size() + lines.size() + last.size() != original.size) continue;
        if (has_hash(std::string(mark).append(lines).append(last), original.hash)) return true;
      }
    }
  }
  return false;
}

}  // namespace scoria::trust
