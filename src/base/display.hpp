// Values as messages show them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace scoria {

// "512 B", "4.9 GB": powers of 1000.
std::string human_size(std::uint64_t bytes);

// Text from a file or a user, made fit for one line of a message: quoted, with control characters and invalid UTF-8
// escaped, and cut after `limit` bytes.
std::string in_quotes(std::string_view text, std::size_t limit = 300);

}  // namespace scoria
