#include "trust/log_encoding.hpp"

#include "base/byte_order_mark.hpp"

namespace scoria::trust {

LogEncoding LogEncoding::of(std::string_view start) {
  if (start.starts_with(kUtf16LittleEndianMark)) return {.mark_bytes = kUtf16LittleEndianMark.size(), .width = 2};
  if (start.starts_with(kUtf16BigEndianMark))
    return {.mark_bytes = kUtf16BigEndianMark.size(), .width = 2, .low_byte = 1};
  return {.mark_bytes = start.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0};
}

std::string LogEncoding::decoded(std::string bytes) const {
  if (width == 1) return bytes;
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    const bool is_ascii =
        at + width <= bytes.size() && bytes[at + 1 - low_byte] == 0 && (bytes[at + low_byte] & 0x80) == 0;
    text += is_ascii ? bytes[at + low_byte] : '?';
  }
  return text;
}

std::string LogEncoding::encoded(std::string_view ascii) const {
  std::string bytes(ascii.size() * width, '\0');
  for (std::size_t at = 0; at < ascii.size(); ++at) bytes[(at * width) + low_byte] = ascii[at];
  return bytes;
}

}  // namespace scoria::trust
