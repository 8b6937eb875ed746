// Text as editors save it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace scoria {

inline constexpr std::size_t kMaxTextFileBytes = 256'000'000;

// Drops a byte-order mark and turns UTF-16 into UTF-8. Line endings, and all other bytes, stay as they are.
// `origin` names the text in errors: a quoted path, or "Standard input".
std::string decode_text(std::string_view bytes, std::string_view origin);

// The text as it would be typed, whichever editor saved it: with LF for CRLF, and without a last line break.
std::string as_typed(std::string_view text);

// The file as it is. Refuses one of more than kMaxTextFileBytes.
std::string read_undecoded_text_file(const std::filesystem::path& path);

// The same through decode_text().
std::string read_text_file(const std::filesystem::path& path);

}  // namespace scoria
