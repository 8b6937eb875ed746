// Python's ways to search and cut a string, on UTF-8 that keeps its origin. Bytes that are not valid UTF-8 pass
// through.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "text/jinja/text_builder.hpp"

namespace scoria::jinja {

// Byte offsets, or npos.
std::size_t find_first(std::string_view text, std::string_view needle, std::size_t from = 0);
std::size_t find_last(std::string_view text, std::string_view needle);

enum class Side : std::uint8_t { left, right, both };

// What is left after stripping `characters`, or white space.
ByteRange stripped(std::string_view text, Side side, std::optional<std::string_view> characters = {});

// Cuts at most `cuts` times, starting at the left or the right. With no separator, runs of white space separate.
std::vector<ByteRange> split(std::string_view text, std::optional<std::string_view> separator, std::size_t cuts,
                             Side from);
std::vector<ByteRange> split_lines(std::string_view text, bool keep_ends);

MarkedText replace(const MarkedText& text, std::string_view old, const MarkedText& replacement, std::size_t count);

}  // namespace scoria::jinja
